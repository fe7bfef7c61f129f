"""Hiding a solution among decoys. It is kept for `solve`, and no verdict depends on it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, TypeVar

from pydantic import Field

from gym_core import Verdict

T = TypeVar("T")

Planted = Annotated[tuple[int, ...], Field(max_length=2000)]


def check_planted(planted: Planted, judge: Callable[[Sequence[int]], Verdict]) -> None:
    if planted and not (verdict := judge(planted)).valid:
        raise ValueError(f"`planted` is not a solution: {verdict.message}")


def distinct(draw: Callable[[], T | None], count: int, given: Iterable[T] = ()) -> set[T]:
    """`given`, and draws other than None, up to `count` in all; fewer where they run short."""
    found = set(given)
    for _ in range(20 * count):
        if len(found) >= count:
            break
        if (item := draw()) is not None:
            found.add(item)
    return found
