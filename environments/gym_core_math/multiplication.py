from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context
from random import Random

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse

MAX_DIGITS = 1500
_LIMIT = 10**MAX_DIGITS


class Digits(Params):
    digits: int = Field(ge=1, le=MAX_DIGITS, description="Each operand is below 10^digits.")


@dataclass(frozen=True)
class Pair:
    left: int
    right: int

    def __post_init__(self) -> None:
        if max(abs(self.left), abs(self.right)) >= _LIMIT:
            raise ValueError(f"an operand may have at most {MAX_DIGITS} digits")


class Multiplication(Environment[Digits, Pair]):
    """Multiply two integers."""

    def params(self, difficulty: int) -> Digits:
        return Digits(digits=difficulty + 2)

    def generate(self, params: Digits, rng: Random) -> Pair:
        limit = 10**params.digits
        return Pair(rng.randrange(limit), rng.randrange(limit))

    def prompt(self, problem: Pair) -> str:
        return f"What is {problem.left} × {problem.right}?"

    def verify(self, problem: Pair, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == problem.left * problem.right)

    def solve(self, problem: Pair) -> str:
        return str(problem.left * problem.right)

    def cheap_answers(self, problem: Pair) -> Iterator[tuple[str, str]]:
        yield "rounding to 6 digits", f"{Context(6).multiply(problem.left, problem.right):f}"
