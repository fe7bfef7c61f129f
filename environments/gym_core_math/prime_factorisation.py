import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import gcd, prod
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, OutOfBudget, OverLimit, Params, Unreadable, Verdict, parse

MAX_NUMBER = 10**24  # below 3.3e24, Miller-Rabin with the witnesses here is exact
MAX_PRIME = 10**6
MAX_CHARS = 2000
MAX_STEPS = 1_000_000

_WITNESSES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41)
_RAISED = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")
_TIMES = re.compile(r"\\(?:times|cdot|left|right|[,; ])|[*×·⋅x,()\[\]{}]")
_SIGN = re.compile(r"[*×·⋅x]|\\times|\\cdot")
_THOUSANDS = re.compile(r"(?<=[0-9])(?:,|\{,\}|\\,)(?=[0-9]{3}(?![0-9]))")
_POWER = re.compile(r"([0-9]++)(?:\s*+\^\s*+([0-9]++))?\s*+")


class Size(Params):
    largest: int = Field(ge=2, le=MAX_PRIME, description="No prime factor is above this.")
    factors: int = Field(4, ge=2, le=4, description="How many prime factors, with repeats.")


@dataclass(frozen=True)
class Number:
    number: Annotated[int, Field(ge=2, le=MAX_NUMBER)]


class PrimeFactorisation(Environment[Size, Number]):
    """Write an integer as a product of primes.

    The answer is the primes in any order, repeated or with exponents. The number has four prime
    factors of up to 60 at level 0, and that bound grows by a quarter a level. Failures: `product`,
    `prime`. There is no partial credit.
    """

    max_difficulty = 43

    def params(self, difficulty: int) -> Size:
        return Size(largest=60 * 5**difficulty // 4**difficulty)

    def generate(self, params: Size, rng: Random) -> Number:
        draws = (rng.randint(2, params.largest) for _ in count())
        primes = filter(_is_prime, draws)
        return Number(prod(next(primes) for _ in range(params.factors)))

    def prompt(self, problem: Number) -> str:
        return (
            f"Write {problem.number} as a product of primes. "
            "Put * between the factors; you may use ^ for a power."
        )

    def verify(self, problem: Number, answer: str) -> Verdict:
        powers = _read(answer, str(problem.number))
        if any(base < 2 or exponent < 1 for base, exponent in powers):
            return Verdict.wrong("prime", "a factor is below 2")
        bits = sum((base.bit_length() - 1) * exponent for base, exponent in powers)
        if bits > problem.number.bit_length() or prod(b**e for b, e in powers) != problem.number:
            return Verdict.wrong("product", f"the product is not {problem.number}")
        for base, _ in powers:
            if not _is_prime(base):
                return Verdict.wrong("prime", f"{base} is not prime")
        return Verdict.correct()

    def solve(self, problem: Number) -> str:
        primes: Counter[int] = Counter()
        pending = [problem.number]
        while pending:
            if _is_prime(n := pending.pop()):
                primes[n] += 1
            else:
                pending += [divisor := _divisor(n), n // divisor]
        return " * ".join(f"{p}^{k}" if k > 1 else str(p) for p, k in sorted(primes.items()))

    def cheap_answers(self, problem: Number) -> Iterator[tuple[str, str]]:
        rest, found = problem.number, []
        for prime in _WITNESSES:
            while rest % prime == 0 and rest > prime:
                rest //= prime
                found.append(prime)
        yield "dividing only by primes up to 41", " * ".join(map(str, (*found, rest)))


def _read(answer: str, number: str) -> list[tuple[int, int]]:
    if len(answer) > MAX_CHARS:
        raise OverLimit(f"the answer is longer than {MAX_CHARS:,} characters")
    sides = [side for side in answer.split("=") if _THOUSANDS.sub("", side.strip()) != number]
    if not all(map(_is_product, sides[:-1])):
        raise Unreadable("the answer is not one product of whole numbers")
    text = (sides[-1] if sides else number).replace("**", "^")
    if _SIGN.search(text):  # then no comma stands for a multiplication
        text = _THOUSANDS.sub("", text)
    text = _RAISED.sub(lambda run: f"^{run[0].translate(_LOWERED)} ", text)
    text = _TIMES.sub(" ", text).strip()
    if not text or _POWER.sub("", text):
        raise Unreadable("the answer is not a product of whole numbers")
    return [(parse.integer(b), parse.integer(e or "1")) for b, e in _POWER.findall(text)]


def _is_product(side: str) -> bool:
    """Or a name for it, such as `n`."""
    return not re.search("[A-Za-z]{2}", _TIMES.sub(" ", side))


def _is_prime(n: int) -> bool:
    if any(n % witness == 0 for witness in _WITNESSES):
        return n in _WITNESSES
    if n < 43 * 43:
        return n > 1
    twos = ((n - 1) & (1 - n)).bit_length() - 1
    for witness in _WITNESSES:
        y = pow(witness, (n - 1) >> twos, n)
        if y != 1 and all(pow(y, 1 << k, n) != n - 1 for k in range(twos)):
            return False
    return True


def _divisor(n: int) -> int:
    """A proper divisor of a composite number, by Pollard's rho."""
    if small := next((witness for witness in _WITNESSES if n % witness == 0), None):
        return small
    slow, fast, shift = 2, 2, 1
    for _ in range(MAX_STEPS):
        slow = (slow * slow + shift) % n
        fast = ((fast * fast + shift) ** 2 + shift) % n
        common = gcd(slow - fast, n)
        if common == n:
            slow, fast, shift = 2, 2, shift + 1
        elif common > 1:
            return common
    raise OutOfBudget(f"no divisor of {n} was found in {MAX_STEPS:,} steps")
