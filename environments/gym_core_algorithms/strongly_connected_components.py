import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import isqrt
from random import Random

from gym_core import Environment, Verdict, parse
from gym_core_algorithms import graphs
from gym_core_algorithms.graphs import Size
from gym_core_families.notation import grid_text
from gym_core_families.numbered import bad_order, spaced
from gym_core_families.resisting import resisting

MAX_CHARS = 50 * graphs.MAX_VERTICES  # reading a million lines would take seconds

_SET_BORDER = re.compile(r"\\?[{}]|[()]")


@dataclass(frozen=True)
class Digraph(graphs.Graph):
    @cached_property
    def components(self) -> set[frozenset[int]]:
        """The strongly connected components, by Kosaraju's two searches."""
        heads: list[list[int]] = [[] for _ in range(self.vertices)]
        tails: list[list[int]] = [[] for _ in range(self.vertices)]
        for tail, head in self.edges:
            heads[tail].append(head)
            tails[head].append(tail)
        unplaced, finished = set(), []
        stack = list(range(self.vertices))  # ~v marks the end of the search from v
        while stack:
            if (vertex := stack.pop()) < 0:
                finished.append(~vertex)
            elif vertex not in unplaced:
                unplaced.add(vertex)
                stack += [~vertex, *heads[vertex]]
        components = set()
        for root in reversed(finished):
            members, stack = [], [root]
            while stack:
                if (vertex := stack.pop()) in unplaced:
                    unplaced.remove(vertex)
                    members.append(vertex)
                    stack += tails[vertex]
            if members:
                components.add(frozenset(members))
        return components


class StronglyConnectedComponents(Environment[Size, Digraph]):
    """Find the strongly connected components of a directed graph.

    The answer is one component a line, in any order. Level d has 6 + d + ⌊d² / 16⌋ vertices.
    Anything but each vertex once is `invalid` (`length`, `range`, `repeat`). Another split is
    `wrong` (`components`) and scores (share of components found)^10.
    """

    def params(self, difficulty: int) -> Size:
        return Size(vertices=graphs.vertices_at(difficulty), density=min(1.3 + difficulty / 16, 2))

    @resisting(easy=lambda params: params.vertices < 9)
    def generate(self, params: Size, rng: Random) -> Digraph:
        count = params.vertices
        cuts = sorted(rng.sample(range(1, count), rng.randint(isqrt(count) - 1, isqrt(count))))
        cycles: list[graphs.Pair] = []
        group: list[int] = []
        for start, end in pairwise([0, *cuts, count]):
            group += [start] * (end - start)
            if end - start > 1:
                cycles += pairwise([*range(start, end), start])

        def draw() -> graphs.Pair:
            low, high = graphs.nearby(count, count, rng)
            return (high, low) if group[low] == group[high] and rng.random() < 0.5 else (low, high)

        pairs = graphs.filled(cycles, params.edges, draw, rng)
        label = graphs.shuffled(count, rng)
        return Digraph(count, tuple((label[tail], label[head]) for tail, head in pairs))

    def prompt(self, problem: Digraph) -> str:
        return (
            f"{problem}\nSplit the vertices into strongly connected components: two vertices share "
            "a component exactly when each can be reached from the other. Answer with one "
            "component on each line, its vertices separated by spaces. Include the components "
            "that have only one vertex."
        )

    def verify(self, problem: Digraph, answer: str) -> Verdict:
        if len(answer) > MAX_CHARS:
            return Verdict.invalid("length", f"the answer is over {MAX_CHARS:,} characters long")
        groups, count = parse.grid(_SET_BORDER.sub("\n", answer)), problem.vertices
        listed = [vertex for group in groups for vertex in group]
        if fault := bad_order(listed, count, "vertices"):
            return fault
        total = len(problem.components)
        found = len(problem.components.intersection(map(frozenset, groups)))
        if found == total:
            return Verdict.correct()
        message = f"{found} of the {total} components are found"
        return Verdict.wrong("components", message, (found / total) ** 10)

    def solve(self, problem: Digraph) -> str:
        return grid_text(sorted(map(sorted, problem.components)))

    def cheap_answers(self, problem: Digraph) -> Iterator[tuple[str, str]]:
        every = range(problem.vertices)
        yield "each vertex alone", "\n".join(map(str, every))
        yield "all together", spaced(every)
        inner, edges = set(every), problem.edges
        for _ in range(3):
            inner = {tail for tail, _ in edges} & {head for _, head in edges}
            edges = tuple(edge for edge in edges if inner.issuperset(edge))
        alone = (str(vertex) for vertex in every if vertex not in inner)
        yield "dead ends alone, the rest together", "\n".join([*alone, spaced(sorted(inner))])
