from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import log2
from random import Random
from typing import Self

from pydantic import Field, model_validator

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_choice, check_edges, spaced
from gym_core_families.resisting import resisting, ties
from gym_core_np_complete import graphs
from gym_core_np_complete.planting import Planted, check_planted
from gym_core_np_complete.search import Choices, backtrack


class Size(Params):
    vertices: int = Field(ge=4, le=300, description="How many vertices.")
    size: int = Field(ge=2, le=100, description="How many the clique has; at most half of them.")
    density: float = Field(ge=0.1, le=0.9, description="The share of pairs that are joined.")

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if 2 * self.size > self.vertices:
            raise ValueError("size may be at most half of vertices")
        return self


@dataclass(frozen=True)
class Graph:
    vertices: graphs.Vertices
    edges: graphs.Edges
    size: graphs.Vertices
    planted: Planted = ()

    def __post_init__(self) -> None:
        check_edges(self.vertices, self.edges)
        if self.size > self.vertices:
            raise ValueError("size may not exceed vertices")
        check_planted(self.planted, self.judge)

    @cached_property
    def around(self) -> list[set[int]]:
        return graphs.neighbours(self.vertices, self.edges)

    def judge(self, chosen: Sequence[int]) -> Verdict:
        if fault := bad_choice(chosen, self.vertices, "vertices", self.size):
            return fault
        for a, b in combinations(chosen, 2):
            if b not in self.around[a]:
                return Verdict.wrong("edge", f"{a} and {b} are not joined")
        return Verdict.correct()


class Clique(Environment[Size, Graph]):
    """Find vertices that are all joined to each other.

    The answer lists as many vertices as are asked for. Level d has N = 3d + 8 vertices and a clique
    of about 2 log2(N) − 3, whose members have the same mean degree as the rest. The failures are
    `length`, `range` and `repeat` (invalid) and `edge` (wrong). There is no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        vertices, density = 3 * difficulty + 8, min(38 + difficulty, 50) / 100
        return Size(vertices=vertices, size=round(2 * log2(vertices)) - 3, density=density)

    @resisting(easy=lambda params: params.vertices < 14)
    def generate(self, params: Size, rng: Random) -> Graph:
        count, size = params.vertices, params.size
        clique = set(rng.sample(range(count), size))
        degree, rest = params.density * (count - 1), count - size
        across = max(0.0, (degree - (size - 1)) / rest)
        odds = ((degree - across * size) / (rest - 1), across, 1.0)  # by ends in the clique
        pairs = combinations(range(count), 2)
        edges = [(a, b) for a, b in pairs if rng.random() < odds[(a in clique) + (b in clique)]]
        return Graph(count, tuple(edges), size, tuple(sorted(clique)))

    def prompt(self, problem: Graph) -> str:
        return (
            f"{graphs.undirected(problem.vertices, problem.edges)}\n"
            f"Find {problem.size} different vertices, every two of which are joined by an edge. "
            "Give them separated by spaces."
        )

    def verify(self, problem: Graph, answer: str) -> Verdict:
        return problem.judge(parse.integers(answer))

    def solve(self, problem: Graph) -> str:
        return spaced(problem.planted or _search(problem))

    def cheap_answers(self, problem: Graph) -> Iterator[tuple[str, str]]:
        around, size = problem.around, problem.size
        triangles = [sum(len(others & around[other]) for other in others) for others in around]
        densities = [
            count / (len(others) ** 2 - len(others)) if len(others) >= max(2, size - 1) else 0
            for count, others in zip(triangles, around, strict=True)
        ]
        ranks: dict[str, Callable[[int, set[int]], float]] = {
            "the most triangles": lambda vertex, left: triangles[vertex],
            "the highest degree": lambda vertex, left: len(around[vertex]),
            "the most neighbours left": lambda vertex, left: len(around[vertex] & left),
            "the densest neighbourhood": lambda vertex, left: (
                densities[vertex] if len(left) == len(around) else len(around[vertex] & left)
            ),
            "no regard to degree": lambda vertex, left: 0,
        }
        for label, order in ties(problem.vertices, 6):
            for name, rank in ranks.items():
                chosen, left = list[int](), set(order)
                while left and len(chosen) < size:
                    chosen.append(max((rank(v, left), order[v], v) for v in left)[2])
                    left &= around[chosen[-1]]
                yield f"adding the vertex with {name}{label}", spaced(chosen)
            left = set(order)
            while len(left) > size:
                left.remove(min((len(around[v] & left), order[v], v) for v in left)[2])
            yield f"dropping the vertex with the fewest neighbours{label}", spaced(sorted(left))


def _search(problem: Graph) -> Choices:
    later = [sum(1 << b for b in others if b > a) for a, others in enumerate(problem.around)]

    def options(chosen: Choices) -> Iterable[int] | None:
        wanted, common = problem.size - len(chosen), (1 << problem.vertices) - 1
        for vertex in chosen:
            common &= later[vertex]
        ahead = (vertex for vertex in range(problem.vertices) if common >> vertex & 1)
        viable = (vertex for vertex in ahead if (common & later[vertex]).bit_count() >= wanted - 1)
        return viable if wanted else None

    return backtrack(options, problem.vertices)
