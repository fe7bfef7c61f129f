from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from heapq import heappop, heappush
from random import Random

from pydantic import Field

from gym_core import Environment, Unsolved, Verdict, parse
from gym_core_algorithms import graphs
from gym_core_algorithms.verdicts import against_optimum
from gym_core_families.numbered import bad_choice, spaced
from gym_core_families.resisting import resisting


class Size(graphs.Size):
    max_weight: int = Field(ge=2, le=graphs.MAX_WEIGHT, description="The heaviest edge.")


@dataclass(frozen=True)
class Links(graphs.WeightedGraph):
    def forest(self, indices: Iterable[int]) -> list[int]:
        """Take these edges in turn, and return those that close no cycle."""
        parent, kept = list(range(self.vertices)), []
        for index in indices:
            a, b, _ = self.edges[index]
            while parent[a] != a:
                parent[a] = parent[parent[a]]
                a = parent[a]
            while parent[b] != b:
                parent[b] = parent[parent[b]]
                b = parent[b]
            if a != b:
                parent[a] = b
                kept.append(index)
        return kept

    def weight(self, indices: Iterable[int]) -> int:
        return sum([self.edges[index][2] for index in indices])

    @cached_property
    def rising(self) -> list[int]:
        return sorted(range(len(self.edges)), key=[edge[2] for edge in self.edges].__getitem__)

    @cached_property
    def lightest(self) -> list[int]:
        tree = self.forest(self.rising)
        if len(tree) < self.vertices - 1:
            raise Unsolved("the graph is not connected")
        return tree


class SpanningTree(Environment[Size, Links]):
    """Find a minimum spanning tree.

    The answer is the numbers of the tree's edges, in any order. Level d has 6 + d + ⌊d² / 16⌋
    vertices. An unknown or repeated edge, or too many or too few, is `invalid` (`range`, `repeat`,
    `length`). Edges that close a cycle are `wrong` (`cycle`). A heavier tree is `suboptimal`
    (`weight`) and scores (least weight / its weight)^10.
    """

    def params(self, difficulty: int) -> Size:
        count = graphs.vertices_at(difficulty)
        return Size(vertices=count, density=min(1.7 + difficulty / 8, 3), max_weight=4 * count)

    @resisting(easy=lambda params: params.vertices < 7)
    def generate(self, params: Size, rng: Random) -> Links:
        """Edges within a cluster are lighter, so that many light ones close cycles."""
        count, half = params.vertices, params.max_weight // 2
        tree = [(rng.randrange(vertex), vertex) for vertex in range(1, count)]
        near = partial(graphs.nearby, count, rng=rng)
        pairs = graphs.filled(tree, params.edges, lambda: near(rng.choice((2, count))), rng)
        label, weights = graphs.shuffled(count, rng), rng.choices(range(1, half + 1), k=len(pairs))
        edges = tuple(
            (min(label[a], label[b]), max(label[a], label[b]), weight + half * (a // 4 != b // 4))
            for (a, b), weight in zip(pairs, weights, strict=True)
        )
        return Links(count, edges)

    def prompt(self, problem: Links) -> str:
        edges = "\n".join(
            f"Edge {index} joins {a} and {b}, weight {weight}"
            for index, (a, b, weight) in enumerate(problem.edges)
        )
        return (
            f"An undirected graph has vertices 0 to {problem.vertices - 1} and these edges:\n"
            f"{edges}\nChoose {problem.vertices - 1} edges that connect all the vertices with the "
            "least total weight. Answer with their edge numbers, separated by spaces."
        )

    def verify(self, problem: Links, answer: str) -> Verdict:
        chosen, size = parse.integers(answer), problem.vertices - 1
        if len(chosen) != size:
            return Verdict.invalid("length", f"expected {size} edges, got {len(chosen)}")
        if fault := bad_choice(chosen, len(problem.edges), "edge numbers"):
            return fault
        if len(problem.forest(chosen)) < size:
            return Verdict.wrong("cycle", "the edges close a cycle, and so leave a vertex cut off")
        return against_optimum("weight", problem.weight(chosen), problem.weight(problem.lightest))

    def solve(self, problem: Links) -> str:
        return spaced(problem.lightest)

    def cheap_answers(self, problem: Links) -> Iterator[tuple[str, str]]:
        size, rising = problem.vertices - 1, problem.rising
        yield "the lightest edges", spaced(rising[:size])
        nearest: dict[int, int] = {}
        for index in reversed(rising):
            a, b, _ = problem.edges[index]
            nearest[a] = nearest[b] = index
        chosen = list(dict.fromkeys([*nearest.values(), *rising]))[:size]
        yield "each vertex's lightest edge, then the lightest", spaced(chosen)
        downward = {max(problem.edges[index][:2]): index for index in reversed(rising)}
        yield "each vertex's lightest edge to a lower one", spaced(downward.values())
        yield "the first edges that close no cycle", spaced(problem.forest(range(len(rising))))
        yield "walking to the nearest new vertex", spaced(_walk(problem))


def _walk(problem: Links) -> list[int]:
    """Where the walk is stuck, it goes on by the lightest edge from any vertex that it has seen."""
    around: list[list[tuple[int, int, int]]] = [[] for _ in range(problem.vertices)]
    for place, index in enumerate(problem.rising):
        a, b, _ = problem.edges[index]
        around[a].append((place, index, b))
        around[b].append((place, index, a))
    here, seen, passed, chosen = 0, {0}, list[tuple[int, int, int]](), list[int]()
    while True:
        onward = [edge for edge in around[here] if edge[2] not in seen]
        for edge in onward:
            heappush(passed, edge)
        while passed and passed[0][2] in seen:
            heappop(passed)
        if not passed:
            return chosen
        _, index, here = (onward or passed)[0]
        seen.add(here)
        chosen.append(index)
