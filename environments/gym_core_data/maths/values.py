"""The value of a tree at a point, in as many digits as its largest and smallest parts need."""

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import reduce
from random import Random
from typing import Any

import mpmath

from gym_core import OverLimit
from gym_core.parse import Node

MAX_BITS = 40_000
"""Of any value on the way: 12,000 digits, before the point or after it."""
_MAX_SLOW_BITS = 2_000  # the same, where there are functions such as log or sin
_MAX_TERMS = 500
_WORK = 100_000  # nodes, each weighed by its precision, for one answer
_CONSTANTS = ("pi", "e", "i")
_WHOLE = {"floor", "ceil", "binom", "factorial", "fac2", "mod", "gcd", "lcm"}
_CIRCULAR = {"sin", "cos", "tan", "csc", "sec", "cot"}

Point = Mapping[str, Fraction]


class Undefined(Exception):
    """The tree is no number or matrix at this point."""


class _NeedsMore(Exception):
    pass


def number(value: int) -> Node:
    return Node("number", (), value)


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.parts


def variables(node: Node) -> set[str]:
    names = {each.note for each in walk(node) if each.kind == "name"}
    bound = {each.note for each in walk(node) if each.kind in ("sum", "prod")}
    return names - bound - set(_CONSTANTS)


def points(*nodes: Node) -> list[Point]:
    """Where formulas are compared: at whole numbers if they count, and else on both sides of 0."""
    names = sorted(set[str]().union(*map(variables, nodes)))
    if not names:
        return [{}]
    rng = Random(0)
    if any(_counts(each) for node in nodes for each in walk(node)):
        # The first variable runs through every remainder up to 12, and is the largest or the least.
        return [
            {name: Fraction(rng.randint(2, 20) if name != names[0] else n) for name in names}
            for n in (*range(3, 16), 41, 64)
        ]
    spans = [(0, 1), (0, 1), (1, 4), (1, 4), (4, 30), (-1, 0), (-4, 4), (-30, -1)]
    return [
        {n: Fraction(rng.uniform(*span)).limit_denominator(999) for n in names} for span in spans
    ]


def _counts(node: Node) -> bool:
    alternates = node.kind == "^" and node.parts[0].kind == "number" and node.parts[0].note < 0
    whole = node.kind == "function" and node.note in _WHOLE
    return alternates or whole or node.kind in ("sum", "prod")


