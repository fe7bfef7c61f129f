from collections.abc import Iterator
from dataclasses import dataclass
from operator import eq
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Settings, Verdict, parse
from gym_core_families.numbered import spaced

MAX_COUNT = 150_000
MAX_VALUE = 10**9


class Ladder(Settings):
    start: int = Field(3, ge=2, le=MAX_COUNT, description="How many numbers level 0 has.")


class Size(Params):
    count: int = Field(ge=1, le=MAX_COUNT, description="How many numbers.")
    max_value: int | None = Field(
        None, ge=1, le=MAX_VALUE, description="The largest value; by default 5 × count."
    )


@dataclass(frozen=True)
class Numbers:
    numbers: Annotated[tuple[int, ...], Field(min_length=1, max_length=MAX_COUNT)]


class Sorting(Environment[Size, Numbers]):
    """Sort a list of integers. A wrong answer scores (share of positions right)^10."""

    Settings = Ladder
    settings: Ladder

    def params(self, difficulty: int) -> Size:
        count = self.settings.start
        for _ in range(difficulty):
            count += count // 10 + 1
        return Size(count=count)

    def generate(self, params: Size, rng: Random) -> Numbers:
        values = range((params.max_value or 5 * params.count) + 1)
        return Numbers(tuple(rng.choices(values, k=params.count)))

    def prompt(self, problem: Numbers) -> str:
        return f"Sort in ascending order: {' '.join(map(str, problem.numbers))}"

    def verify(self, problem: Numbers, answer: str) -> Verdict:
        given, wanted = parse.integers(answer), sorted(problem.numbers)
        if given == wanted:
            return Verdict.correct()
        if len(given) != len(wanted):
            return Verdict.invalid("length", f"expected {len(wanted)} numbers, got {len(given)}")
        right = sum(map(eq, given, wanted))
        failure = "order" if sorted(given) == wanted else "numbers"
        message = f"{right} of {len(wanted)} positions are right"
        return Verdict.wrong(failure, message, (right / len(wanted)) ** 10)

    def solve(self, problem: Numbers) -> str:
        return spaced(sorted(problem.numbers))

    def cheap_answers(self, problem: Numbers) -> Iterator[tuple[str, str]]:
        yield "copying", spaced(problem.numbers)
        yield "sorting as text", " ".join(sorted(map(str, problem.numbers)))
