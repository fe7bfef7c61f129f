"""Graphs as problems hold them and prompts show them."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

MAX_VERTICES = 1000

Vertices = Annotated[int, Field(ge=2, le=MAX_VERTICES)]
Edges = Annotated[tuple[tuple[int, int], ...], Field(max_length=50_000)]


def successors(vertices: int, edges: Iterable[tuple[int, int]]) -> list[set[int]]:
    after: list[set[int]] = [set() for _ in range(vertices)]
    for a, b in edges:
        after[a].add(b)
    return after


def neighbours(vertices: int, edges: Edges) -> list[set[int]]:
    return successors(vertices, [*edges, *((b, a) for a, b in edges)])


def undirected(vertices: int, edges: Edges) -> str:
    listed = ", ".join(f"({a}, {b})" for a, b in edges) or "none"
    return f"An undirected graph has vertices 0 to {vertices - 1} and these edges:\n{listed}"
