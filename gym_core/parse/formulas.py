"""Formulas in named variables: the grammar's tree, reduced to a few operations."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.grammar import MAX_CHARS, Node, tree
from gym_core.parse.notation import CIRCULAR, MAX_EXPONENT
from gym_core.parse.numbers import sides

MAX_DIGITS = 1000

_TOO_LARGE = 10**MAX_DIGITS
_FUNCTIONS = {*CIRCULAR, *(f"a{name}" for name in CIRCULAR), "exp", "log", "abs", "sign"}
_RECIPROCALS = {"csc": "sin", "sec": "cos", "cot": "tan"}
_RECIPROCALS |= {f"{name}h": f"{base}h" for name, base in _RECIPROCALS.items()}
_EXACT: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}
T = TypeVar("T")
Step = tuple[Fraction | str, int]

_FLOAT: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "neg": operator.neg,
    "abs": abs,
    "sign": lambda value: math.copysign(value != 0, value),
}


@dataclass(frozen=True)
class Formula:
    """What `parse.formula` reads."""

    steps: tuple[Step, ...]
    """The nodes in postfix order, each with its count of operands."""

    def fold(self, leaf: Callable[[Fraction | str], T], apply: Callable[..., T]) -> T:
        """Build something from the leaves up.

        `leaf` gets a `Fraction`, a variable's name, `pi` or `e`. `apply(name, *operands)` gets
        one of `+ - * / ^` with two operands, or with one `neg`, `abs`, `sign`, `exp`, `log`,
        `sin`, `cos`, `tan`, their hyperbolic forms (`sinh`) and the inverses of those (`asin`).
        """
        stack: list[T] = []
        for node, operands in self.steps:
            if operands == 0:
                stack.append(leaf(node))
            elif operands == 1:
                stack[-1] = apply(node, stack[-1])
            else:
                right = stack.pop()
                stack[-1] = apply(node, stack[-1], right)
        return stack[0]

    def at(self, **variables: float) -> float:
        """The value in floating point; NaN where it is undefined, not real or too large."""
        names = {"pi": math.pi, "e": math.e, **variables}
        try:
            value = self.fold(
                lambda leaf: float(names[leaf] if isinstance(leaf, str) else leaf),
                lambda name, *operands: (_FLOAT.get(name) or getattr(math, name))(*operands),
            )
        except (ArithmeticError, ValueError):
            return math.nan
        return value if math.isfinite(value) else math.nan


def formula(text: str, variables: Iterable[str] = ("x",)) -> Formula:
    """A formula in these variables, in plain or LaTeX notation; of `a = b`, the last side."""
    if len(text) > MAX_CHARS:
        raise OverLimit(f"the formula is longer than {MAX_CHARS:,} characters")
    steps = _Steps()
    steps.add(tree(sides(text)[-1] if "=" in text else text, variables))
    read = Formula(tuple(steps.steps))
    if sum(node == "^" for node, operands in read.steps if operands) > 1:
        read.fold(lambda leaf: (1, leaf), _nested_exponents)
    return read


def _nested_exponents(name: str, *operands: tuple[float, object]) -> tuple[float, None]:
    """The product of the constant exponents around a leaf, at its greatest."""
    product, exponent = max(weight for weight, _ in operands), operands[-1][1]
    if name == "^" and isinstance(exponent, Fraction):
        product *= max(1, abs(float(exponent)))
    if product > MAX_EXPONENT:
        raise OverLimit(f"nested exponents multiply to more than {MAX_EXPONENT:,}")
    return product, None


class _Steps:
    """Writes a tree out in postfix order."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    def add(self, node: Node) -> None:
        kind, parts, note, _ = node
        if kind == "name":
            self.steps.append((note, 0))
        elif kind in ("number", "mixed"):
            self.number(Fraction(note))
        elif kind in ("+", "*", "^"):
            if kind == "*" and any(_is_mixed(part) for part in parts):
                raise Unreadable(
                    "a whole number beside a fraction may be their sum or their product"
                )
            self.add(parts[0])
            for part in parts[1:]:
                name, operand = _operation(kind, part)
                self.add(operand)
                self.combine(name)
        elif kind == "-":
            self.add(parts[0])
            self.negate()
        elif kind == "function":
            self.call(note, *parts)
        elif kind == "set" and len(parts) == 1:  # braces serve as brackets
            self.add(parts[0])
        else:
            raise Unreadable("the answer is not one formula")

    def call(self, name: str, argument: Node, *others: Node) -> None:
        self.add(argument)
        if name == "root":
            self.number(Fraction(1))
            self.add(others[0])
            self.combine("/")
            self.combine("^")
        elif name == "log" and len(others) == 1:
            self.function(name)
            self.call(name, others[0])
            self.combine("/")
        elif name == "factorial":
            self.factorial()
        elif name in _FUNCTIONS and not others:
            self.function(name)
        else:
            raise Unreadable(f"this formula cannot hold {name} of these arguments")

    def factorial(self) -> None:
        count = self.steps.pop()[0]
        if isinstance(count, str) or count.denominator != 1 or count < 0:
            raise Unreadable("only a whole number has a factorial in this formula")
        self.number(Fraction(math.factorial(min(count.numerator, MAX_DIGITS))))

    def function(self, name: str) -> None:
        invert: list[Step] = [(Fraction(-1), 0), ("^", 2)]
        if name in _RECIPROCALS:
            self.steps += [(_RECIPROCALS[name], 1), *invert]
        elif name[1:] in _RECIPROCALS:
            self.steps += [*invert, (f"a{_RECIPROCALS[name[1:]]}", 1)]
        else:
            self.steps.append((name, 1))

    def combine(self, name: str) -> None:
        """Join the last two operands. Rational arithmetic is done now, so that it is bounded."""
        left, right = self.steps[-2][0], self.steps[-1][0]
        if not isinstance(right, str):
            if name == "^" and abs(right.numerator) > MAX_EXPONENT * right.denominator:
                raise OverLimit(f"an exponent is beyond {MAX_EXPONENT:,}")
            if not isinstance(left, str) and self.is_rational(name, left, right):
                del self.steps[-2:]
                self.number(_EXACT[name](left, right))
                return
        self.steps.append((name, 2))

    @staticmethod
    def is_rational(name: str, left: Fraction, right: Fraction) -> bool:
        if name != "^":
            return name != "/" or right != 0
        if right.denominator != 1 or (left == 0 and right <= 0):
            return False
        bits = max(abs(left.numerator), left.denominator).bit_length() - 1
        if bits * abs(right.numerator) > _TOO_LARGE.bit_length():
            raise OverLimit(f"a power has more than {MAX_DIGITS:,} digits")
        return True

    def negate(self) -> None:
        last = self.steps[-1][0]
        if isinstance(last, str):
            self.steps.append(("neg", 1))
        else:
            self.steps[-1] = (-last, 0)

    def number(self, value: Fraction) -> None:
        if max(abs(value.numerator), value.denominator) >= _TOO_LARGE:
            raise OverLimit(f"a number has more than {MAX_DIGITS:,} digits")
        self.steps.append((value, 0))


def _is_mixed(factor: Node) -> bool:
    return (factor.parts[0] if factor.kind == "-" else factor).kind == "mixed"


def _operation(kind: str, part: Node) -> tuple[str, Node]:
    """Turn the tree's negated term into a subtraction, and its inverted factor into a division."""
    if part.kind == "inverse":
        return "/", part.parts[0]
    if kind == "+" and part.kind == "-":
        return "-", part.parts[0]
    if kind == "+" and part.kind == "number" and part.note < 0:
        return "-", part._replace(note=-part.note)
    return kind, part
