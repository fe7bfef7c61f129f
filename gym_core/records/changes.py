"""The change between two of a run's evaluations, paired by problem."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from math import fsum
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from gym_core.contracts.verdict import VALID
from gym_core.records.logged import group_key, problem_key
from gym_core.records.rates import change_interval
from gym_core.records.reader import StoredRun, lines

Statuses = tuple[str, ...]


class Change(NamedTuple):
    before: float
    after: float
    size: float
    interval: tuple[float, float]
    problems: int


class Changes:
    """The changes by problem. One that either evaluation has no verdict on is left out."""

    def __init__(self, run: StoredRun, before: int, after: int, *, sets: bool = False) -> None:
        was = {key: each for key, _, each in _results(run.results(before, sets=sets))}
        self._pairs: defaultdict[str | None, Counter[tuple[Statuses, Statuses]]] = defaultdict(
            Counter
        )
        for key, id, now in _results(run.results(after, sets=sets)):
            if key in was:
                self._pairs[None][was[key], now] += 1
                self._pairs[id][was[key], now] += 1

    def of(self, id: str | None = None, counted: tuple[str, ...] = ("correct",)) -> Change | None:
        """Return the change in one environment or in all, or None if no problem is shared."""
        pairs = [
            (*(fmean(status in counted for status in side) for side in pair), count)
            for pair, count in self._pairs[id].items()
        ]
        if not (total := self._pairs[id].total()):
            return None
        before, after = (fsum(pair[side] * pair[2] for pair in pairs) for side in (0, 1))
        squares = fsum((new - old) ** 2 * count for old, new, count in pairs)
        interval = change_interval(after, before, total, squares)
        return Change(before / total, after / total, (after - before) / total, interval, total)

    def fields(self) -> dict[str, Any]:
        """Return the changes as a run's summary has them."""
        found: dict[str, Any] = {}
        for name, change in (("change", self.of()), ("valid_change", self.of(None, VALID))):
            if change:
                found |= {name: change.size, f"{name}_interval": list(change.interval)}
        return found


def _results(file: Path) -> Iterator[tuple[int, str, Statuses]]:
    """Yield each problem's key, its environment, and the statuses of its samples."""
    for _, members in groupby(lines(file), group_key):
        samples = list(members)
        graded, line = (each["status"] for each in samples if each["status"] != "error"), samples[0]
        if statuses := tuple(sorted(graded)):
            yield problem_key(line), line["id"], statuses