class Calculator:
    """One for each answer, since it bounds the work on all of that answer's parts."""

    def __init__(self) -> None:
        self.mp, self._work = _MP, 0.0
        self.reach = 64
        """No value so far has been further from 1 than this many bits."""
        self.left_the_reals = False

    @property
    def noise(self) -> Any:
        """Far below the gap between two fractions of this reach, and far above rounding."""
        return self.mp.ldexp(1, -2 * self.reach - 64)

    def settled(self, work: Callable[[], bool]) -> bool:
        """Do it again with more digits, for as long as a value outgrows them."""
        while True:
            try:
                with self.mp.workprec(4 * self.reach + 192):
                    return work()
            except _NeedsMore:
                continue

    def spend(self, work: float = 1) -> None:
        self._work += work
        if self._work > _WORK:
            raise OverLimit("the answer takes too much work to compare")

    def value(self, node: Node, at: Point) -> Any:
        self.spend(1 + (self.reach / 1000) ** 1.6)
        try:
            value = self._value(node, at)
        except (ArithmeticError, ValueError, TypeError, NotImplementedError):
            raise Undefined from None
        for each in value if isinstance(value, self.mp.matrix) else [value]:
            if self.mp.isnan(each):
                raise Undefined
            if self.mp.isfinite(each) and abs(each) > self.noise:
                self._reaches(abs(self.mp.mag(each)))
        return value

    def _reaches(self, bits: float) -> None:
        if bits > MAX_BITS:
            raise OverLimit(f"a value has more than {MAX_BITS * 3 // 10:,} digits")
        if bits > self.reach:
            self.reach = min(MAX_BITS, int(bits * 1.5))
            raise _NeedsMore

    def _value(self, node: Node, at: Point) -> Any:
        mp, (kind, parts, note, _) = self.mp, node
        if kind in ("number", "mixed") or (kind == "name" and note in at):
            exact = at[note] if kind == "name" else note
            self._reaches(max(exact.numerator.bit_length(), exact.denominator.bit_length()))
            return mp.mpf(exact.numerator) / exact.denominator
        if kind == "name" and note in _CONSTANTS:
            return mp.j if note == "i" else +getattr(mp, note)
        if kind in ("sum", "prod"):
            low, high = (self._integer(self.value(end, at)) for end in parts[:2])
            if high - low > _MAX_TERMS:
                raise OverLimit(f"a sum or a product has more than {_MAX_TERMS} terms")
            terms = tuple(range(low, high + 1))
            values = [self.value(parts[2], {**at, note: Fraction(n)}) for n in terms]
            return mp.fsum(values) if kind == "sum" else self._product(values or [mp.one])
        if kind == "function" and note in _CIRCULAR and parts[0].kind == "degree":
            return self._function(note, [self.value(parts[0], at) * mp.pi / 180])
        values = [self.value(part, at) for part in parts]
        match kind:
            case "+" if len({isinstance(each, mp.matrix) for each in values}) == 1:
                return reduce(lambda total, each: total + each, values)
            case "*" | "scaled":
                return self._product(values)
            case "-":
                return -values[0]
            case "%":
                return values[0] / 100
            case "unit" | "degree" | "base":
                return values[0]
            case "infinity":
                return mp.inf
            case "matrix":
                return mp.matrix([values[n : n + note] for n in range(0, len(values), note)])
        if any(isinstance(each, mp.matrix) or not mp.isfinite(each) for each in values):
            raise Undefined
        match kind:
            case "inverse" if abs(values[0]) > self.noise:
                return 1 / values[0]
            case "^":
                return self._power(*values)
            case "function":
                return self._function(note, values)
            case "unknown":  # any function will do, if it is the same for the same arguments
                name = f"{note}{[mp.nstr(mp.chop(each, self.noise), 15) for each in values]}"
                return mp.mpf(Random(name).uniform(1, 2))
        raise Undefined

    def _product(self, values: list[Any]) -> Any:
        """Small factors must not multiply to what would pass for rounding."""
        sizes = [self.mp.mag(v) for v in values if self._is_sizeable(v)]
        self._reaches(abs(sum(sizes)))
        self.spend(sum(each.rows**2 * each.cols for each in values if hasattr(each, "rows")))
        return reduce(lambda total, each: total * each, values)

    def _is_sizeable(self, value: Any) -> bool:
        scalar = not isinstance(value, self.mp.matrix)
        return scalar and self.mp.isfinite(value) and abs(value) > self.noise

    def _power(self, base: Any, exponent: Any) -> Any:
        mp = self.mp
        if not self._is_sizeable(base):
            if mp.re(exponent) <= 0:
                raise Undefined
            return mp.zero
        with mp.workprec(53):
            self._reaches(abs(exponent * mp.log(base, 2)) if abs(base) != 1 else 0)
        if abs(exponent - mp.nint(exponent)) <= self.noise and not mp.im(exponent):
            self.spend(max(0, mp.mag(exponent)) * (1 + (self.reach / 1000) ** 1.6))
            return base ** int(mp.nint(exponent))
        self._slowly()
        if not mp.im(base) and base < 0:
            for odd in (3, 5, 7, 9):  # a cube root of -8 is -2
                if abs(exponent * odd - mp.nint(exponent * odd)) <= self.noise:
                    return (-1) ** int(mp.nint(exponent * odd)) * (-base) ** exponent
            self.left_the_reals = True
        return base**exponent

    def _function(self, name: str, values: list[Any]) -> Any:
        mp, first = self.mp, values[0]
        if name == "root":
            return self._power(first, 1 / values[1])
        if name == "exp":
            return self._power(+mp.e, *values)
        if name in ("abs", "min", "max"):
            return abs(*values) if name == "abs" else (min if name == "min" else max)(values)
        if name == "sign":
            return mp.sign(mp.chop(first, self.noise))
        if name in ("floor", "ceil"):
            return mp.floor(first + self.noise) if name == "floor" else mp.ceil(first - self.noise)
        if name in _WHOLE:
            return mp.mpf(self._counted(name, *map(self._integer, values)))
        self._slowly()
        if name.endswith("h") or mp.im(first):
            self._reaches(2 * abs(first))
        if name in ("log", "lg") and not self._is_sizeable(first):
            raise Undefined
        value = mp.log10(*values) if name == "lg" else getattr(mp, name)(*values)
        self.left_the_reals |= bool(mp.im(value))
        return value

    def _counted(self, name: str, first: int, *others: int) -> int:
        if name in ("factorial", "fac2"):
            self._reaches(first * max(first.bit_length() - 2, 0))
            return math.factorial(first) if name == "factorial" else math.prod(range(first, 0, -2))
        if name == "binom":
            self._reaches(min(first, min(others[0], first - others[0]) * first.bit_length()))
            return math.comb(first, *others)
        if name == "mod":
            return first % others[0]
        return math.gcd(first, *others) if name == "gcd" else math.lcm(first, *others)

    def _integer(self, value: Any) -> int:
        if abs(value - (whole := int(self.mp.nint(value)))) > self.noise:
            raise Undefined
        return whole

    def _slowly(self) -> None:
        if self.reach > _MAX_SLOW_BITS:
            raise OverLimit("the answer has a function of a value of over 400 digits")
        self.spend(4 + (self.reach / 100) ** 2)


_MP = mpmath.mp.clone()
