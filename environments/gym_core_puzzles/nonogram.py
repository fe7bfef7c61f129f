from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, combinations, groupby
from math import comb
from operator import and_, or_
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import DeadEnd, Environment, OutOfBudget, Params, Verdict, parse
from gym_core_families.notation import grid_text
from gym_core_families.solutions import solves

MAX_SIZE = 40
MAX_PLACEMENTS = 300_000
MAX_STEPS = 5_000_000

Runs = tuple[Annotated[int, Field(ge=1, le=MAX_SIZE)], ...]
Clues = Annotated[tuple[Runs, ...], Field(min_length=1, max_length=MAX_SIZE)]


class Size(Params):
    height: int = Field(ge=2, le=MAX_SIZE, description="How many rows.")
    width: int = Field(ge=2, le=MAX_SIZE, description="How many columns.")
    density: float = Field(0.55, ge=0.1, le=0.9, description="The chance that a cell is filled.")


@dataclass(frozen=True)
class Puzzle:
    rows: Clues
    columns: Clues
    solution: str | None = None

    def __post_init__(self) -> None:
        for clues, length in ((self.rows, len(self.columns)), (self.columns, len(self.rows))):
            if any(sum(runs) + len(runs) - 1 > length for runs in clues):
                raise ValueError(f"a clue does not fit in its line of {length} cells")


class Nonogram(Environment[Size, Puzzle]):
    """Fill a grid so that each row and column has the given runs.

    The answer is the grid in 0 and 1, a row a line; any grid that fits is right. Level 0 is 3 by 4,
    and each level adds a row or a column. Failures: `shape`, `cell`, `runs`. A wrong grid scores
    (share of rows right × share of columns right)^5.
    """

    max_difficulty = 2 * MAX_SIZE - 7

    def params(self, difficulty: int) -> Size:
        return Size(height=3 + (difficulty + 1) // 2, width=4 + difficulty // 2)

    def generate(self, params: Size, rng: Random) -> Puzzle:
        grid = [
            [int(rng.random() < params.density) for _ in range(params.width)]
            for _ in range(params.height)
        ]
        columns = zip(*grid, strict=True)
        return Puzzle(tuple(map(_runs, grid)), tuple(map(_runs, columns)), grid_text(grid))

    def prompt(self, problem: Puzzle) -> str:
        clues = "\n".join(
            f"{name} {number}: {' '.join(map(str, runs)) or 'none'}"
            for name, lines in (("Row", problem.rows), ("Column", problem.columns))
            for number, runs in enumerate(lines, 1)
        )
        return (
            f"Fill a grid of {len(problem.rows)} rows and {len(problem.columns)} columns with 0 "
            "and 1. Each clue gives the lengths of the unbroken runs of 1 in its line, in order: "
            f"left to right in a row, top to bottom in a column.\n{clues}\n"
            "Give the grid, one row on each line, with spaces between the cells."
        )

    def verify(self, problem: Puzzle, answer: str) -> Verdict:
        grid, height, width = (
            parse.grid(answer, digits=True),
            len(problem.rows),
            len(problem.columns),
        )
        if len(grid) != height or any(len(row) != width for row in grid):
            return Verdict.invalid("shape", f"expected {height} rows of {width} cells")
        if not {0, 1}.issuperset(cell for row in grid for cell in row):
            return Verdict.invalid("cell", "each cell must be 0 or 1")
        rows = sum(_runs(row) == runs for row, runs in zip(grid, problem.rows, strict=True))
        lines = zip(zip(*grid, strict=True), problem.columns, strict=True)
        columns = sum(_runs(column) == runs for column, runs in lines)
        if (rows, columns) == (height, width):
            return Verdict.correct()
        message = f"{rows} of {height} rows and {columns} of {width} columns fit their clues"
        return Verdict.wrong("runs", message, (rows / height * columns / width) ** 5)

    def solve(self, problem: Puzzle) -> str:
        if problem.solution and solves(self, problem, problem.solution):
            return problem.solution
        return grid_text(_search(problem))

    def cheap_answers(self, problem: Puzzle) -> Iterator[tuple[str, str]]:
        width = len(problem.columns)
        rows = [next(_placements(runs, width)) for runs in problem.rows]
        yield (
            "each row's runs at the left",
            grid_text([bits >> n & 1 for n in range(width)] for bits in rows),
        )


def _runs(line: Iterable[int]) -> tuple[int, ...]:
    return tuple(len(list(run)) for filled, run in groupby(line) if filled)


def _placements(runs: Runs, length: int) -> Iterator[int]:
    """Yield each line that fits the clue, as a bit set."""
    before = [0, *accumulate(runs)]
    for gaps in combinations(range(length - before[-1] + 1), len(runs)):
        yield sum(((1 << runs[i]) - 1) << (gap + before[i]) for i, gap in enumerate(gaps))


def _search(problem: Puzzle) -> list[list[int]]:
    """Rows and columns prune each other's placements; where that stalls, guess a row."""
    height, width = len(problem.rows), len(problem.columns)
    clues = [(runs, width) for runs in problem.rows] + [(runs, height) for runs in problem.columns]
    if sum(comb(length - sum(runs) + 1, len(runs)) for runs, length in clues) > MAX_PLACEMENTS:
        raise OutOfBudget(f"the clues have more than {MAX_PLACEMENTS:,} placements")
    pending, steps = [[list(_placements(*clue)) for clue in clues]], 0
    while pending:
        lines, before = pending.pop(), 0
        while all(lines) and before != (before := sum(map(len, lines))):
            if (steps := steps + before + 4 * height * width) > MAX_STEPS:
                raise OutOfBudget(f"the search gave up after {MAX_STEPS:,} steps")
            bounds = [(reduce(and_, line), reduce(or_, line)) for line in lines]
            for i, line in enumerate(lines):
                cell, crossing = (
                    (i, bounds[height:]) if i < height else (i - height, bounds[:height])
                )
                must = sum((sure >> cell & 1) << j for j, (sure, _) in enumerate(crossing))
                may = sum((some >> cell & 1) << j for j, (_, some) in enumerate(crossing))
                lines[i] = [bits for bits in line if bits & must == must and bits & may == bits]
        if all(lines):
            open_rows = [i for i in range(height) if len(lines[i]) > 1]
            if not open_rows:
                return [[row >> j & 1 for j in range(width)] for (row,) in lines[:height]]
            i = min(open_rows, key=lambda i: len(lines[i]))
            pending += [
                [*lines[:i], part, *lines[i + 1 :]] for part in (lines[i][1:], lines[i][:1])
            ]
    raise DeadEnd("no grid fits the clues")
