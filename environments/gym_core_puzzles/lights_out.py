from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Annotated, Self

from pydantic import Field, model_validator

from gym_core import DeadEnd, Environment, OverLimit, Params, Verdict, parse
from gym_core_families.notation import fold, grid_text
from gym_core_families.numbered import spaced
from gym_core_families.resisting import resisting

MAX_SIZE = 30
MAX_CHARS = 100_000
_CHASES = {"down": (1, 0), "up": (-1, 0), "right": (0, 1), "left": (0, -1)}

Row = Annotated[
    tuple[Annotated[int, Field(ge=0, le=1)], ...], Field(min_length=1, max_length=MAX_SIZE)
]


class Size(Params):
    size: int = Field(ge=3, le=MAX_SIZE, description="The side of the square board.")
    presses: int = Field(ge=1, description="How many cells are pressed to light the dark board.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.presses > self.size**2 // 2:
            raise ValueError("at most half of the cells may be pressed")
        return self


@dataclass(frozen=True)
class Board:
    lights: Annotated[tuple[Row, ...], Field(min_length=1, max_length=MAX_SIZE)]

    def __post_init__(self) -> None:
        if len(set(map(len, self.lights))) > 1:
            raise ValueError("every row must have the same length")
        if not any(map(any, self.lights)):
            raise ValueError("at least one light must be on")


class LightsOut(Environment[Size, Board]):
    """Turn off every light, when a press also toggles the four neighbours.

    The answer is the cells to press, as (row, column) from 0; any set that works is right. Level d
    lights a board of side 5 + d // 4 with 3 + d presses. Failures: `bounds`, `lit`. There is no
    partial credit.
    """

    max_difficulty = 100

    def params(self, difficulty: int) -> Size:
        return Size(size=5 + difficulty // 4, presses=3 + difficulty)

    @resisting(easy=lambda params: params.presses < 6)
    def generate(self, params: Size, rng: Random) -> Board:
        size, lit = params.size, 0
        while not lit:
            cells = rng.sample(range(size * size), params.presses)
            lit = _toggled((divmod(cell, size) for cell in cells), size, size)
        return Board(fold([lit >> cell & 1 for cell in range(size * size)], size))

    def prompt(self, problem: Board) -> str:
        return (
            "On this board, 1 is a light that is on and 0 one that is off. Pressing a cell toggles "
            "it and its neighbours above, below, left and right; the edges do not wrap.\n"
            f"{grid_text(problem.lights)}\n"
            "Turn every light off. List the cells to press as (row, column), counting from 0 at "
            "the top left, separated by commas."
        )

    def verify(self, problem: Board, answer: str) -> Verdict:
        height, width = len(problem.lights), len(problem.lights[0])
        if len(answer) > MAX_CHARS:
            raise OverLimit(f"the answer is longer than {MAX_CHARS:,} characters")
        cells = parse.coordinates(answer)
        if not all(0 <= row < height and 0 <= column < width for row, column in cells):
            return Verdict.invalid("bounds", "a pressed cell is off the board")
        if left := _lit(problem) ^ _toggled(cells, height, width):
            return Verdict.wrong("lit", f"lights still on: {left.bit_count()}")
        return Verdict.correct()

    def solve(self, problem: Board) -> str:
        """Solve by Gaussian elimination over GF(2), then shorten with sets that change nothing."""
        height, width = len(problem.lights), len(problem.lights[0])
        basis: dict[int, tuple[int, int]] = {}

        def reduced(lit: int, pressed: int) -> tuple[int, int]:
            while pivot := basis.get(lit.bit_length()):
                lit, pressed = lit ^ pivot[0], pressed ^ pivot[1]
            return lit, pressed

        idle = [0]
        for cell in range(height * width):
            lit, pressed = reduced(_toggled([divmod(cell, width)], height, width), 1 << cell)
            if lit:
                basis[lit.bit_length()] = lit, pressed
            elif len(idle) < 1024:
                idle += [other ^ pressed for other in idle]
        lit, pressed = reduced(_lit(problem), 0)
        if lit:
            raise DeadEnd("no presses turn this board off")
        best = min((pressed ^ other for other in idle), key=int.bit_count)
        return ", ".join(str(divmod(c, width)) for c in range(height * width) if best >> c & 1)

    def cheap_answers(self, problem: Board) -> Iterator[tuple[str, str]]:
        height, width = len(problem.lights), len(problem.lights[0])
        cells = [divmod(cell, width) for cell in range(height * width)]
        presses = {cell: _toggled([cell], height, width) for cell in cells}
        yield "pressing the lit cells", spaced(c for c in cells if problem.lights[c[0]][c[1]])
        for name, (down, right) in _CHASES.items():
            lit, pressed = _lit(problem), []
            for row, column in sorted(cells, key=lambda cell: cell[0] * down + cell[1] * right):
                if (
                    lit >> row * width + column & 1
                    and (cell := (row + down, column + right)) in presses
                ):
                    lit ^= presses[cell]
                    pressed.append(cell)
            yield f"chasing the lights {name}", spaced(pressed)
        lit, pressed = _lit(problem), []
        while True:
            left, cell = min(((lit ^ press).bit_count(), cell) for cell, press in presses.items())
            if left >= lit.bit_count():
                break
            lit ^= presses[cell]
            pressed.append(cell)
        yield "the press that darkens most", spaced(pressed)


def _lit(problem: Board) -> int:
    cells = (light for row in problem.lights for light in row)
    return sum(light << cell for cell, light in enumerate(cells))


def _toggled(cells: Iterable[tuple[int, int]], height: int, width: int) -> int:
    """Return the lights that these presses change, as a bit set."""
    lit = 0
    for row, column in cells:
        across = (0b111 << column >> 1) & ((1 << width) - 1)
        lit ^= across << row * width
        cell = 1 << (row * width + column)
        lit ^= (cell << width) | (cell >> width)
    return lit & ((1 << height * width) - 1)
