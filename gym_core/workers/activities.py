"""What this process is busy with. A command shows the newest activity once it has been silent."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class Activity:
    title: str
    done: int | None = None
    total: int | None = None
    first: tuple[float, int] = (0.0, 0)
    """The time and the count of the first report, so that a resumed job's rate is its own."""

    def report(self, done: int, total: int | None) -> None:
        if self.done is None:
            self.first = (monotonic(), done)
        self.done, self.total = done, total

    def seconds_left(self) -> float | None:
        since, before = self.first
        if self.done is None or self.total is None or not before < self.done < self.total:
            return None
        return (monotonic() - since) * (self.total - self.done) / (self.done - before)


under_way: list[Activity] = []


@contextmanager
def activity(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Name slow work, as in "building the index". Yields `report(done, total)`, for a count."""
    under_way.append(own := Activity(title))
    try:
        yield own.report
    finally:
        under_way.remove(own)


def counted(title: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
    """Yield the items, during an activity that counts them."""
    with activity(title) as report:
        for done, item in enumerate(items, 1):
            report(done, total)
            yield item
