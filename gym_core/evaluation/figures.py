"""An evaluation's rates. A problem counts once, however many responses it has."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import comb
from typing import Any

from gym_core.contracts.task import Task
from gym_core.intervals import share_interval

_MAX_VALUES = 40  # a knob with more values than this is not broken down unasked


@dataclass
class Tally:
    """The responses to one problem."""

    task: Task
    statuses: Counter[str] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    cut_off: int = 0

    def add(self, line: Mapping[str, Any]) -> None:
        self.statuses[line["status"]] += 1
        self.failures.update(set(line["failures"]))
        self.cut_off += line["cut_off"]

    @property
    def graded(self) -> int:
        return self.statuses.total() - self.statuses["error"]

    @property
    def knobs(self) -> dict[str, Any]:
        level = {} if self.task.level is None else {"level": self.task.level}
        return {**level, **self.task.params}


def pass_at(k: int, right: int, total: int) -> float:
    """The unbiased estimate of the chance that k responses hold a right one (arXiv 2107.03374)."""
    return 1 - comb(total - right, k) / comb(total, k)


def rates(tallies: Sequence[Tally], samples: int) -> dict[str, Any]:
    graded = [tally for tally in tallies if tally.graded]
    statuses = sum((tally.statuses for tally in tallies), Counter[str]())
    failures = sum((tally.failures for tally in tallies), Counter[str]())
    right = _mean([tally.statuses["correct"] / tally.graded for tally in graded])
    valid = _mean([(t.statuses["correct"] + t.statuses["suboptimal"]) / t.graded for t in graded])
    sizes = sorted({samples, *(2**power for power in range(samples.bit_length()))})
    return {
        "problems": len(graded),
        "responses": statuses.total(),
        "unanswered": samples * len(tallies) - statuses.total(),
        "accuracy": right["rate"],
        "interval": right["interval"],
        "valid_rate": valid["rate"],
        "valid_interval": valid["interval"],
        "pass_at": {
            str(k): _mean(
                [pass_at(k, t.statuses["correct"], t.graded) for t in graded if t.graded >= k]
            )
            for k in sizes
        },
        "statuses": dict(statuses),
        "failures": {
            name: {"count": count, **_mean([t.failures[name] / t.graded for t in graded])}
            for name, count in failures.most_common()
        },
        "cut_off": sum(tally.cut_off for tally in tallies),
    }


def by_knobs(tallies: Sequence[Tally], knobs: Sequence[str], samples: int) -> list[dict[str, Any]]:
    """A row for each combination of these knobs' values, which are under `where`."""
    cells: defaultdict[str, list[Tally]] = defaultdict(list)
    for tally in tallies:
        if all(knob in tally.knobs for knob in knobs):
            cells[json.dumps([tally.knobs[knob] for knob in knobs])].append(tally)
    ordered = sorted(cells, key=lambda cell: [*map(_order, json.loads(cell))])
    return [
        {"where": dict(zip(knobs, json.loads(cell), strict=True)), **rates(cells[cell], samples)}
        for cell in ordered
    ]


def varying(tallies: Sequence[Tally]) -> list[str]:
    """The knobs that split the problems, less any that splits them just as an earlier one does."""
    cells: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, tally in enumerate(tallies):
        for knob, value in tally.knobs.items():
            cells[knob][repr(value)].append(place)
    splits: dict[tuple[tuple[int, ...], ...], str] = {}
    for knob, by_value in cells.items():
        if 1 < len(by_value) <= _MAX_VALUES:
            splits.setdefault(tuple(map(tuple, by_value.values())), knob)
    return list(splits.values())


def _mean(shares: Sequence[float]) -> dict[str, Any]:
    """Wilson's interval over problems. With several responses each, it errs on the wide side."""
    if not shares:
        return {"rate": None, "interval": None}
    total = min(sum(shares), len(shares))
    return {"rate": total / len(shares), "interval": list(share_interval(total, len(shares)))}


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (float("inf"), repr(value))
