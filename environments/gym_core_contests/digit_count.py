from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.resisting import resisting

MAX_DIGITS = 300
MAX_MODULUS = 100


class Size(Params):
    digits: int = Field(ge=2, le=MAX_DIGITS, description="How many digits the upper end has.")
    max_modulus: int = Field(
        ge=2, le=MAX_MODULUS, description="The largest divisor that the digit sum is given."
    )


@dataclass(frozen=True)
class Range:
    low: Annotated[int, Field(ge=0)]
    high: int
    banned: Annotated[int, Field(ge=1, le=9)]
    modulus: Annotated[int, Field(ge=2, le=MAX_MODULUS)]

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise ValueError("low should not exceed high")
        if self.high >= 10**MAX_DIGITS:
            raise ValueError(f"high should have at most {MAX_DIGITS} digits")

    @cached_property
    def count(self) -> int:
        return self._below(self.high + 1) - self._below(self.low)

    def _below(self, limit: int) -> int:
        # Zero is never banned and adds nothing to the sum, so short numbers may be padded.
        allowed = [digit for digit in range(10) if digit != self.banned]
        modulus = self.modulus
        smaller = [0] * modulus  # prefixes already below the limit's, by their digit sum
        own_sum, own_allowed = 0, True
        for own in map(int, str(limit)):
            smaller = [
                sum([smaller[(total - digit) % modulus] for digit in allowed])
                for total in range(modulus)
            ]
            for digit in allowed:
                smaller[(own_sum + digit) % modulus] += own_allowed and digit < own
            own_sum += own
            own_allowed &= own != self.banned
        return smaller[0]


class DigitCount(Environment[Size, Range]):
    """Count the integers in a range whose digits obey two rules.

    One digit is banned, and the digit sum must be a multiple of a given number. The answer is one
    integer. At level d the upper end has d + 3 digits, and the divisor is at most 7 + ⌊d / 4⌋.
    A mistake is `wrong` (`value`), with no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        return Size(digits=difficulty + 3, max_modulus=7 + difficulty // 4)

    @resisting(easy=lambda params: params.digits < 6)
    def generate(self, params: Size, rng: Random) -> Range:
        banned = rng.randint(1, 9)
        # A banned digit in either end would make all the digits after it irrelevant.
        allowed = [str(digit) for digit in range(10) if digit != banned]
        low, high = (
            int(first + "".join(rng.choices(allowed, k=params.digits - 1)))
            for first in sorted(rng.sample(allowed, 2))
        )
        return Range(low, high, banned, rng.randint(2, params.max_modulus))

    def prompt(self, problem: Range) -> str:
        return (
            f"How many integers from {problem.low} to {problem.high}, both included, do not "
            f"contain the decimal digit {problem.banned} and have a digit sum that is divisible "
            f"by {problem.modulus}? Answer with one integer."
        )

    def verify(self, problem: Range, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == problem.count)

    def solve(self, problem: Range) -> str:
        return str(problem.count)

    def cheap_answers(self, problem: Range) -> Iterator[tuple[str, str]]:
        def without_the_digit(limit: int) -> int:
            count = 0
            for digit in map(int, str(limit)):
                count = 9 * count + digit - (digit > problem.banned)
            return count

        share = (
            without_the_digit(problem.high) - without_the_digit(problem.low)
        ) // problem.modulus
        yield "an even share of those without the digit", str(share)
        yield "that share, rounded up", str(share + 1)
