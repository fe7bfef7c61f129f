"""Each environment's training accuracy by level and step."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from markupsafe import Markup

from gym_core.reporting import charts
from gym_core.reporting.charts import BOTTOM, LEFT, RIGHT, TOP, compact
from gym_core.reporting.history import Bins, Sums

RAMP = ((68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37))
"""Five points of viridis, from 0% to 100%."""
_SHADES = [
    "#" + "".join(f"{round(a + (b - a) * part / 4):02x}" for a, b in zip(*ends, strict=True))
    for ends in pairwise((*RAMP, RAMP[-1]))
    for part in range(4)
][:17]
_FEW, _MAX_TICKS = 6, 6
_HEAD = ("first step", "last step", "level", "correct", "rollouts", "accuracy")


@dataclass(frozen=True)
class HeatMap:
    id: str
    cells: Sums
    """Keyed by stretch of steps, level, and `correct` or `rollouts`. A mix's level is -1."""
    first: int
    last: int
    width: int
    """Steps in a stretch."""
    max_rows: int

    def total(self, name: str) -> int:
        return sum(count for key, count in self.cells.items() if key[2] == name)

    def mean_levels(self) -> list[float]:
        """Return the mean level of the first stretch in which it was drawn, and the last."""
        drawn = [(c, level, n) for (c, level, name), n in self.cells.items() if name == "rollouts"]
        columns = sorted({column for column, level, _ in drawn if level >= 0})
        return [
            sum(level * n for level, n in own) / sum(n for _, n in own)
            for column in columns[:1] + columns[-1:]
            for own in [[(level, n) for c, level, n in drawn if c == column and level >= 0]]
        ]

    def figure(self) -> Markup:
        levels = {level for _, level, _ in self.cells}
        low, depth = min(levels), (max(levels) - min(levels)) // self.max_rows + 1
        rows: int = (max(levels) - low) // depth + 1
        steps = self.last + 1 - self.first
        sums: Sums = Counter()
        for (column, level, name), count in self.cells.items():
            sums[column, (level - low) // depth, name] += count

        def across(step: float) -> int:
            return round(LEFT + (RIGHT - LEFT) * (step - self.first) / steps)

        def up(row: float) -> int:
            return round(BOTTOM - (BOTTOM - TOP) * row / rows)

        def label(row: int) -> str:
            ends = (low + row * depth, low + (row + 1) * depth - 1)
            return "–".join(dict.fromkeys("mix" if end < 0 else str(end) for end in ends))

        paths: defaultdict[str, str] = defaultdict(str)
        table, places = [], []
        for column, row in sorted({key[:2] for key in sums}):
            right, total = sums[column, row, "correct"], sums[column, row, "rollouts"]
            start = self.first + column * self.width
            stop = min(start + self.width, self.last + 1)
            x, y = across(start), up(row)
            shade = _SHADES[round(right / total * (len(_SHADES) - 1))]
            paths[shade] += f"M{x} {y}H{across(stop)}V{up(row + 1)}H{x}"
            table.append([start, stop - 1, label(row), right, total, round(right / total, 3)])
            places.append([across((start + stop) / 2), up(row + 0.5)])
        ticks = charts.ticks(self.first, max(self.last, self.first + 1), 1)
        laid = {
            "title": f"{self.id}: accuracy by level",
            "x_label": "step",
            "x_ticks": [
                (across(x + 0.5), compact(x)) for x in ticks if self.first <= x <= self.last
            ],
            "y_ticks": [(up(r + 0.5), label(r)) for r in range(0, rows, -(-rows // _MAX_TICKS))],
            "cells": paths,
        }
        return charts.framed(laid, {"head": _HEAD, "rows": table, "at": places, "cells": True})


def heat_maps(bins: Bins) -> dict[str, HeatMap]:
    few = len({id for sums in bins.sums.values() for id, _, _ in sums}) <= _FEW
    # Many environments share the prompts, so each needs longer stretches to fill its cells.
    merged = 1 if few or len(bins.sums) <= 16 else 2 if len(bins.sums) <= 32 else 4
    cells: defaultdict[str, Sums] = defaultdict(Counter)
    for place, sums in bins.sums.items():
        for (id, level, name), count in sums.items():
            cells[id][place // merged, -1 if level == "none" else int(level), name] += count
    shape = (bins.first, bins.last, bins.width * merged, 48 if few else 12)
    return {id: HeatMap(id, sums, *shape) for id, sums in cells.items()}
