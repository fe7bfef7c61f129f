from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from random import Random

from gym_core import Environment, Unsolved, Verdict
from gym_core_algorithms import graphs
from gym_core_algorithms.graphs import Graph, Size
from gym_core_families.numbered import bad_order, read_vertices, spaced
from gym_core_families.resisting import resisting

REACH = 6


class TopologicalOrder(Environment[Size, Graph]):
    """Order the vertices of a graph so that every edge points forward.

    The answer is any such order. Level d has 6 + d + ⌊d² / 16⌋ vertices. Anything but each vertex
    once is `invalid` (`length`, `range`, `repeat`). An order with backward edges is `wrong`
    (`order`) and scores (share of edges that point forward)^10.
    """

    def params(self, difficulty: int) -> Size:
        return Size(vertices=graphs.vertices_at(difficulty), density=min(1.5 + difficulty / 8, 2.5))

    @resisting(easy=lambda params: params.vertices < 9)
    def generate(self, params: Size, rng: Random) -> Graph:
        # Edges join near places in the hidden order, so that degrees do not give it away.
        count = params.vertices
        tree = [(rng.randrange(max(0, head - 2), head), head) for head in range(1, count)]
        pairs = graphs.filled(tree, params.edges, lambda: graphs.nearby(count, REACH, rng), rng)
        label = graphs.shuffled(count, rng)
        return Graph(count, tuple((label[tail], label[head]) for tail, head in pairs))

    def prompt(self, problem: Graph) -> str:
        return (
            f"{problem}\nOrder all the vertices so that u comes before v for every edge u -> v. "
            "Answer with the vertices in that order, separated by spaces."
        )

    def verify(self, problem: Graph, answer: str) -> Verdict:
        order, count = read_vertices(answer), problem.vertices
        if fault := bad_order(order, count, "vertices"):
            return fault
        place = dict(zip(order, range(count), strict=True))
        backward = [(tail, head) for tail, head in problem.edges if place[tail] > place[head]]
        if not backward:
            return Verdict.correct()
        tail, head = backward[0]
        score = (1 - len(backward) / len(problem.edges)) ** 10
        return Verdict.wrong("order", f"{tail} should come before {head}", score)

    def solve(self, problem: Graph) -> str:
        tails: dict[int, list[int]] = {vertex: [] for vertex in range(problem.vertices)}
        for tail, head in problem.edges:
            tails[head].append(tail)
        try:
            return spaced(TopologicalSorter(tails).static_order())
        except CycleError:
            raise Unsolved("the graph has a cycle") from None

    def cheap_answers(self, problem: Graph) -> Iterator[tuple[str, str]]:
        every = range(problem.vertices)
        leaving, entering = (Counter(edge[end] for edge in problem.edges) for end in (0, 1))
        yield "by number", spaced(every)
        yield (
            "by edges in, less edges out",
            spaced(sorted(every, key=lambda v: entering[v] - leaving[v])),
        )
        heads: list[list[int]] = [[] for _ in every]
        for tail, head in problem.edges:
            heads[tail].append(head)
        for name, end in (("breadth first", 0), ("depth first", -1)):
            waiting, seen = [vertex for vertex in every if not entering[vertex]], {}
            while waiting:
                if (vertex := waiting.pop(end)) not in seen:
                    seen[vertex] = True
                    waiting += sorted(heads[vertex], key=entering.__getitem__, reverse=bool(end))
            yield name, spaced(seen)
