"""A Sokoban position, in the usual notation."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

Cell = tuple[int, int]
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
MAX_SIDE = 30


@dataclass(frozen=True)
class Map:
    rows: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_SIDE)]
    """`#` wall, `-` floor, `.` target, `$` box, `*` box on target, `@` player, `+` on target."""

    def __post_init__(self) -> None:
        if len({*map(len, self.rows)}) > 1 or len(self.rows[0]) > MAX_SIDE:
            raise ValueError(f"the rows must have one length, of at most {MAX_SIDE}")
        if not set("".join(self.rows)) <= set("#-.$*@+ _"):
            raise ValueError("a row holds only the characters #-.$*@+")
        if len(self.cells("@+")) != 1 or not 0 < len(self.cells("$*")) == len(self.cells(".*+")):
            raise ValueError("a map has one player, and as many boxes as targets: at least one")

    def cells(self, marks: str) -> frozenset[Cell]:
        rows = enumerate(self.rows)
        return frozenset((r, c) for r, row in rows for c, mark in enumerate(row) if mark in marks)


@dataclass(frozen=True)
class Room:
    shape: Cell
    floor: frozenset[Cell]
    targets: frozenset[Cell]
    boxes: frozenset[Cell]
    player: Cell

    @classmethod
    def of(cls, drawn: Map) -> "Room":
        (player,) = drawn.cells("@+")
        shape = len(drawn.rows), len(drawn.rows[0])
        return cls(shape, drawn.cells("-.$*@+ _"), drawn.cells(".*+"), drawn.cells("$*"), player)

    def rows(self) -> tuple[str, ...]:
        def mark(cell: Cell) -> str:
            marks = "@+" if cell == self.player else "$*" if cell in self.boxes else "-."
            return marks[cell in self.targets] if cell in self.floor else "#"

        height, width = self.shape
        return tuple("".join(mark((r, c)) for c in range(width)) for r in range(height))


def beside(cell: Cell, move: Cell, times: int = 1) -> Cell:
    return cell[0] + times * move[0], cell[1] + times * move[1]
