from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_labels, check_edges, spaced
from gym_core_np_complete import graphs
from gym_core_np_complete.grading import credit
from gym_core_np_complete.planting import Planted, check_planted, distinct
from gym_core_np_complete.search import Choices, backtrack

MAX_COLOURS = 20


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

    The answer lists each vertex's colour. Level d has d + 7 vertices and three colours. The mean
    degree rises from 3 to 4.6, about where random graphs cease to have such a colouring. The
    failures are `length` and `range` (invalid) and `clash` (wrong), which scores
    0.5 × max(0, 1 − colours × share of edges that clash)^5.
    """

    def params(self, difficulty: int) -> Size:
        return Size(vertices=difficulty + 7, degree=min(30 + difficulty, 46) / 10)

    def generate(self, params: Size, rng: Random) -> Graph:
        count = params.vertices
        colours = [place % params.colours for place in rng.sample(range(count), count)]

        def edge() -> tuple[int, int] | None:
            a, b = divmod(rng.randrange(count * count), count)
            return None if colours[a] == colours[b] else (min(a, b), max(a, b))

        edges = distinct(edge, round(params.degree * count / 2))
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
