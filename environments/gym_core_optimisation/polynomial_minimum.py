from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.notation import polynomial
from gym_core_optimisation.grading import CACHED, credit
from gym_core_optimisation.minimisers import WIDTH, minimisers, value

MAX_DEGREE = 80
MAX_COEFFICIENT = 10**6
TOLERANCE = Fraction(1, 1000) + WIDTH


class Terms(Params):
    degree: int = Field(ge=2, le=MAX_DEGREE, multiple_of=2, description="The degree; it is even.")
    max_coefficient: int = Field(
        20, ge=2, le=MAX_COEFFICIENT, description="The largest size of a coefficient."
    )


@dataclass(frozen=True)
class Polynomial:
    coefficients: Annotated[
        tuple[Annotated[int, Field(ge=-MAX_COEFFICIENT, le=MAX_COEFFICIENT)], ...],
        Field(min_length=3, max_length=MAX_DEGREE + 1),
    ]
    """From the highest power down."""

    def __post_init__(self) -> None:
        if len(self.coefficients) % 2 == 0 or self.coefficients[0] <= 0:
            raise ValueError("a minimum needs an even degree and a positive first coefficient")


class PolynomialMinimum(Environment[Terms, Polynomial]):
    """Find where a polynomial is least.

    The answer is a decimal or a fraction within 0.001 of a global minimiser. Level d has degree
    2(d + 1) and random coefficients, so there may be other local minima. They are isolated in exact
    arithmetic, to 2^−64. The failure is `objective` (suboptimal). It scores 0.5 × g^5, where g is
    the share of the way to the least value from the best of f(−1), f(0) and f(1).
    """

    def params(self, difficulty: int) -> Terms:
        return Terms(degree=2 * (difficulty + 1))

    def generate(self, params: Terms, rng: Random) -> Polynomial:
        top = params.max_coefficient
        lower = rng.choices(range(-top, top + 1), k=params.degree)
        return Polynomial((rng.randint(1, top), *lower))

    def prompt(self, problem: Polynomial) -> str:
        return (
            f"Let f(x) = {polynomial(problem.coefficients)}.\n"
            "Find a real x at which f takes its global minimum. Give x alone, as a decimal or a "
            "fraction, to within 0.001."
        )

    def verify(self, problem: Polynomial, answer: str) -> Verdict:
        x = parse.number(answer)
        points, least, baseline = _optimum(problem)
        if any(abs(x - point) <= TOLERANCE for point in points):
            return Verdict.correct()
        score = 0.0
        if abs(x) <= 2 * MAX_COEFFICIENT:  # beyond that, f(x) > f(0)
            # Rounding bounds the work on an answer with thousands of digits.
            near = x if x.denominator <= 10**12 else round(x, 12)
            score = credit(value(problem.coefficients, near), least, baseline)
        return Verdict("suboptimal", score, ("objective",), "not within 0.001 of a global minimum")

    def solve(self, problem: Polynomial) -> str:
        return f"{float(_optimum(problem)[0][0]):z.3f}"

    def cheap_answers(self, problem: Polynomial) -> Iterator[tuple[str, str]]:
        terms = problem.coefficients
        for name, steps in (("whole number", 1), ("quarter", 4)):
            tried = (Fraction(step, steps) for step in range(-2 * steps, 2 * steps + 1))
            yield f"the best {name} from −2 to 2", str(min(tried, key=partial(value, terms)))
        degree = len(terms) - 1
        yield "heeding only two terms", str(Fraction(-terms[1] * (degree - 1), terms[0] * degree))


@lru_cache(CACHED)
def _optimum(problem: Polynomial) -> tuple[list[Fraction], Fraction, Fraction]:
    """Return the minimisers, the least value, and the least value at −1, 0 and 1."""
    terms = problem.coefficients
    points = minimisers(terms)
    return points, value(terms, points[0]), min(value(terms, Fraction(x)) for x in (-1, 0, 1))
