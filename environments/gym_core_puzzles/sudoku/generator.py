"""Full grids, and which of their cells to blank."""

from random import Random

from gym_core import OutOfBudget
from gym_core_puzzles.sudoku.puzzle import flatten
from gym_core_puzzles.sudoku.search import Board, moves

# Beyond this side a search for a second solution costs too much, so only forced cells are blanked.
_MAX_SEARCHED_SIDE = 12
_BUDGET_FOR_A_BLANK = 20_000


def full_grid(box_rows: int, box_cols: int, rng: Random) -> list[int]:
    """Draw a legal grid: a cyclic one, mixed until a model can find no trace of the cycle."""
    side = box_rows * box_cols
    symbols = rng.sample(range(1, side + 1), side)
    shifts = [row % box_rows * box_cols + row // box_rows for row in range(side)]
    lines = [symbols[shift:] + symbols[:shift] for shift in shifts]
    for band in (box_rows, box_cols) * 2:
        lines = [list(line) for line in zip(*_mixed(lines, band, rng), strict=True)]
    return flatten(lines)


def _mixed(lines: list[list[int]], band: int, rng: Random) -> list[list[int]]:
    """Shuffle the bands and the lines in each, and trade cycles of values between such lines."""
    bands = [rng.sample(lines[top : top + band], band) for top in range(0, len(lines), band)]
    rng.shuffle(bands)
    for members in bands:
        for _ in range(rng.randint(band - 1, band)):
            upper, lower = rng.sample(members, 2)
            places = {value: place for place, value in enumerate(upper)}
            start = place = rng.randrange(len(upper))
            while True:
                upper[place], lower[place] = lower[place], upper[place]
                if (place := places[upper[place]]) == start:
                    break
    return [line for members in bands for line in members]


def blank_any(cells: list[int], count: int, rng: Random) -> list[int]:
    blanks = set(rng.sample(range(len(cells)), count))
    return [0 if cell in blanks else value for cell, value in enumerate(cells)]


def blank_uniquely(
    box_rows: int, box_cols: int, cells: list[int], count: int, rng: Random
) -> list[int]:
    """Blank up to `count` cells, each only once it is proved that the solution stays unique."""
    board = Board(box_rows, box_cols, cells)
    search = box_rows * box_cols <= _MAX_SEARCHED_SIDE
    for cell in rng.sample(range(len(cells)), len(cells)):
        bit = board.erase(cell)
        if board.forced(cell, bit) or (search and _no_other(board, cell, bit)):
            count -= 1
            if not count:
                break
        else:
            board.write(cell, bit)
    return board.cells()


def _no_other(board: Board, cell: int, bit: int) -> bool:
    try:
        return board.complete(_BUDGET_FOR_A_BLANK, moves(cell, board.options(cell) ^ bit)) is None
    except OutOfBudget:
        return False
