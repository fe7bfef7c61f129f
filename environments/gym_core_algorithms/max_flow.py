from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from math import isqrt
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Verdict, parse
from gym_core_algorithms import graphs
from gym_core_algorithms.verdicts import against_optimum
from gym_core_families.numbered import spaced
from gym_core_families.resisting import resisting, ties

MAX_VERTICES = 300
MAX_EDGES = 1500

Preference = Callable[[int, int, int], float]
"""From a path's length, its width and its last edge's room. The least is searched first."""


class Size(graphs.Size):
    vertices: int = Field(ge=4, le=MAX_VERTICES, description="How many vertices.")
    max_capacity: int = Field(
        9,
        ge=1,
        le=graphs.MAX_WEIGHT // 2,
        description="The most that one lane carries; a capacity is at most twice this.",
    )


@dataclass(frozen=True)
class Pipes(graphs.Network):
    vertices: Annotated[int, Field(ge=2, le=MAX_VERTICES)]
    edges: Annotated[tuple[graphs.Edge, ...], Field(min_length=1, max_length=MAX_EDGES)]

    def gains(self, flows: Sequence[int]) -> list[int]:
        """Return the flow that enters each vertex, less the flow that leaves it."""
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

    @resisting(easy=lambda params: params.vertices < 9)
    def generate(self, params: Size, rng: Random) -> Pipes:
        """Draw parallel lanes, whose narrowest edges lie at one end or the other by turns.

        Most links lead from past one lane's narrowest edge to before another's. Flow on such a link
        uses up both lanes, so filling paths one by one falls short unless flow is taken back.
        """
        inner, most = params.vertices - 2, params.max_capacity
        source, sink, lanes = inner, inner + 1, max(2, isqrt(inner))
        capacities: dict[graphs.Pair, int] = {}
        beyond: set[int] = set()
        sides = []  # in each lane, the two ends of the narrowest edge
        for lane in range(lanes):
            route, flow = [source, *range(lane, inner, lanes), sink], rng.randint(1, most)
            margin = rng.randint(0, len(route) // 5)
            narrowest = len(route) - 2 - margin if lane % 2 else margin
            beyond.update(route[narrowest + 1 :])
            sides.append(route[narrowest : narrowest + 2])
            for place, pair in enumerate(pairwise(route)):
                capacities[pair] = flow + (place != narrowest) * rng.randint(1, most)

        def draw() -> graphs.Pair:
            low, high = graphs.nearby(inner, inner, rng)
            across = low not in beyond and high in beyond
            return (high, low) if rng.random() < (0.9 if across else 0.1) else (low, high)

        lures = [
            (sides[n][1], sides[min(n | 1, lanes - 1 - lanes % 2)][0]) for n in range(0, lanes, 2)
        ]
        label, edges = graphs.shuffled(params.vertices, rng), []
        for tail, head in graphs.filled([*capacities, *lures], params.edges, draw, rng):
            capacity = capacities.get((tail, head)) or rng.randint(1, most) + rng.randint(0, most)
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

    def cheap_answers(self, problem: Pipes) -> Iterator[tuple[str, str]]:
        rules: dict[str, Preference] = {
            "the shortest path first": lambda depth, width, room: depth,
            "the widest path first": lambda depth, width, room: -width,
            "the widest next edge": lambda depth, width, room: -depth - room / (room + 1),
            "the narrowest next edge": lambda depth, width, room: -depth + room / (room + 1),
            "the first path found": lambda depth, width, room: -depth,
        }
        for label, order in ties(len(problem.edges), 2):
            for name, preference in rules.items():
                yield f"filling {name}{label}", spaced(_filled(problem, preference, order))


def _filled(problem: Pipes, preference: Preference, order: list[int]) -> list[int]:
    """Fill one path after another, and never take flow back."""
    room = [capacity for _, _, capacity in problem.edges]
    leaving: list[list[int]] = [[] for _ in range(problem.vertices)]
    for index, edge in enumerate(problem.edges):
        leaving[edge[0]].append(index)
    while True:
        via: dict[int, int] = {}
        waiting = [(0.0, 0, -1, problem.source, 0, graphs.MAX_WEIGHT)]
        while waiting and problem.target not in via:
            _, _, arrival, vertex, depth, width = heappop(waiting)
            if via.setdefault(vertex, arrival) == arrival:
                for index in leaving[vertex]:
                    if narrower := min(width, room[index]):
                        rank = preference(depth + 1, narrower, room[index])
                        head = problem.edges[index][1]
                        heappush(waiting, (rank, order[index], index, head, depth + 1, narrower))
        if problem.target not in via:
            return [edge[2] - left for edge, left in zip(problem.edges, room, strict=True)]
        while vertex != problem.source:
            room[via[vertex]] -= width
            vertex = problem.edges[via[vertex]][0]
