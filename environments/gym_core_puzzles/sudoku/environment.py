from collections.abc import Sequence
from random import Random

from pydantic import Field

from gym_core import Environment, Params, StepSettings, Unsolved, Verdict, parse
from gym_core_puzzles.sudoku import generator
from gym_core_puzzles.sudoku.dynamics import Steps
from gym_core_puzzles.sudoku.puzzle import MAX_BOX, BoxSide, Puzzle, as_text, flatten, fold
from gym_core_puzzles.sudoku.search import SOLVE_BUDGET, Board, BudgetSpent


class Rules(StepSettings):
    unique: bool = Field(False, description="Every puzzle has exactly one solution.")


class Shape(Params):
    max_box: BoxSide = Field(description="Each side of a box is drawn from 2 up to this.")
    box_rows: BoxSide | None = Field(None, description="The height of a box, if not drawn.")
    box_cols: BoxSide | None = Field(None, description="The width of a box, if not drawn.")
    blank_ratio: float | None = Field(
        None, gt=0, lt=1, description="The share of blank cells; by default 10% to 90%, drawn."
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
        count = max(1, int(len(full) * (params.blank_ratio or rng.randint(1, 9) / 10) + 1e-9))
        if self.settings.unique:
            cells = generator.blank_uniquely(rows, cols, full, count, rng)
        else:
            cells = generator.blank_any(full, count, rng)
        return Puzzle(rows, cols, fold(cells, rows * cols), fold(full, rows * cols))

    def prompt(self, problem: Puzzle) -> str:
        return (
            f"{problem.rules}\n{as_text(problem.grid)}\n"
            "Give the whole grid, one row a line, with spaces between the numbers."
        )

    def verify(self, problem: Puzzle, answer: str) -> Verdict:
        return _judge(problem, parse.grid(answer, digits=problem.side < 10))

    def solve(self, problem: Puzzle) -> str:
        if problem.solution and _judge(problem, problem.solution).status == "correct":
            return as_text(problem.solution)
        clues = flatten(problem.grid)
        if repeat := problem.repeat(clues):
            raise Unsolved(f"there is no solution: among the clues, {repeat[1]}")
        try:
            cells = Board(problem.box_rows, problem.box_cols, clues).complete(SOLVE_BUDGET)
        except BudgetSpent:
            raise Unsolved("the search spent its budget; a solution may still exist") from None
        if cells is None:
            raise Unsolved("there is no solution: no completion obeys the rules")
        return as_text(fold(cells, problem.side))


def _judge(problem: Puzzle, grid: Sequence[Sequence[int]]) -> Verdict:
    side = problem.side
    if not problem.fits(grid):
        return Verdict.invalid("shape", f"expected {side} rows of {side} numbers")
    cells = flatten(grid)
    for cell, (value, clue) in enumerate(zip(cells, flatten(problem.grid), strict=True)):
        if not 1 <= value <= side or clue not in (0, value):
            place = f"row {cell // side + 1}, column {cell % side + 1}"
            if clue:
                return Verdict.invalid("clue", f"{place} was given as {clue}")
            return Verdict.invalid("range", f"{place} is not one of 1 to {side}")
    repeat = problem.repeat(cells)
    return Verdict.wrong(*repeat) if repeat else Verdict.correct()
