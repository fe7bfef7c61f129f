from collections.abc import Iterator, Sequence
from itertools import compress
from random import Random

from pydantic import Field

from gym_core import Environment, OutOfBudget, Params, StepSettings, Unsolved, Verdict, parse
from gym_core_families.notation import fold, grid_text
from gym_core_puzzles.sudoku import generator
from gym_core_puzzles.sudoku.dynamics import Steps
from gym_core_puzzles.sudoku.puzzle import MAX_BOX, BoxSide, Puzzle, flatten
from gym_core_puzzles.sudoku.search import SOLVE_BUDGET, Board


class Rules(StepSettings):
    unique: bool = Field(False, description="Every puzzle has exactly one solution.")


class Shape(Params):
    max_box: BoxSide = Field(description="Each side of a box is drawn from 2 up to this.")
    box_rows: BoxSide | None = Field(None, description="The height of a box, if not drawn.")
    box_cols: BoxSide | None = Field(None, description="The width of a box, if not drawn.")
    blank_ratio: float | None = Field(
        None, gt=0, lt=1, description="The share of blank cells; by default drawn, up to 90%."
    )


class Sudoku(Environment[Shape, Puzzle]):
    """Complete a Sudoku grid. Any completion that obeys the rules is right."""

    Settings = Rules
    settings: Rules
    dynamics = Steps()
    max_difficulty = MAX_BOX - 2

    def params(self, difficulty: int) -> Shape:
        return Shape(max_box=difficulty + 2)

    def generate(self, params: Shape, rng: Random) -> Puzzle:
        rows = params.box_rows or rng.randint(2, params.max_box)
        cols = params.box_cols or rng.randint(2, params.max_box)
        full = generator.full_grid(rows, cols, rng)
        fewest = 1 if params.max_box < 5 else 5  # tenths: with fewer blanks, no search is needed
        ratio = params.blank_ratio or rng.randint(fewest, 9) / 10
        count = max(1, int(len(full) * ratio + 1e-9))
        if self.settings.unique:
            cells = generator.blank_uniquely(rows, cols, full, count, rng)
        else:
            cells = generator.blank_any(full, count, rng)
        return Puzzle(rows, cols, fold(cells, rows * cols), fold(full, rows * cols))

    def prompt(self, problem: Puzzle) -> str:
        return (
            f"{problem.rules}\n{grid_text(problem.grid)}\n"
            "Give the whole grid, one row a line, with spaces between the numbers."
        )

    def verify(self, problem: Puzzle, answer: str) -> Verdict:
        return _judge(problem, parse.grid(answer, digits=problem.side < 10))

    def solve(self, problem: Puzzle) -> str:
        if problem.solution and _judge(problem, problem.solution).status == "correct":
            return grid_text(problem.solution)
        clues = flatten(problem.grid)
        if repeat := problem.repeat(clues):
            raise Unsolved(f"there is no solution: among the clues, {repeat[1]}")
        try:
            cells = Board(problem.box_rows, problem.box_cols, clues).complete(SOLVE_BUDGET)
        except OutOfBudget:
            raise Unsolved("the search spent its budget; a solution may still exist") from None
        if cells is None:
            raise Unsolved("there is no solution: no completion obeys the rules")
        return grid_text(fold(cells, problem.side))

    def cheap_answers(self, problem: Puzzle) -> Iterator[tuple[str, str]]:
        for name, rounds in (
            ("the least number that fits", 0),
            ("forced cells, then the least", 20),
        ):
            board = Board(problem.box_rows, problem.box_cols, flatten(problem.grid))
            blanks = [cell for cell, value in enumerate(board.cells()) if not value]
            for forced_only in [True] * rounds + [False]:
                for cell in blanks.copy():
                    options = board.options(cell)
                    if options.bit_count() == 1 or (options and not forced_only):
                        board.write(cell, options & -options)
                        blanks.remove(cell)
            yield name, grid_text(fold(board.cells(), problem.side))


def _judge(problem: Puzzle, grid: Sequence[Sequence[int]]) -> Verdict:
    side = problem.side
    if not problem.fits(grid):
        return Verdict.invalid("shape", f"expected {side} rows of {side} numbers")
    cells = flatten(grid)
    given = problem.cells
    kept = [*compress(cells, given)] == problem.clues
    for cell in () if kept and 1 <= min(cells) <= max(cells) <= side else range(len(cells)):
        if not 1 <= cells[cell] <= side or given[cell] not in (0, cells[cell]):
            place = f"row {cell // side + 1}, column {cell % side + 1}"
            if given[cell]:
                return Verdict.invalid("clue", f"{place} was given as {given[cell]}")
            return Verdict.invalid("range", f"{place} is not one of 1 to {side}")
    repeat = problem.repeat(cells)
    return Verdict.wrong(*repeat) if repeat else Verdict.correct()
