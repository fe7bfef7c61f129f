from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from random import Random

from pydantic import Field

from gym_core import Environment, Unsolved, Verdict
from gym_core_algorithms import graphs
from gym_core_algorithms.verdicts import against_optimum
from gym_core_families.numbered import bad_choice, read_vertices, spaced
from gym_core_families.resisting import resisting

REACH = 4


class Size(graphs.Size):
    max_weight: int = Field(
        9,
        ge=1,
        le=graphs.MAX_WEIGHT // REACH,
        description=f"The longest edge on the planted route; others may be {REACH} times as long.",
    )


@dataclass(frozen=True)
class Roads(graphs.Network):
    @cached_property
    def lengths(self) -> list[dict[int, int]]:
        """The length of the shortest edge, by tail and then by head."""
        lengths: list[dict[int, int]] = [{} for _ in range(self.vertices)]
        for tail, head, length in self.edges:
            lengths[tail][head] = min(length, lengths[tail].get(head, length))
        return lengths

    @cached_property
    def shortest(self) -> tuple[int, list[int]]:
        previous: dict[int, int] = {}
        heap = [(0, self.source, self.source)]
        while heap:
            distance, vertex, before = heappop(heap)
            if vertex in previous:
                continue
            previous[vertex] = before
            if vertex == self.target:
                path = [vertex]
                while path[-1] != self.source:
                    path.append(previous[path[-1]])
                return distance, path[::-1]
            for head, length in self.lengths[vertex].items():
                heappush(heap, (distance + length, head, vertex))
        raise Unsolved("no path leads from the source to the target")


class ShortestPath(Environment[Size, Roads]):
    """Find a shortest path in a directed graph.

    The answer is the path's vertices, in order. Level d has 6 + d + ⌊d² / 16⌋ vertices, and the
    path grows in proportion. An unknown or repeated vertex is `invalid` (`range`, `repeat`). Other
    ends, or a step along no edge, are `wrong` (`ends`, `edge`). A longer path is `suboptimal`
    (`length`) and scores (shortest length / its length)^10.
    """

    def params(self, difficulty: int) -> Size:
        return Size(vertices=graphs.vertices_at(difficulty), density=min(2 + difficulty / 8, 3))

    @resisting(easy=lambda params: params.vertices < 9)
    def generate(self, params: Size, rng: Random) -> Roads:
        # Edges join near places on a hidden line, since paths in a uniform graph stay short.
        count = params.vertices

        def draw() -> graphs.Pair:
            low, high = graphs.nearby(count, min(REACH, count - 2), rng)
            return (high, low) if rng.random() < 0.25 else (low, high)

        label = graphs.shuffled(count, rng)
        edges = tuple(
            (label[tail], label[head], 1 + int(rng.random() * params.max_weight * abs(head - tail)))
            for tail, head in graphs.filled(pairwise(range(count)), params.edges, draw, rng)
        )
        return Roads(count, edges, label[0], label[-1])

    def prompt(self, problem: Roads) -> str:
        edges = "\n".join([f"{a} -> {b}, length {length}" for a, b, length in problem.edges])
        return (
            f"A directed graph has vertices 0 to {problem.vertices - 1} and these edges:\n{edges}\n"
            f"Find a path of least total length from vertex {problem.source} to vertex "
            f"{problem.target}. Answer with its vertices in order, both ends included and none "
            "twice, separated by spaces."
        )

    def verify(self, problem: Roads, answer: str) -> Verdict:
        path = read_vertices(answer)
        if fault := bad_choice(path, problem.vertices, "vertices"):
            return fault
        if (path[0], path[-1]) != (problem.source, problem.target):
            return Verdict.wrong("ends", f"it should go from {problem.source} to {problem.target}")
        lengths, total = problem.lengths, 0
        for tail, head in pairwise(path):
            if head not in lengths[tail]:
                return Verdict.wrong("edge", f"there is no edge {tail} -> {head}")
            total += lengths[tail][head]
        return against_optimum("length", total, problem.shortest[0])

    def solve(self, problem: Roads) -> str:
        return spaced(problem.shortest[1])

    def cheap_answers(self, problem: Roads) -> Iterator[tuple[str, str]]:
        ends, backward = (
            (problem.source, problem.target),
            [dict[int, int]() for _ in problem.lengths],
        )
        yield "the shortest next edge", spaced(_path(problem.lengths, *ends, _depth_first))
        yield "the fewest edges", spaced(_path(problem.lengths, *ends, lambda d, n: (d, n)))
        for tail, heads in enumerate(problem.lengths):
            for head, length in heads.items():
                backward[head][tail] = length
        yield (
            "the shortest edge, backward",
            spaced(_path(backward, ends[1], ends[0], _depth_first)[::-1]),
        )
        yield (
            "the shortest edge in reach",
            spaced(_path(problem.lengths, *ends, lambda d, n: (n, d))),
        )
        long = sorted(length for *_, length in problem.edges)[len(problem.edges) * 2 // 3]
        path = _path(problem.lengths, *ends, lambda d, n: (d + problem.vertices * (n >= long), n))
        yield "the fewest edges, leaving out the longest third", spaced(path)


def _depth_first(depth: int, length: int) -> tuple[int, int]:
    return -depth, length


def _path(
    lengths: list[dict[int, int]],
    source: int,
    target: int,
    rank: Callable[[int, int], tuple[int, int]],
) -> list[int]:
    """Find a path by ranking each edge on its depth and its own length, never on a total."""
    previous: dict[int, int] = {}
    waiting = [((0, 0), source, source, 0)]
    while waiting and target not in previous:
        _, vertex, before, depth = heappop(waiting)
        if vertex not in previous:
            previous[vertex] = before
            for head, length in lengths[vertex].items():
                if head not in previous:
                    heappush(waiting, (rank(depth, length), head, vertex, depth + 1))
    path = [target]
    while path[-1] != source:
        path.append(previous.get(path[-1], source))
    return path[::-1]
