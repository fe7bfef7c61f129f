from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Verdict, parse
from gym_core_algorithms import graphs
from gym_core_algorithms.verdicts import against_optimum
from gym_core_families.numbered import spaced

MAX_VERTICES = 300
MAX_EDGES = 1500


class Size(graphs.Size):
    vertices: int = Field(ge=4, le=MAX_VERTICES, description="How many vertices.")
    max_capacity: int = Field(
        9,
        ge=1,
        le=graphs.MAX_WEIGHT // 2,
        description="The largest capacity; edges at the source and the sink may have twice this.",
    )


@dataclass(frozen=True)
class Pipes(graphs.Network):
    vertices: Annotated[int, Field(ge=2, le=MAX_VERTICES)]
    edges: Annotated[tuple[graphs.Edge, ...], Field(min_length=1, max_length=MAX_EDGES)]

    def gains(self, flows: Sequence[int]) -> list[int]:
        """What enters each vertex, less what leaves it."""
        gains = [0] * self.vertices
        for (tail, head, _), flow in zip(self.edges, flows, strict=True):
            gains[tail] -= flow
            gains[head] += flow
        return gains

    @cached_property
    def greatest(self) -> tuple[int, list[int]]:
        """The value and the flows, by Edmonds and Karp. Arc 2i is edge i; 2i + 1 is its reverse."""
        room = [amount for _, _, capacity in self.edges for amount in (capacity, 0)]
        starts = [vertex for edge in self.edges for vertex in edge[:2]]
        leaving: list[list[tuple[int, int]]] = [[] for _ in range(self.vertices)]
        for arc, start in enumerate(starts):
            leaving[start].append((arc, starts[arc ^ 1]))
        while True:
            via, queue = {self.source: -1}, [self.source]
            for vertex in queue:
                for arc, end in leaving[vertex]:
                    if room[arc] and end not in via:
                        via[end] = arc
                        queue.append(end)
            if self.target not in via:
                return self.gains(room[1::2])[self.target], room[1::2]
            path = [via[self.target]]
            while starts[path[-1]] != self.source:
                path.append(via[starts[path[-1]]])
            amount = min(room[arc] for arc in path)
            for arc in path:
                room[arc] -= amount
                room[arc ^ 1] += amount


class MaxFlow(Environment[Size, Pipes]):
    """Find a maximum flow through a network.

    The answer is the flow on each edge, in the order listed. Level d has 6 + d + ⌊d² / 16⌋
    vertices. A list of another length is `invalid` (`length`). Flows that break a rule are `wrong`
    (`capacity`, `conservation`). A smaller flow is `suboptimal` (`flow`) and scores
    (its value / the greatest)^10, or 0 if it runs backwards.
    """

    def params(self, difficulty: int) -> Size:
        return Size(vertices=graphs.vertices_at(difficulty), density=min(1.5 + difficulty / 8, 3))

    def generate(self, params: Size, rng: Random) -> Pipes:
        # Parallel lanes with wide ends and cross links keep the least cut away from both ends.
        inner = params.vertices - 2
        source, sink, lanes = inner, inner + 1, isqrt(inner)
        planted = [(source, lane) for lane in range(lanes)]
        planted += [(tail, tail + lanes if tail + lanes < inner else sink) for tail in range(inner)]

        def draw() -> graphs.Pair:
            low, high = graphs.nearby(inner, lanes + 1, rng)
            return (high, low) if rng.random() < 0.25 else (low, high)

        label, edges = graphs.shuffled(params.vertices, rng), []
        for tail, head in graphs.filled(planted, params.edges, draw, rng):
            wide = tail == source or head == sink
            capacity = rng.randint(1, params.max_capacity) + wide * params.max_capacity
            edges.append((label[tail], label[head], capacity))
        return Pipes(params.vertices, tuple(edges), label[source], label[sink])

    def prompt(self, problem: Pipes) -> str:
        edges = "\n".join([f"{a} -> {b}, capacity {capacity}" for a, b, capacity in problem.edges])
        return (
            f"A network has vertices 0 to {problem.vertices - 1} and these directed edges:\n"
            f"{edges}\nSend as much flow as possible from the source, vertex {problem.source}, to "
            f"the sink, vertex {problem.target}. Each edge carries a whole number from 0 to its "
            "capacity, and at every other vertex the flow in equals the flow out. Answer with the "
            f"flows on all {len(problem.edges)} edges in the order listed, separated by spaces."
        )

    def verify(self, problem: Pipes, answer: str) -> Verdict:
        flows, count = parse.integers(answer), len(problem.edges)
        if len(flows) != count:
            return Verdict.invalid("length", f"expected {count} flows, got {len(flows)}")
        for (tail, head, capacity), flow in zip(problem.edges, flows, strict=True):
            if not 0 <= flow <= capacity:
                return Verdict.wrong("capacity", f"{tail} -> {head} can carry 0 to {capacity}")
        gains = problem.gains(flows)
        for vertex, gain in enumerate(gains):
            if gain and vertex not in (problem.source, problem.target):
                return Verdict.wrong("conservation", f"flow in and out differ at vertex {vertex}")
        return against_optimum("flow", gains[problem.target], problem.greatest[0])

    def solve(self, problem: Pipes) -> str:
        return spaced(problem.greatest[1])
