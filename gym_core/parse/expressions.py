"""Arithmetic on exact fractions, by operator precedence. The text is never evaluated."""

import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from gym_core.errors import Unreadable
from gym_core.parse.numbers import excerpt

MAX_CHARS = 4000  # also bounds every intermediate value, since there are no powers

_TOKEN = re.compile(r"[0-9]+|\\[a-z]+|\S")
_SPELLINGS = {
    "−": "-",
    "×": "*",
    "·": "*",
    "\\times": "*",
    "\\cdot": "*",
    "÷": "/",
    "\\div": "/",
}
_BINARY: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_PRECEDENCE = {"(": 0, "+": 1, "-": 1, "*": 2, "/": 2, "negate": 3}


class Arithmetic(NamedTuple):
    value: Fraction | None
    """None where the expression divides by zero."""
    operands: list[int]
    """The numbers as written, from left to right."""


def arithmetic(text: str) -> Arithmetic:
    """An expression of whole numbers, `+ - * /` and parentheses."""
    if len(text) > MAX_CHARS:
        raise Unreadable(f"the expression is longer than {MAX_CHARS:,} characters")
    postfix = _postfix(text)
    operands = [item for item in postfix if isinstance(item, int)]
    values: list[Fraction] = []
    for item in postfix:
        if isinstance(item, int):
            values.append(Fraction(item))
        elif item == "negate":
            values[-1] = -values[-1]
        else:
            right = values.pop()
            if item == "/" and right == 0:
                return Arithmetic(None, operands)
            values[-1] = _BINARY[item](values[-1], right)
    return Arithmetic(values[0], operands)


def _postfix(text: str) -> list[int | str]:
    output: list[int | str] = []
    pending: list[str] = []
    wants_value = True
    for written in _TOKEN.findall(text):
        token = _SPELLINGS.get(written, written)
        if token in ("\\left", "\\right"):
            continue
        if wants_value and token.isascii() and token.isdigit():
            output.append(int(token))
            wants_value = False
        elif wants_value and token in ("(", "-"):
            pending.append("(" if token == "(" else "negate")
        elif not wants_value and token in _BINARY:
            while pending and _PRECEDENCE[pending[-1]] >= _PRECEDENCE[token]:
                output.append(pending.pop())
            pending.append(token)
            wants_value = True
        elif not wants_value and token == ")" and "(" in pending:
            while (top := pending.pop()) != "(":
                output.append(top)
        else:
            raise Unreadable(f"{excerpt(written)} is out of place in the expression")
    if wants_value or "(" in pending:
        raise Unreadable("the expression is unfinished")
    return [*output, *reversed(pending)]
