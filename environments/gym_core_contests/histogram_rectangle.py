from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.resisting import first_resisting

MAX_BARS = 10_000
MAX_HEIGHT = 10**9

_FEW_BARS = 12
_NARROW = 4


class Size(Params):
    bars: int = Field(ge=3, le=MAX_BARS, description="How many bars.")
    max_height: int = Field(ge=2, le=MAX_HEIGHT, description="The greatest height of a bar.")


@dataclass(frozen=True)
class Histogram:
    heights: Annotated[
        tuple[Annotated[int, Field(ge=0, le=MAX_HEIGHT)], ...],
        Field(min_length=1, max_length=MAX_BARS),
    ]

    @cached_property
    def area(self) -> int:
        best = 0
        rising: list[tuple[int, int]] = []  # the start and height of each rectangle still open
        for end, height in enumerate((*self.heights, 0)):
            start = end
            while rising and rising[-1][1] >= height:
                start, closed = rising.pop()
                best = max(best, closed * (end - start))
            rising.append((start, height))
        return best


class HistogramRectangle(Environment[Size, Histogram]):
    """Find the area of the largest rectangle in a histogram.

    The answer is one integer. Level d has 6 + ⌊5d / 2⌋ + ⌊d² / 16⌋ bars, of heights up to five
    times their number. From level 3, the best rectangle is five bars wide or more. A
    mistake is `wrong` (`value`), with no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        bars = 6 + 5 * difficulty // 2 + difficulty**2 // 16
        return Size(bars=bars, max_height=5 * bars)

    def generate(self, params: Size, rng: Random) -> Histogram:
        if params.bars < _FEW_BARS:
            return Histogram(tuple(rng.choices(range(1, params.max_height + 1), k=params.bars)))
        width = rng.randint(_NARROW + 1, params.bars - 2)
        return first_resisting(self, lambda: self._draw(params, width, rng))

    def _draw(self, params: Size, width: int, rng: Random) -> Histogram:
        """Plant a rectangle that only just wins. Among random bars the best is mostly narrow."""
        top = params.max_height
        heights = rng.choices(range(1, top + 1), k=params.bars)
        start = rng.randint(0, params.bars - width)
        unplanted = Histogram(tuple(heights))
        if (least := unplanted.area // width + 1) > 0.8 * top:  # it would show as a plateau
            return unplanted
        for place in range(start, start + width):
            if heights[place] < least:
                heights[place] = rng.randint(least, min(top, least + least // 4))
        for beside in {start - 1, start + width} - {-1, params.bars}:
            heights[beside] = rng.randint(1, max(1, least * 2 // 3))
        return Histogram(tuple(heights))

    def prompt(self, problem: Histogram) -> str:
        return (
            "A histogram has bars of width 1, side by side, with these heights: "
            f"{' '.join(map(str, problem.heights))}\n"
            "What is the largest area of a rectangle, with horizontal and vertical sides, that "
            "fits inside it? Answer with one integer."
        )

    def verify(self, problem: Histogram, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == problem.area)

    def solve(self, problem: Histogram) -> str:
        return str(problem.area)

    def cheap_answers(self, problem: Histogram) -> Iterator[tuple[str, str]]:
        heights = problem.heights
        yield "the tallest bar", str(max(heights))
        yield "the full width", str(min(heights) * len(heights))
        narrow = max(
            width * min(heights[start : start + width])
            for width in range(1, _NARROW + 1)
            for start in range(len(heights) - width + 1)
        )
        yield f"the best of up to {_NARROW} neighbours", str(narrow)
        yield "growing from the tallest bar", str(_grown(heights))


def _grown(heights: tuple[int, ...]) -> int:
    """Grow a rectangle from the tallest bar by the taller neighbour, and return its best area."""
    padded = (-1, *heights, -1)
    left = right = padded.index(best := max(heights))
    height = best
    for width in range(2, len(heights) + 1):
        if padded[left - 1] >= padded[right + 1]:
            height = min(height, padded[left := left - 1])
        else:
            height = min(height, padded[right := right + 1])
        best = max(best, height * width)
    return best
