"""Each environment's training accuracy by level and step, as a picture of a pixel for each cell."""

import struct
import zlib
from base64 import b64encode
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from gym_core.records.reader import Line
from gym_core.reporting.history import History, Sums

RAMP = ((68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37))
"""Five points of viridis, from 0% to 100%."""
_EMPTY = (238, 238, 238)
_SHADES = 16
_MAX_LEVEL_ROWS, _MAX_TICKS = 48, 6
_FEW = 6


@dataclass(frozen=True)
class HeatMap:
    id: str
    rollouts: int
    correct: int
    held_out: list[float]
    """Accuracy at the first evaluation and at the last."""
    image: str
    ticks: list[tuple[float, str]]
    """Levels, each with its height as a share of the picture's."""

    @property
    def mastered(self) -> bool:
        return self.correct == self.rollouts


def heat_maps(history: History) -> list[HeatMap]:
    """The most drawn first."""
    bins = history.cells
    ids = {id for sums in bins.sums.values() for id, _, _ in sums}
    # Many environments share the prompts, so each needs longer stretches to fill its cells.
    merged = 1 if len(ids) <= _FEW or len(bins.sums) <= 16 else 2 if len(bins.sums) <= 32 else 4
    cells: defaultdict[str, Sums] = defaultdict(Counter)
    for place, sums in bins.sums.items():
        for (id, level, name), count in sums.items():
            cells[id][place // merged, -1 if level == "none" else int(level), name] += count
    columns = max(bins.sums, default=0) // merged + 1
    evals = [each for each in (history.first_eval, history.last_eval) if each]
    maps = [_heat_map(id, sums, columns, evals) for id, sums in cells.items()]
    return sorted(maps, key=lambda each: (-each.rollouts, each.id))


def _heat_map(id: str, cells: Sums, columns: int, evals: list[Line]) -> HeatMap:
    low, high = min(level for _, level, _ in cells), max(level for _, level, _ in cells)
    depth = (high - low) // _MAX_LEVEL_ROWS + 1
    rows = (high - low) // depth + 1
    sums: Sums = Counter()
    for (column, level, name), count in cells.items():
        sums[(level - low) // depth, column, name] += count
        sums[name] += count
    pixels = [bytearray(columns) for _ in range(rows)]
    for row, column in {((level - low) // depth, column) for column, level, _ in cells}:
        share = sums[row, column, "correct"] / sums[row, column, "rollouts"]
        pixels[-1 - row][column] = 1 + round(share * _SHADES)
    ticks = [
        ((row + 0.5) / rows, "mix" if (level := low + row * depth) < 0 else str(level))
        for row in range(0, rows, -(-rows // _MAX_TICKS))
    ]
    held_out = [
        sum(cell["correct"] for cell in levels) / sum(cell["rollouts"] for cell in levels)
        for event in evals
        if (levels := event["levels"].get(id, {}).values())
    ]
    return HeatMap(id, sums["rollouts"], sums["correct"], held_out, _png(pixels), ticks)


def _palette() -> bytes:
    parts = _SHADES // (len(RAMP) - 1)
    shades = [
        round(start + (end - start) * part / parts)
        for lower, upper in pairwise(RAMP)
        for part in range(parts)
        for start, end in zip(lower, upper, strict=True)
    ]
    return bytes([*_EMPTY, *shades, *RAMP[-1]])


def _png(rows: list[bytearray]) -> str:
    """As a data URL. Cells of SVG would make a page of 500 environments a hundred times larger."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 3, 0, 0, 0),
        b"PLTE" + _palette(),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return "data:image/png;base64," + b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(framed)).decode()
