"""A Sudoku problem, and the rule that it obeys."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from operator import itemgetter
from typing import Annotated

from pydantic import Field

MAX_BOX = 10

Grid = tuple[tuple[int, ...], ...]
BoxSide = Annotated[int, Field(ge=2, le=MAX_BOX)]


@dataclass(frozen=True)
class Puzzle:
    box_rows: BoxSide
    box_cols: BoxSide
    grid: Grid
    solution: Grid | None = None
    """The completion that the generator planted, since a large one can be too hard to find."""

    def __post_init__(self) -> None:
        side = self.side
        if not self.fits(self.grid):
            raise ValueError(
                f"with boxes of {self.box_rows}×{self.box_cols}, the grid must have {side} rows "
                f"of {side} numbers"
            )
        for number, row in enumerate(self.grid, 1):
            if min(row) < 0 or max(row) > side:
                raise ValueError(f"row {number} of the grid has a number outside 0 to {side}")

    @property
    def side(self) -> int:
        return self.box_rows * self.box_cols

    @cached_property
    def cells(self) -> list[int]:
        return flatten(self.grid)

    @cached_property
    def clues(self) -> list[int]:
        return [*filter(None, self.cells)]

    @property
    def rules(self) -> str:
        side = self.side
        return (
            f"Complete this {side}×{side} Sudoku, in which 0 is a blank. Every row, every column "
            f"and every box ({self.box_rows} rows by {self.box_cols} columns) must hold each "
            f"of 1 to {side} once."
        )

    def fits(self, grid: Sequence[Sequence[int]]) -> bool:
        return {len(grid), *map(len, grid)} == {self.side}

    def repeat(self, cells: Sequence[int]) -> tuple[str, str] | None:
        """Find the first unit that holds a number twice, and return its kind and a message."""
        for number, unit in enumerate(_readers(self.box_rows, self.box_cols)):
            values = [*filter(None, unit(cells))]
            if len(set(values)) < len(values):
                kind = ("row", "column", "box")[number // self.side]
                twice = max(values, key=values.count)
                return kind, f"{kind} {number % self.side + 1} repeats {twice}"
        return None


def flatten(grid: Sequence[Sequence[int]]) -> list[int]:
    return [*chain.from_iterable(grid)]


@cache
def units_of_cells(box_rows: int, box_cols: int) -> list[tuple[int, int, int]]:
    """Return each cell's row, column and box. Units are numbered in that order."""
    side = box_rows * box_cols
    return [
        (row, side + col, 2 * side + row // box_rows * box_rows + col // box_cols)
        for row in range(side)
        for col in range(side)
    ]


@cache
def units(box_rows: int, box_cols: int) -> list[list[int]]:
    """Return each unit's cells."""
    members: list[list[int]] = [[] for _ in range(3 * box_rows * box_cols)]
    for cell, homes in enumerate(units_of_cells(box_rows, box_cols)):
        for unit in homes:
            members[unit].append(cell)
    return members


@cache
def _readers(box_rows: int, box_cols: int) -> list[Callable[[Sequence[int]], Sequence[int]]]:
    return [itemgetter(*unit) for unit in units(box_rows, box_cols)]
