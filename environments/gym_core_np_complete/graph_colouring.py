from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_labels, check_edges, spaced
from gym_core_families.resisting import resisting, ties
from gym_core_np_complete import graphs
from gym_core_np_complete.grading import credit
from gym_core_np_complete.planting import Planted, check_planted, distinct
from gym_core_np_complete.search import Choices, backtrack

MAX_COLOURS = 20
_AIMED = 16
_HARD_DEGREE = 3.8  # greedy colouring succeeds on nearly every sparser graph


class Size(Params):
    vertices: int = Field(ge=3, le=graphs.MAX_VERTICES, description="How many vertices.")
    degree: float = Field(ge=1, le=40, description="How many neighbours a vertex has on average.")
    colours: int = Field(3, ge=2, le=MAX_COLOURS, description="How many colours may be used.")


@dataclass(frozen=True)
class Graph:
    vertices: graphs.Vertices
    edges: graphs.Edges
    colours: Annotated[int, Field(ge=1, le=MAX_COLOURS)]
    planted: Planted = ()

    def __post_init__(self) -> None:
        check_edges(self.vertices, self.edges)
        check_planted(self.planted, self.judge)

    def judge(self, colours: Sequence[int]) -> Verdict:
        if fault := bad_labels(colours, self.colours, "colours", self.vertices):
            return fault
        if clashes := [(a, b) for a, b in self.edges if colours[a] == colours[b]]:
            score = credit(len(clashes), len(self.edges) / self.colours)
            return Verdict.wrong("clash", f"both ends of {clashes[0]} have one colour", score)
        return Verdict.correct()


class GraphColouring(Environment[Size, Graph]):
    """Colour a graph so that no edge joins vertices of one colour.

    The answer lists each vertex's colour. Level d has 3d + 7 vertices and three colours. The mean
    degree rises from 3 to 5. From a degree of 3.8 there are no triangles, which would force one
    colour after another, and the last edges each rule out a colouring that greed found. The
    failures are `length` and `range` (invalid) and `clash` (wrong), which scores
    0.5 × max(0, 1 − colours × share of edges that clash)^5.
    """

    def params(self, difficulty: int) -> Size:
        return Size(vertices=3 * difficulty + 7, degree=min(30 + 4 * difficulty, 50) / 10)

    @resisting(easy=lambda params: params.degree < _HARD_DEGREE)
    def generate(self, params: Size, rng: Random) -> Graph:
        count = params.vertices
        colours = [place % params.colours for place in rng.sample(range(count), count)]

        def edge() -> tuple[int, int] | None:
            a, b = divmod(int(rng.random() * count * count), count)
            return None if colours[a] == colours[b] else (min(a, b), max(a, b))

        wanted = round(params.degree * count / 2)
        hard = _HARD_DEGREE <= params.degree <= min(count / 3, 8)
        edges = _aimed(colours, wanted, rng) if hard else distinct(edge, wanted)
        return Graph(count, tuple(sorted(edges)), params.colours, tuple(colours))

    def prompt(self, problem: Graph) -> str:
        return (
            f"{graphs.undirected(problem.vertices, problem.edges)}\n"
            f"Give each vertex a colour from 0 to {problem.colours - 1}, so that the two ends of "
            "every edge differ. List the colours in order from vertex 0, separated by spaces."
        )

    def verify(self, problem: Graph, answer: str) -> Verdict:
        return problem.judge(parse.integers(answer))

    def solve(self, problem: Graph) -> str:
        return spaced(problem.planted or _search(problem))

    def cheap_answers(self, problem: Graph) -> Iterator[tuple[str, str]]:
        around = graphs.neighbours(problem.vertices, problem.edges)
        dense = 2 * len(problem.edges) > (_HARD_DEGREE - 0.3) * problem.vertices
        for label, order in ties(problem.vertices, 3 if dense else 1):
            busiest = sorted(order, key=lambda vertex: -len(around[vertex]))
            for name, start, watching in (
                ("the most constrained and busiest vertex first", busiest, True),
                ("the most constrained vertex first", order, True),
                ("the highest degree first", busiest, False),
                ("each vertex in turn", order, False),
            ):
                yield f"{name}{label}", spaced(_greedy(problem.colours, around, start, watching))


def _search(problem: Graph) -> list[int]:
    """Colour the vertex with the fewest colours left. A choice is vertex × colours + colour."""
    around, count = graphs.neighbours(problem.vertices, problem.edges), problem.colours

    def options(chosen: Choices) -> Iterable[int] | None:
        done = dict(divmod(choice, count) for choice in chosen)
        barred = {
            vertex: {done[other] for other in others if other in done}
            for vertex, others in enumerate(around)
            if vertex not in done
        }
        if not barred:
            return None
        vertex = max(barred, key=lambda vertex: (len(barred[vertex]), len(around[vertex])))
        palette = range(min(count, len(set(done.values())) + 1))  # unused colours are all alike
        return [vertex * count + colour for colour in palette if colour not in barred[vertex]]

    chosen = backtrack(options, 4 * problem.vertices + len(problem.edges))
    return [choice % count for choice in sorted(chosen)]


def _aimed(planted: list[int], wanted: int, rng: Random) -> set[tuple[int, int]]:
    """Draw edges that close no triangle, always between the vertices that have fewest so far."""
    count, edges = len(planted), set[tuple[int, int]]()
    around: list[set[int]] = [set() for _ in planted]

    def join(rival: list[int]) -> None:
        """Join two vertices that have one colour in `rival`, if any two can be joined."""
        order = sorted(range(count), key=lambda vertex: len(around[vertex]) + rng.random())
        for a, b in product(order, order):
            apart = b not in around[a] and around[a].isdisjoint(around[b])
            if apart and rival[a] == rival[b] and planted[a] != planted[b]:
                around[a].add(b)
                around[b].add(a)
                edges.add((min(a, b), max(a, b)))
                return

    for _ in range(wanted - min(count // 2, _AIMED)):
        join([0] * count)
    for _ in range(3 * _AIMED if count < 100 else 0):  # on larger graphs, greed fails by itself
        rival = _greedy(max(planted) + 1, around, rng.sample(range(count), count), True)
        if len(edges) < wanted and all(rival[a] != rival[b] for a, b in edges):
            join(rival)
    for _ in range(wanted - len(edges)):
        join([0] * count)
    return edges


def _greedy(palette: int, around: list[set[int]], order: list[int], watching: bool) -> list[int]:
    """Give each vertex the first colour that clashes least. `watching` orders them as DSATUR."""
    colours, left = [0] * len(around), order.copy()
    clashes, barred = [[0] * palette for _ in around], [0] * len(around)
    while left:
        left.remove(vertex := max(left, key=barred.__getitem__) if watching else left[0])
        colours[vertex] = colour = clashes[vertex].index(min(clashes[vertex]))
        for other in around[vertex]:
            barred[other] += not clashes[other][colour]
            clashes[other][colour] += 1
    return colours
