from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from math import log
from random import Random

from pydantic import Field

from gym_core import Environment, Params, Settings, Verdict
from gym_core_families.numbered import bad_order, check_edges, read_vertices, spaced
from gym_core_families.resisting import resisting, ties
from gym_core_np_complete.graphs import MAX_VERTICES, Edges, Vertices, successors
from gym_core_np_complete.planting import Planted, check_planted, distinct
from gym_core_np_complete.search import Choices, backtrack


class Ladder(Settings):
    start: int = Field(5, ge=3, le=MAX_VERTICES, description="How many vertices level 0 has.")


class Size(Params):
    vertices: int = Field(ge=3, le=MAX_VERTICES, description="How many vertices.")
    decoys: float = Field(ge=0, le=20, description="Edges off the planted path, per vertex.")


@dataclass(frozen=True)
class Digraph:
    vertices: Vertices
    edges: Edges
    planted: Planted = ()

    def __post_init__(self) -> None:
        check_edges(self.vertices, self.edges)
        check_planted(self.planted, self.judge)

    @cached_property
    def edge_set(self) -> frozenset[tuple[int, int]]:
        return frozenset(self.edges)

    def judge(self, path: Sequence[int]) -> Verdict:
        if fault := bad_order(path, self.vertices, "vertices"):
            return fault
        edges = self.edge_set
        if missing := [step for step in pairwise(path) if step not in edges]:
            share = 1 - len(missing) / (self.vertices - 1)
            return Verdict.wrong("edge", "there is no edge {} -> {}".format(*missing[0]), share**5)
        return Verdict.correct()


class HamiltonianPath(Environment[Size, Digraph]):
    """Find a path through every vertex of a directed graph.

    The answer lists the vertices in order. Level d has N = d + 5 vertices, a planted path and
    N ln(N) / 2 other edges. `start: 3` gives RLVE's sizes, whose first levels have few distinct
    problems. The failures are `length`, `range` and `repeat` (invalid) and `edge` (wrong), which
    scores (edges that exist / (N − 1))^5.
    """

    Settings = Ladder
    settings: Ladder

    def params(self, difficulty: int) -> Size:
        vertices = self.settings.start + difficulty
        return Size(vertices=vertices, decoys=round(log(vertices) / 2, 2))

    @resisting(easy=lambda params: params.vertices < 8)
    def generate(self, params: Size, rng: Random) -> Digraph:
        count = params.vertices
        path = rng.sample(range(count), count)

        def edge() -> tuple[int, int] | None:
            a, b = divmod(int(rng.random() * count * count), count)
            return None if a == b else (a, b)

        edges = distinct(edge, count - 1 + round(params.decoys * count), pairwise(path))
        return Digraph(count, tuple(sorted(edges)), tuple(path))

    def prompt(self, problem: Digraph) -> str:
        edges = ", ".join(f"{a} -> {b}" for a, b in problem.edges) or "none"
        return (
            f"A directed graph has vertices 0 to {problem.vertices - 1} and these edges:\n{edges}\n"
            "Find a path along the edges that visits every vertex exactly once. It may start and "
            "end anywhere. Give the vertices in the order visited, separated by spaces."
        )

    def verify(self, problem: Digraph, answer: str) -> Verdict:
        return problem.judge(read_vertices(answer))

    def solve(self, problem: Digraph) -> str:
        return spaced(problem.planted or _search(problem))

    def cheap_answers(self, problem: Digraph) -> Iterator[tuple[str, str]]:
        after = successors(problem.vertices, problem.edges)
        before = successors(problem.vertices, (edge[::-1] for edge in problem.edges))
        for label, order in ties(problem.vertices, 3 if problem.vertices < 16 else 1):
            forward, backward = (
                partial(_walked, order, after, before),
                partial(_walked, order, before, after),
            )
            yield f"the vertex with the fewest ways on{label}", spaced(forward(after))
            yield f"the vertex with the fewest ways in{label}", spaced(forward(before))
            yield f"backward, the fewest ways on{label}", spaced(backward(before)[::-1])


def _search(problem: Digraph) -> Choices:
    after = successors(problem.vertices, problem.edges)

    def options(path: Choices) -> Iterable[int] | None:
        left = set(range(problem.vertices)).difference(path)
        if not left:
            return None
        ahead = after[path[-1]] & left if path else left
        return sorted(ahead, key=lambda vertex: (len(after[vertex] & left), vertex))

    return backtrack(options, problem.vertices + len(problem.edges) // 4)


def _walked(
    order: list[int], after: list[set[int]], before: list[set[int]], ways: list[set[int]]
) -> list[int]:
    """Walk from the vertex that is hardest to reach, and jump to the next such at a dead end."""
    starts = sorted(order, key=lambda vertex: len(before[vertex]))
    left, path = set(starts), list[int]()
    while left:
        if path and (ahead := after[path[-1]] & left):
            vertex = min([(len(ways[v] & left), order[v], v) for v in ahead])[2]
        else:
            vertex = next(vertex for vertex in starts if vertex in left)
        path.append(vertex)
        left.remove(vertex)
    return path
