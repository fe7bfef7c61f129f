from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import lcm
from operator import mul
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.notation import weighted_sum
from gym_core_families.numbered import spaced
from gym_core_optimisation.grading import CACHED, graded
from gym_core_optimisation.simplex import maximise

MAX_VARIABLES = 40
MAX_CONSTRAINTS = 60
MAX_DIGITS = 250  # by Hadamard's bound, more than any vertex needs

Row = Annotated[
    tuple[Annotated[int, Field(ge=-(10**5), le=10**5)], ...],
    Field(min_length=1, max_length=MAX_CONSTRAINTS),
]
_TOO_LONG = 10**MAX_DIGITS


class Shape(Params):
    variables: int = Field(ge=2, le=MAX_VARIABLES, description="How many variables.")
    spare: int = Field(
        ge=0,
        le=MAX_CONSTRAINTS - MAX_VARIABLES,
        description="How many more constraints than variables.",
    )


@dataclass(frozen=True)
class Programme:
    objective: Row
    matrix: Annotated[tuple[Row, ...], Field(min_length=1, max_length=MAX_CONSTRAINTS)]
    limits: Row

    def __post_init__(self) -> None:
        if len(self.objective) > MAX_VARIABLES:
            raise ValueError(f"there may be at most {MAX_VARIABLES} variables")
        if any(len(row) != len(self.objective) for row in self.matrix):
            raise ValueError("each row of the matrix must be as long as the objective")
        if len(self.limits) != len(self.matrix) or min(self.limits) < 0:
            raise ValueError("each row of the matrix needs a limit of 0 or more")
        _optimum(self)  # refuses a programme that has none


class LinearProgramming(Environment[Shape, Programme]):
    """Maximise a linear function under linear constraints.

    The answer lists the variables' values, as whole numbers, decimals or fractions, and is checked
    exactly. Level d has d + 2 variables and d + 3 + ⌊d/3⌋ constraints, with an optimum planted at
    whole numbers. The failures are `length` and `limit` (invalid: a number of over 250 digits),
    `negative` and `constraint` (wrong) and `objective` (suboptimal). The last scores 0.5 × g^5,
    where g is the share of the way to the optimum from the best point that raises one variable
    alone, or all equally.
    """

    def params(self, difficulty: int) -> Shape:
        return Shape(variables=difficulty + 2, spare=1 + difficulty // 3)

    def generate(self, params: Shape, rng: Random) -> Programme:
        """Only rows that are tight at the point have prices, and only variables that are 0 there
        gain less than they cost. By complementary slackness, the point is optimal."""
        count, height = params.variables, params.variables + params.spare
        used = count - count // 4

        def scattered(size: int, top: int) -> list[int]:
            return rng.sample(rng.choices(range(1, top + 1), k=used) + [0] * (size - used), size)

        point, prices = scattered(count, 9), scattered(height, 3)
        matrix = tuple(tuple(rng.choices(range(1, 10), k=count)) for _ in range(height))
        limits = [
            _dot(row, point) + (0 if price else rng.randint(1, 9))
            for row, price in zip(matrix, prices, strict=True)
        ]
        objective = [
            _dot(column, prices) - (0 if value else rng.randint(1, 5))
            for column, value in zip(zip(*matrix, strict=True), point, strict=True)
        ]
        return Programme(tuple(objective), matrix, tuple(limits))

    def prompt(self, problem: Programme) -> str:
        def written(row: Sequence[int]) -> str:
            return weighted_sum((factor, f"x{name}") for name, factor in enumerate(row, 1))

        rows = zip(problem.matrix, problem.limits, strict=True)
        constraints = "\n".join(f"{written(row)} <= {limit}" for row, limit in rows)
        return (
            f"The variables x1 to x{len(problem.objective)} are real numbers, each at least 0. "
            f"Maximise {written(problem.objective)}, subject to:\n{constraints}\n"
            "Give the exact value of each variable, in order from x1, separated by spaces. "
            "Write any fraction as a/b."
        )

    def verify(self, problem: Programme, answer: str) -> Verdict:
        point, count = parse.values(answer), len(problem.objective)
        if len(point) != count:
            return Verdict.invalid("length", f"expected {count} values, got {len(point)}")
        if any(max(abs(value.numerator), value.denominator) >= _TOO_LONG for value in point):
            return Verdict.invalid("limit", f"a value has over {MAX_DIGITS} digits")
        scale = lcm(*(value.denominator for value in point))
        scaled = [value.numerator * (scale // value.denominator) for value in point]
        if min(scaled) < 0:
            return Verdict.wrong("negative", "a variable is below 0")
        for index, row in enumerate(problem.matrix):
            if _dot(row, scaled) > problem.limits[index] * scale:
                return Verdict.wrong("constraint", f"constraint {index + 1} is broken")
        value = Fraction(_dot(problem.objective, scaled), scale)
        return graded(value, _optimum(problem)[0], _baseline(problem))

    def solve(self, problem: Programme) -> str:
        return spaced(_optimum(problem)[1])

    def cheap_answers(self, problem: Programme) -> Iterator[tuple[str, str]]:
        columns = list(zip(*problem.matrix, strict=True))
        gains = [
            Fraction(gain, sum(map(abs, column)) or 1)
            for gain, column in zip(problem.objective, columns, strict=True)
        ]
        point, room = [Fraction()] * len(gains), list(map(Fraction, problem.limits))
        for name in sorted(range(len(gains)), key=gains.__getitem__, reverse=True):
            pairs = list(zip(columns[name], room, strict=True))
            point[name] = min((b / a for a, b in pairs if a > 0), default=Fraction())
            room = [b - a * point[name] for a, b in pairs]
        yield "raising the most gainful variable first", spaced(point)


def _dot(left: Iterable[int], right: Iterable[int]) -> int:
    return sum(map(mul, left, right))


@lru_cache(CACHED)
def _optimum(problem: Programme) -> tuple[Fraction, list[Fraction]]:
    point = maximise(problem.objective, problem.matrix, problem.limits)
    return sum(map(mul, point, problem.objective), Fraction()), point


@lru_cache(CACHED)
def _baseline(problem: Programme) -> Fraction:
    rows = [(*row, sum(row)) for row in (problem.objective, *problem.matrix)]
    reached = [
        gain * min(Fraction(b, a) for a, b in zip(column, problem.limits, strict=True) if a > 0)
        for gain, *column in zip(*rows, strict=True)
        if gain > 0
    ]
    return max(reached, default=Fraction())
