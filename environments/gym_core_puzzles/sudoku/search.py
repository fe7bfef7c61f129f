"""Backtracking over bit masks, with a budget that counts work rather than seconds."""

from collections.abc import Iterable

from gym_core import OutOfBudget
from gym_core_puzzles.sudoku.puzzle import units, units_of_cells

SOLVE_BUDGET = 10_000_000

Move = tuple[int, int]
"""A cell, and the bit of the number to write in it."""


class Board:
    """A grid with no repeats. Number n is bit n − 1."""

    def __init__(self, box_rows: int, box_cols: int, cells: Iterable[int]) -> None:
        self._homes = units_of_cells(box_rows, box_cols)
        self._units = units(box_rows, box_cols)
        self._all = (1 << box_rows * box_cols) - 1
        self._used = [0] * len(self._units)
        self._bits = [0] * len(self._homes)
        self._blanks = set(range(len(self._homes)))
        for cell, value in enumerate(cells):
            if value:
                self.write(cell, 1 << value - 1)

    def cells(self) -> list[int]:
        return [bit.bit_length() for bit in self._bits]

    def write(self, cell: int, bit: int) -> None:
        self._bits[cell] = bit
        self._blanks.remove(cell)
        for unit in self._homes[cell]:
            self._used[unit] |= bit

    def erase(self, cell: int) -> int:
        bit, self._bits[cell] = self._bits[cell], 0
        self._blanks.add(cell)
        for unit in self._homes[cell]:
            self._used[unit] ^= bit
        return bit

    def options(self, cell: int) -> int:
        row, column, box = self._homes[cell]
        return self._all & ~(self._used[row] | self._used[column] | self._used[box])

    def forced(self, cell: int, bit: int) -> bool:
        """Say whether the blank takes only this number, or is its only place in some unit."""
        return self.options(cell) == bit or any(
            not any(
                self.options(o) & bit for o in self._units[unit] if o != cell and not self._bits[o]
            )
            for unit in self._homes[cell]
        )

    def complete(self, budget: int, first: list[Move] | None = None) -> list[int] | None:
        """Return a completion that starts with one of the moves `first`, or None if none does.

        The board is left as it was. Each move costs as much budget as there are blanks.
        """
        if not self._blanks:
            return self.cells()
        untried = [self._choices() if first is None else first]
        written: list[int] = []
        try:
            while untried:
                if len(written) == len(untried):
                    self.erase(written.pop())
                if not untried[-1]:
                    untried.pop()
                    continue
                cell, bit = untried[-1].pop()
                self.write(cell, bit)
                written.append(cell)
                if not self._blanks:
                    return self.cells()
                budget -= len(self._blanks)
                if budget < 0:
                    raise OutOfBudget("a completion may still exist")
                untried.append(self._choices())
            return None
        finally:
            for cell in written:
                self.erase(cell)

    def _choices(self) -> list[Move]:
        """Return a short list of moves, one of which is in every completion."""
        once, twice = self._used.copy(), [0] * len(self._used)
        best, fewest = 0, self._all.bit_length() + 1
        for cell in self._blanks:
            options = self.options(cell)
            count = options.bit_count()
            if count < 2:
                return moves(cell, options)
            if count < fewest or (count == fewest and cell < best):
                best, fewest = cell, count
            for unit in self._homes[cell]:
                twice[unit] |= once[unit] & options
                once[unit] |= options
        for unit, members in enumerate(self._units):
            if cornered := self._all & ~twice[unit] & ~self._used[unit]:
                bit = cornered & -cornered
                return [(c, bit) for c in members if not self._bits[c] and self.options(c) & bit]
        return moves(best, self.options(best))


def moves(cell: int, options: int) -> list[Move]:
    return [(cell, 1 << place) for place in range(options.bit_length()) if options >> place & 1]
