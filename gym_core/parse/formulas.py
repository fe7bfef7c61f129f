"""The grammar of formulas: recursive descent with no backtracking, to a bounded depth.

sum      = product {("+" | "-") product}
product  = signed {["*" | "/"] signed}
signed   = {"+" | "-"} atom ["^" signed]
atom     = number | name | group | frac piece piece | root ["[" sum "]"] atom | call
call     = function ["_" script] ["^" script] (group | signed {signed})
"""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.notation import CIRCULAR, Token, tokens
from gym_core.parse.numbers import MAX_EXPONENT, decimal, excerpt, sides

MAX_CHARS = 10_000
MAX_DEPTH = 64  # a level takes at most seven of Python's 1,000 frames
MAX_DIGITS = 1000

_TOO_LARGE = 10**MAX_DIGITS
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|", "open|": "close|"}
_FACTORS = {"number", "variable", "constant", "function", "frac", "sqrt", "cbrt", *_CLOSERS}
_SHAPES = {"frac": "f", "sqrt": "^", "cbrt": "^", "^": "^", "_": "^", "{": "{", "}": "}"}
_MIXED = re.compile(r"(?<![\^f])nf(?:\{n\}\{n\}|n(?!\{))")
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
    source = list(tokens(sides(text)[-1] if "=" in text else text, tuple(variables)))
    _refuse_mixed_numbers(source)
    read = _Parser(source).whole()
    if sum(node == "^" for node, operands in read.steps if operands) > 1:
        read.fold(lambda leaf: (1, leaf), _nested_exponents)
    return read


def _refuse_mixed_numbers(source: list[Token]) -> None:
    """`2\\frac{1}{2}` is two and a half to some, and 1 to others."""
    if any(token.kind == "frac" for token in source):
        shape = "".join("n" if text.isdigit() else _SHAPES.get(kind, "?") for kind, text in source)
        if _MIXED.search(shape):
            raise Unreadable("a whole number beside a fraction may be their sum or their product")


def _nested_exponents(name: str, *operands: tuple[float, object]) -> tuple[float, None]:
    """The product of the constant exponents around a leaf, at its greatest."""
    product, exponent = max(weight for weight, _ in operands), operands[-1][1]
    if name == "^" and isinstance(exponent, Fraction):
        product *= max(1, abs(float(exponent)))
    if product > MAX_EXPONENT:
        raise OverLimit(f"nested exponents multiply to more than {MAX_EXPONENT:,}")
    return product, None


class _Parser:
    def __init__(self, source: Iterable[Token]) -> None:
        self.rest = [Token("end", ""), *reversed(list(source))]
        self.steps: list[Step] = []
        self.closers = ["end"]
        self.depth = 0
        self.variables_read = 0

    def whole(self) -> Formula:
        self.sum()
        self.expect("end")
        return Formula(tuple(self.steps))

    def sum(self) -> None:
        self.product()
        while self.rest[-1].kind in ("+", "-"):
            sign = self.rest.pop().kind
            self.product()
            self.combine(sign)

    def product(self) -> None:
        self.signed()
        while (written := self.rest[-1].kind in ("*", "/")) or self.factor_follows():
            name = self.rest.pop().kind if written else "*"
            self.signed()
            self.combine(name)

    def factor_follows(self) -> bool:
        kind = self.rest[-1].kind
        return kind in _FACTORS and kind != self.closers[-1]

    def signed(self) -> None:
        negative = False
        while self.rest[-1].kind in ("+", "-"):
            negative ^= self.rest.pop().kind == "-"
        self.atom()
        if self.take("^"):
            self.descend()
            self.signed()
            self.depth -= 1
            self.combine("^")
        if negative:
            self.negate()

    def atom(self) -> None:
        kind, text = token = self.rest.pop()
        if kind == "number":
            if self.rest[-1].kind == "number":
                raise self.misplaced(self.rest[-1])
            self.number(Fraction(int(text)) if text.isdigit() and len(text) < 20 else decimal(text))
            return
        if kind in ("variable", "constant"):
            self.variables_read += kind == "variable"
            self.steps.append((text, 0))
            return
        self.descend()
        if kind in _CLOSERS:
            self.closers.append(_CLOSERS[kind])
            self.sum()
            self.expect(self.closers.pop())
            if "|" in kind:
                self.steps.append(("abs", 1))
        elif kind == "frac":
            self.piece()
            self.piece()
            self.combine("/")
        elif kind in ("sqrt", "cbrt"):
            self.root(2 if kind == "sqrt" else 3)
        elif kind == "function":
            self.call(text)
        else:
            raise self.misplaced(token)
        self.depth -= 1

    def piece(self) -> None:
        """An argument in LaTeX's way, where a bare digit stands alone: `\\frac12`."""
        kind, text = self.rest[-1]
        if kind == "number" and text.isdigit():
            self.rest[-1:] = [Token(kind, text[1:])] if text[1:] else []
            self.number(Fraction(int(text[0])))
        else:
            self.atom()

    def script(self) -> list[Step]:
        """A function's base or exponent, or a root's index: read now, and used later."""
        outer, self.steps = self.steps, []
        negative = self.take("-")
        if self.rest[-1].kind == "number":
            self.number(decimal(self.rest.pop().text))
        else:
            self.atom()
        if negative:
            self.negate()
        script, self.steps = self.steps, outer
        return script

    def root(self, index: int) -> None:
        script = self.script() if self.rest[-1].kind == "[" else [(Fraction(index), 0)]
        self.atom()
        self.steps += [(Fraction(1), 0), *script]
        self.combine("/")
        self.combine("^")

    def call(self, name: str) -> None:
        base: list[Step] = []
        exponent: list[Step] = []
        if name in ("log2", "log10"):
            name, base = "log", [(Fraction(name[3:]), 0)]
        elif name == "log" and self.take("_"):
            base = self.script()
        if self.take("^"):
            exponent = self.script()
            if exponent == [(Fraction(-1), 0)] and name in CIRCULAR:
                name, exponent = f"a{name}", []
        if name == "log" and not base and self.take("("):
            self.closers.append(")")
            self.sum()
            if self.take(","):
                start = len(self.steps)
                self.sum()
                base, self.steps[start:] = self.steps[start:], []
            self.expect(self.closers.pop())
        elif self.rest[-1].kind in _CLOSERS:
            self.atom()
        else:
            self.bare_argument()
        self.function(name)
        if base:
            self.steps += [*base, ("log", 1), ("/", 2)]
        if exponent:
            self.steps += exponent
            self.combine("^")

    def bare_argument(self) -> None:
        """Constants, up to and including the variables: `sin 2x`, but `sin x` in `sin x e^x`."""
        before = self.variables_read
        self.signed()
        while self.factor_follows() and (kind := self.rest[-1].kind) != "function":
            if self.variables_read > before and kind != "variable":
                break
            self.signed()
            self.combine("*")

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

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise OverLimit(f"the formula is nested more than {MAX_DEPTH} deep")

    def take(self, kind: str) -> bool:
        found = self.rest[-1].kind == kind
        if found:
            self.rest.pop()
        return found

    def expect(self, kind: str) -> None:
        if not self.take(kind):
            raise self.misplaced(self.rest[-1])

    @staticmethod
    def misplaced(token: Token) -> Unreadable:
        if token.kind == "end":
            return Unreadable("the formula is unfinished")
        return Unreadable(f"{excerpt(token.text)} is out of place in the formula")
