"""The change between two of a run's evaluations, paired by problem."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from gym_core.contracts.verdict import VALID
from gym_core.records.rates import change_interval
from gym_core.records.reader import Line, StoredRun, lines


class Change(NamedTuple):
    before: float
    after: float
    interval: tuple[float, float]
    problems: int

    @property
    def size(self) -> float:
        return self.after - self.before


class Changes:
    """A problem on which either evaluation had an error is left out."""

    def __init__(self, run: StoredRun, before: int, after: int) -> None:
        was = {_problem(line): line["status"] for line in lines(run.results(before))}
        self._pairs: defaultdict[str | None, Counter[tuple[str, str]]] = defaultdict(Counter)
        for line in lines(run.results(after)):
            if "error" not in (pair := (was.get(_problem(line), "error"), line["status"])):
                self._pairs[None][pair] += 1
                self._pairs[line["id"]][pair] += 1

    def of(self, id: str | None = None, counted: tuple[str, ...] = ("correct",)) -> Change | None:
        """In one environment, or in all. None if the two share no problem."""
        moves: Counter[tuple[bool, bool]] = Counter()
        for (old, new), count in self._pairs[id].items():
            moves[old in counted, new in counted] += count
        if not (total := moves.total()):
            return None
        kept, gained, lost = moves[True, True], moves[False, True], moves[True, False]
        interval = change_interval(gained, lost, total)
        return Change((kept + lost) / total, (kept + gained) / total, interval, total)

    def fields(self) -> dict[str, Any]:
        """As a run's summary has them."""
        found: dict[str, Any] = {}
        for name, change in (("change", self.of()), ("valid_change", self.of(None, VALID))):
            if change:
                size = round(change.size * change.problems) / change.problems
                found |= {name: size, f"{name}_interval": list(change.interval)}
        return found


def _problem(line: Line) -> int:
    return hash((line["id"], line["seed"], repr(line["problem"])))
