from collections.abc import Iterator
from dataclasses import dataclass
from math import gcd, lcm
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import DeadEnd, Environment, Params, Verdict, parse
from gym_core_families.resisting import resisting

MAX_COUNT = 100
MAX_MODULUS = 10**9
_ALL_NEEDED_FROM = 7


class Size(Params):
    count: int = Field(ge=2, le=MAX_COUNT, description="How many congruences.")
    spread: int = Field(
        12, ge=2, le=10**6, description="The moduli are distinct, from 3 to spread × count + 2."
    )


@dataclass(frozen=True)
class Congruences:
    moduli: Annotated[
        tuple[Annotated[int, Field(ge=2, le=MAX_MODULUS)], ...],
        Field(min_length=1, max_length=MAX_COUNT),
    ]
    remainders: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.remainders) != len(self.moduli):
            raise ValueError("there must be one remainder for each modulus")
        if not all(0 <= r < m for r, m in zip(self.remainders, self.moduli, strict=True)):
            raise ValueError("each remainder must be from 0 to one less than its modulus")


class ChineseRemainder(Environment[Size, Congruences]):
    """Find the least integer that leaves the given remainders.

    The answer is one integer. Level d has d + 2 congruences, whose moduli grow with their number
    and may share factors. From level 5, none follows from the others. A solution that is not the
    least is `suboptimal`, with the failure `least`. Other failures: `negative`, `remainder`. There
    is no partial credit.
    """

    max_difficulty = MAX_COUNT - 2

    def params(self, difficulty: int) -> Size:
        return Size(count=difficulty + 2)

    @resisting(easy=lambda params: params.count < _ALL_NEEDED_FROM)
    def generate(self, params: Size, rng: Random) -> Congruences:
        while True:
            options = range(3, params.spread * params.count + 3)
            if params.count < _ALL_NEEDED_FROM:
                moduli = rng.sample(options, params.count)
            else:
                moduli = _all_needed(
                    rng.sample(options, min(len(options), 20 * params.count)), params.count
                )
            if (period := lcm(*moduli)) > max(moduli):  # or a remainder would be the answer
                x = rng.randrange(max(moduli), period)
                return Congruences(tuple(moduli), tuple(x % modulus for modulus in moduli))

    def prompt(self, problem: Congruences) -> str:
        pairs = zip(problem.moduli, problem.remainders, strict=True)
        lines = "\n".join(f"x mod {modulus} = {remainder}" for modulus, remainder in pairs)
        return f"Find the least integer x ≥ 0 such that:\n{lines}\nGive x alone."

    def verify(self, problem: Congruences, answer: str) -> Verdict:
        x = parse.integer(answer)
        if x < 0:
            return Verdict.invalid("negative", "x must not be negative")
        for modulus, remainder in zip(problem.moduli, problem.remainders, strict=True):
            if x % modulus != remainder:
                message = f"x mod {modulus} is {x % modulus}, not {remainder}"
                return Verdict.wrong("remainder", message)
        if x >= lcm(*problem.moduli):
            return Verdict("suboptimal", 0.0, ("least",), "a smaller x has these remainders")
        return Verdict.correct()

    def solve(self, problem: Congruences) -> str:
        x, period = 0, 1
        for modulus, remainder in zip(problem.moduli, problem.remainders, strict=True):
            common = gcd(period, modulus)
            gap, clash = divmod(remainder - x, common)
            if clash:
                raise DeadEnd(f"the congruence mod {modulus} contradicts those before it")
            cycle = modulus // common
            x += period * (gap * pow(period // common, -1, cycle) % cycle)
            period *= cycle
        return str(x)

    def cheap_answers(self, problem: Congruences) -> Iterator[tuple[str, str]]:
        yield "the largest remainder", str(max(problem.remainders))
        moduli, remainders = problem.moduli[:2], problem.remainders[:2]
        yield "heeding only two congruences", self.solve(Congruences(moduli, remainders))
        if smallest_first := sorted(zip(problem.moduli, problem.remainders, strict=True))[1:]:
            others = Congruences(*zip(*smallest_first, strict=True))
            yield "leaving out the smallest modulus", self.solve(others)


def _all_needed(options: list[int], count: int) -> list[int]:
    """Take the first moduli of which none divides the others' lcm, and then any others."""
    taken: list[int] = []
    without: list[int] = []  # for each one taken, the lcm of the others
    period = 1
    for new in options:
        if period % new and all(
            lcm(rest, new) % old for old, rest in zip(taken, without, strict=True)
        ):
            without = [*(lcm(rest, new) for rest in without), period]
            period = lcm(period, new)
            if len(taken := [*taken, new]) == count:
                break
    return [*dict.fromkeys([*taken, *options])][:count]
