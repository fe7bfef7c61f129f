"""The graphs that these environments pose: their checks, their making and their wording."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Params
from gym_core_families.numbered import check_edges, joins

MAX_VERTICES = 2000
MAX_EDGES = 10_000
MAX_WEIGHT = 10**6

Pair = tuple[int, int]
Edge = tuple[int, int, Annotated[int, Field(ge=1, le=MAX_WEIGHT)]]


class Size(Params):
    vertices: int = Field(ge=4, le=MAX_VERTICES, description="How many vertices.")
    density: float = Field(
        ge=1, le=MAX_EDGES // MAX_VERTICES, description="Edges for each vertex, where they fit."
    )

    @property
    def edges(self) -> int:
        return round(self.vertices * self.density)


@dataclass(frozen=True)
class Graph:
    vertices: Annotated[int, Field(ge=1, le=MAX_VERTICES)]
    edges: Annotated[tuple[Pair, ...], Field(max_length=MAX_EDGES)]

    def __post_init__(self) -> None:
        check_edges(self.vertices, self.edges)

    def __str__(self) -> str:
        return (
            f"A directed graph has vertices 0 to {self.vertices - 1} and these edges:\n"
            + "\n".join([f"{tail} -> {head}" for tail, head in self.edges])
        )


@dataclass(frozen=True)
class WeightedGraph:
    vertices: Annotated[int, Field(ge=2, le=MAX_VERTICES)]
    edges: Annotated[tuple[Edge, ...], Field(min_length=1, max_length=MAX_EDGES)]

    def __post_init__(self) -> None:
        check_edges(self.vertices, self.edges)


@dataclass(frozen=True)
class Network(WeightedGraph):
    source: int
    target: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if not joins(self.source, self.target, self.vertices):
            raise ValueError(
                "the source and the target should be two different vertices from 0 to "
                f"{self.vertices - 1}"
            )


def vertices_at(difficulty: int) -> int:
    return 6 + difficulty + difficulty**2 // 16


def shuffled(count: int, rng: Random) -> list[int]:
    """Draw labels that hide the order in which a generator laid out its vertices."""
    labels = list(range(count))
    rng.shuffle(labels)
    return labels


def filled(
    planted: Iterable[Pair], count: int, draw: Callable[[], Pair], rng: Random
) -> list[Pair]:
    """Shuffle the planted edges among drawn ones: `count` in all, unless the draws run dry."""
    pairs = dict.fromkeys(planted)
    for _ in range(10 * count):
        if len(pairs) >= count:
            break
        tail, head = draw()
        if tail != head:
            pairs[tail, head] = None
    edges = list(pairs)
    rng.shuffle(edges)
    return edges


def nearby(count: int, reach: int, rng: Random) -> Pair:
    """Draw two of `count` places, in order and at most `reach` apart."""
    gap = 1 + int(rng.random() * min(reach, count - 1))  # `randint` takes five times as long
    low = int(rng.random() * (count - gap))
    return low, low + gap
