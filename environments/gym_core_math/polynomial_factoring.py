from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest
from math import gcd, isqrt, prod
from random import Random
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from gym_core import Environment, OverLimit, Params, Verdict, parse
from gym_core_families.notation import polynomial

MAX_DEGREE = 40
MAX_COEFFICIENT = 1000
MAX_BITS = 512

Coefficients = Annotated[
    tuple[Annotated[int, Field(ge=-MAX_COEFFICIENT, le=MAX_COEFFICIENT)], ...],
    Field(min_length=2, max_length=3),
]


class Size(Params):
    degree: int = Field(ge=2, le=MAX_DEGREE, description="The polynomial's degree.")
    constant: int = Field(15, ge=2, le=MAX_COEFFICIENT, description="The bound on b in a*x + b.")
    leading: int = Field(4, ge=1, le=20, description="The bound on a in a*x + b.")
    quadratics: float = Field(
        0.2, ge=0, le=1, description="The chance that a factor is an irreducible quadratic."
    )


@dataclass(frozen=True)
class Product:
    factors: Annotated[tuple[Coefficients, ...], Field(min_length=1, max_length=MAX_DEGREE)]
    """Linear or irreducible quadratic, highest power first. The prompt shows their product."""

    def __post_init__(self) -> None:
        if not all(factor[0] and _irreducible(factor) for factor in self.factors):
            raise ValueError("each factor must be linear, or a quadratic with no rational root")
        if sum(len(factor) - 1 for factor in self.factors) > MAX_DEGREE:
            raise ValueError(f"the degree may be at most {MAX_DEGREE}")


class PolynomialFactoring(Environment[Size, Product]):
    """Factor a polynomial completely over the rationals.

    The answer is a product, plain or LaTeX; constants may sit anywhere in it. Level d has degree
    d + 2, from linear factors and some irreducible quadratics. Failures: `polynomial` (it is not
    one), `unfactored`, `product`. There is no partial credit.
    """

    max_difficulty = MAX_DEGREE - 2

    def params(self, difficulty: int) -> Size:
        return Size(degree=difficulty + 2)

    def generate(self, params: Size, rng: Random) -> Product:
        factors, left = [], params.degree
        while left:
            quadratic = left >= 2 and params.degree > 2 and rng.random() < params.quadratics
            while True:
                rest = rng.choices(range(-params.constant, params.constant + 1), k=1 + quadratic)
                factor = (rng.randint(1, params.leading), *rest)
                if gcd(*factor) == 1 and _irreducible(factor):
                    break
            factors.append(factor)
            left -= len(rest)
        return Product(tuple(sorted(factors)))

    def prompt(self, problem: Product) -> str:
        return (
            f"Factor completely over the rationals: {polynomial(_expand(problem.factors))}\n"
            "Give the product of the factors."
        )

    def verify(self, problem: Product, answer: str) -> Verdict:
        try:
            scale, factors = parse.formula(answer).fold(_leaf, _apply)
        except _Refused as refusal:
            return refusal.verdict
        if not all(map(_irreducible, factors)):
            return Verdict.wrong("unfactored", "a quadratic factor has rational roots")
        wanted = Counter(_monic(factor) for factor in problem.factors)
        if factors != wanted or scale != prod(factor[0] for factor in problem.factors):
            return Verdict.wrong("product", "the product is not the given polynomial")
        return Verdict.correct()

    def solve(self, problem: Product) -> str:
        counts = Counter(problem.factors).items()
        return "*".join(f"({polynomial(f)})" + (f"^{n}" if n > 1 else "") for f, n in counts)

    def cheap_answers(self, problem: Product) -> Iterator[tuple[str, str]]:
        yield "copying", polynomial(_expand(problem.factors))
        small = [factor for factor in problem.factors if factor[0] == 1 and len(factor) == 2]
        rest = [factor for factor in problem.factors if factor not in small]
        parts = (*small, _expand([[1], *rest]))
        yield "taking out only whole roots", "*".join(f"({polynomial(part)})" for part in parts)


class _Factored(NamedTuple):
    scale: Fraction
    factors: Counter[tuple[Fraction, ...]]
    """Monic, of degree one or two."""

    @property
    def degree(self) -> int:
        return sum((len(factor) - 1) * n for factor, n in self.factors.items())


class _Refused(Exception):
    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


_NO_POLYNOMIAL = Verdict.invalid("polynomial", "not a product of rational polynomials")


def _leaf(leaf: Fraction | str) -> _Factored:
    if leaf == "x":
        return _Factored(Fraction(1), Counter([(Fraction(1), Fraction(0))]))
    if isinstance(leaf, str):
        raise _Refused(_NO_POLYNOMIAL)
    return _bounded(leaf, Counter())


def _apply(name: str, a: _Factored, b: _Factored | None = None) -> _Factored:
    """Apply an operator, keeping factors apart. No right answer has a sum above degree two."""
    if name == "neg":
        return _Factored(-a.scale, a.factors)
    if b is None or (name in "/^" and b.factors):
        raise _Refused(_NO_POLYNOMIAL)
    if name == "*":
        return _bounded(a.scale * b.scale, a.factors + b.factors)
    if name == "/" and b.scale:
        return _bounded(a.scale / b.scale, a.factors)
    if name == "^" and b.scale.denominator == 1 and 0 <= b.scale <= MAX_DEGREE:
        n = b.scale.numerator
        return _bounded(a.scale**n, +Counter({f: k * n for f, k in a.factors.items()}))
    if name in "/^":
        raise _Refused(_NO_POLYNOMIAL)
    if max(a.degree, b.degree) > 2:
        raise _Refused(Verdict.wrong("unfactored", "a sum has a degree above two"))
    left = _expand([[a.scale], *a.factors.elements()])
    right = _expand([[b.scale if name == "+" else -b.scale], *b.factors.elements()])
    total = [p + q for p, q in zip_longest(left[::-1], right[::-1], fillvalue=Fraction(0))][::-1]
    while len(total) > 1 and not total[0]:
        del total[0]
    _bounded(max(total, key=_bits), Counter())
    return _Factored(total[0], Counter([_monic(total)] if len(total) > 1 else []))


def _bounded(scale: Fraction, factors: Counter[tuple[Fraction, ...]]) -> _Factored:
    if _bits(scale) > MAX_BITS:
        raise OverLimit(f"a coefficient has more than {MAX_BITS} bits")
    if factors.total() > MAX_DEGREE:
        raise OverLimit(f"there are more than {MAX_DEGREE} factors")
    return _Factored(scale, factors)


def _bits(value: Fraction) -> int:
    return max(abs(value.numerator), value.denominator).bit_length()


def _monic(factor: Sequence[Any]) -> tuple[Fraction, ...]:
    return tuple(Fraction(coefficient, factor[0]) for coefficient in factor)


def _irreducible(factor: Sequence[Any]) -> bool:
    if len(factor) == 2:
        return True
    a, b, c = factor
    discriminant = b * b - 4 * a * c
    square: int = discriminant.numerator * discriminant.denominator
    return square < 0 or isqrt(square) ** 2 != square


def _expand(factors: Iterable[Sequence[Any]]) -> list[Any]:
    total, *others = map(list, factors)
    for factor in others:
        before, total = total, [0] * (len(total) + len(factor) - 1)
        for i, p in enumerate(before):
            for j, q in enumerate(factor):
                total[i + j] += p * q
    return total
