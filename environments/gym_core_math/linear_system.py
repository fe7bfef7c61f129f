from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm
from operator import mul
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import DeadEnd, Environment, Params, Verdict, parse

MAX_UNKNOWNS = 50

Row = Annotated[
    tuple[Annotated[int, Field(ge=-(10**6), le=10**6)], ...],
    Field(min_length=1, max_length=MAX_UNKNOWNS),
]


class Size(Params):
    unknowns: int = Field(ge=1, le=MAX_UNKNOWNS, description="How many unknowns and equations.")
    coefficient: int = Field(5, ge=1, le=99, description="The largest size of a coefficient.")
    value: int = Field(9, ge=1, le=99, description="The largest size of a planted unknown.")


@dataclass(frozen=True)
class System:
    coefficients: Annotated[tuple[Row, ...], Field(min_length=1, max_length=MAX_UNKNOWNS)]
    totals: Row

    def __post_init__(self) -> None:
        if len(self.totals) != len(self.coefficients):
            raise ValueError("there must be one total for each row of coefficients")
        if len(set(map(len, self.coefficients))) > 1:
            raise ValueError("every row of coefficients must have the same length")


class LinearSystem(Environment[Size, System]):
    """Solve a system of linear equations.

    The answer is the unknowns' values in order, bare or as `x1 = …`; fractions are read exactly,
    and any solution is right. Level d has d + 2 equations and unknowns, with a solution in whole
    numbers. Failures: `length`, `equation`. There is no partial credit.
    """

    max_difficulty = MAX_UNKNOWNS - 2

    def params(self, difficulty: int) -> Size:
        return Size(unknowns=difficulty + 2)

    def generate(self, params: Size, rng: Random) -> System:
        count = params.unknowns
        choices = [n for n in range(-params.coefficient, params.coefficient + 1) if n]
        values = rng.choices(range(-params.value, params.value + 1), k=count)
        rows = tuple(tuple(rng.choices(choices, k=count)) for _ in range(count))
        return System(rows, tuple(sum(map(mul, row, values)) for row in rows))

    def prompt(self, problem: System) -> str:
        lines = []
        for row, total in zip(problem.coefficients, problem.totals, strict=True):
            terms = (
                f"{'-' if a < 0 else '+'} {'' if abs(a) == 1 else f'{abs(a)}*'}x{i}"
                for i, a in enumerate(row, 1)
            )
            left = " ".join(terms)
            lines.append(f"{left[0].strip('+')}{left[2:]} = {total}")
        return (
            "Find a solution of these equations:\n" + "\n".join(lines) + "\n"
            "Give the value of each unknown in order, from x1, separated by commas."
        )

    def verify(self, problem: System, answer: str) -> Verdict:
        values, count = parse.values(answer), len(problem.coefficients[0])
        if len(values) != count:
            return Verdict.invalid("length", f"expected one value for each of {count} unknowns")
        scale = lcm(*(value.denominator for value in values))
        whole = [value.numerator * (scale // value.denominator) for value in values]
        for place, row in enumerate(problem.coefficients):
            if sum(map(mul, row, whole)) != problem.totals[place] * scale:
                return Verdict.wrong("equation", f"equation {place + 1} does not hold")
        return Verdict.correct()

    def solve(self, problem: System) -> str:
        """Gauss-Jordan elimination in whole numbers. A free unknown is zero."""
        rows = [[*row, b] for row, b in zip(problem.coefficients, problem.totals, strict=True)]
        count = len(problem.coefficients[0])
        pivots: dict[int, list[int]] = {}
        for column in range(count):
            if pivot := next((row for row in rows if row[column]), None):
                rows.remove(pivot)
                for row in (*rows, *pivots.values()):
                    p, q = pivot[column], row[column]
                    mixed = [p * a - q * b for a, b in zip(row, pivot, strict=True)]
                    common = gcd(*mixed) or 1
                    row[:] = [a // common for a in mixed]
                pivots[column] = pivot
        if any(row[-1] for row in rows):
            raise DeadEnd("the equations contradict each other")
        values = {column: Fraction(row[-1], row[column]) for column, row in pivots.items()}
        return ", ".join(str(values.get(column, 0)) for column in range(count))

    def cheap_answers(self, problem: System) -> Iterator[tuple[str, str]]:
        rows = zip(problem.coefficients, problem.totals, strict=True)
        alone = (Fraction(b, row[n % len(row)] or 1) for n, (row, b) in enumerate(rows))
        yield "each unknown from one equation", ", ".join(map(str, alone))
