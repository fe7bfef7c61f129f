"""Things that are numbered from 0, as answers list them and edges join them."""

import re
from collections.abc import Iterable, Sequence

from gym_core import Verdict, parse

_ARROW = re.compile(r"->|→|\\to|\\rightarrow")


def spaced(values: Iterable[object]) -> str:
    return " ".join(map(str, values))


def read_vertices(answer: str) -> list[int]:
    """Read a list of integers, which may be joined by arrows as the prompts' edges are."""
    return parse.integers(_ARROW.sub(" ", answer))


def bad_labels(labels: Sequence[int], count: int, noun: str, length: int | None) -> Verdict | None:
    """Return the fault, unless the labels are `length` numbers from 0 to `count` − 1."""
    if length is not None and len(labels) != length:
        return Verdict.invalid("length", f"expected {length} {noun}, got {len(labels)}")
    if min(labels) < 0 or max(labels) >= count:
        return Verdict.invalid("range", f"the {noun} run from 0 to {count - 1}")
    return None


def bad_choice(
    chosen: Sequence[int], count: int, noun: str, length: int | None = None
) -> Verdict | None:
    """Return the fault that `bad_labels` finds, or else that a number appears twice."""
    if fault := bad_labels(chosen, count, noun, length):
        return fault
    if len(set(chosen)) < len(chosen):
        return Verdict.invalid("repeat", f"one of the {noun} appears twice")
    return None


def bad_order(order: Sequence[int], count: int, noun: str) -> Verdict | None:
    """Return the fault, unless the order holds each number from 0 to `count` − 1 once."""
    return bad_choice(order, count, noun, count)


def check_edges(vertices: int, edges: Iterable[Sequence[int]]) -> None:
    for index, edge in enumerate(edges):
        if not joins(edge[0], edge[1], vertices):
            wanted = f"two different vertices from 0 to {vertices - 1}"
            raise ValueError(f"the ends of edge {index} should be {wanted}")


def joins(first: int, second: int, vertices: int) -> bool:
    return first != second and 0 <= first < vertices and 0 <= second < vertices
