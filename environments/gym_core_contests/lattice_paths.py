from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import comb
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse

MAX_SIDE = 300


class Size(Params):
    side: int = Field(ge=2, le=MAX_SIDE, description="How many rows, and how many columns.")
    obstacle_ratio: float = Field(
        0.15, ge=0, le=0.5, description="The share of cells to block, as far as one path allows."
    )


@dataclass(frozen=True)
class Grid:
    rows: Annotated[
        tuple[Annotated[str, Field(max_length=MAX_SIDE, pattern="^[.#]+$")], ...],
        Field(min_length=1, max_length=MAX_SIDE),
    ]

    def __post_init__(self) -> None:
        if len(set(map(len, self.rows))) > 1:
            raise ValueError("the rows should all have the same length")

    @cached_property
    def paths(self) -> int:
        ways = [1] + [0] * (len(self.rows[0]) - 1)
        for row in self.rows:
            left = 0
            for column, cell in enumerate(row):
                ways[column] = left = 0 if cell == "#" else ways[column] + left
        return ways[-1]


class LatticePaths(Environment[Size, Grid]):
    """Count the paths across a grid with obstacles.

    The answer is one integer, which a planted path keeps above zero. Level d has d + 5 rows and
    columns. A mistake is `wrong` (`value`), with no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        return Size(side=difficulty + 5)

    def generate(self, params: Size, rng: Random) -> Grid:
        side = params.side
        moves = [1, side] * (side - 1)  # cells are numbered row by row
        rng.shuffle(moves)
        path = set(accumulate(moves, initial=0))
        spare = [cell for cell in range(side**2) if cell not in path]
        cells = ["."] * side**2
        for cell in rng.sample(spare, min(len(spare), round(params.obstacle_ratio * side**2))):
            cells[cell] = "#"
        return Grid(tuple("".join(cells[row * side : (row + 1) * side]) for row in range(side)))

    def prompt(self, problem: Grid) -> str:
        picture = "\n".join(map(" ".join, problem.rows))
        return (
            f"In this grid of {len(problem.rows)} rows and {len(problem.rows[0])} columns, "
            f'"." is an open cell and "#" is blocked.\n{picture}\n'
            "How many paths lead from the top-left cell to the bottom-right cell, using only open "
            "cells and moving one cell right or one cell down at a time? Answer with one integer."
        )

    def verify(self, problem: Grid, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == problem.paths)

    def solve(self, problem: Grid) -> str:
        return str(problem.paths)

    def cheap_answers(self, problem: Grid) -> Iterator[tuple[str, str]]:
        down, right = len(problem.rows) - 1, len(problem.rows[0]) - 1
        yield "as if nothing were blocked", str(free := comb(down + right, down))
        through = (
            comb(r + c, r) * comb(down - r + right - c, down - r)
            for r, row in enumerate(problem.rows)
            for c, cell in enumerate(row)
            if cell == "#"
        )
        yield "less the paths through each blocked cell", str(free - sum(through))
