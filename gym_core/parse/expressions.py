"""Arithmetic on whole numbers, worked out exactly from the grammar's tree."""

import re
from fractions import Fraction
from typing import NamedTuple

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.grammar import Node, parsed
from gym_core.parse.notation import excerpt, tokens

MAX_CHARS = 4000  # also bounds every intermediate value, since there are no powers
MAX_DEPTH = 128  # of these tokens alone, a level takes five of Python's 1,000 frames

_ALLOWED = {"+", "-", "*", "/", "frac", "(", ")", "[", "]", "{", "}", "set{", "set}"}
_TIMES = re.compile(r"(?<![A-Za-z])(?<!\b0)x")


class Arithmetic(NamedTuple):
    value: Fraction | None
    """None where the expression divides by zero."""
    operands: list[int]
    """The numbers as written, from left to right."""


def arithmetic(text: str) -> Arithmetic:
    """An expression of whole numbers, `+ - * /`, brackets and `\\frac{}{}`."""
    if len(text) > MAX_CHARS:
        raise OverLimit(f"the expression is longer than {MAX_CHARS:,} characters")
    source = tokens(_TIMES.sub(" * ", text) if "x" in text else text, ())
    for kind, written in source:
        if kind not in _ALLOWED and not (kind == "number" and written.isdigit()):
            raise Unreadable(f"{excerpt(written)} is out of place in the expression")
    operands: list[int] = []
    above, below = _ratio(parsed(source, MAX_DEPTH), operands)
    return Arithmetic(Fraction(above, below) if below else None, operands)


def _ratio(node: Node, operands: list[int]) -> tuple[int, int]:
    """Return a pair that is reduced once, at the end, since Fraction is five times slower.

    After a division by zero it is (0, 0), which no operation changes.
    """
    kind, parts, note, _ = node
    if kind == "number":
        operands.append(abs(note))
        return note, 1
    if kind not in ("+", "*", "-", "inverse") and (kind, len(parts)) != ("set", 1):
        raise Unreadable("only + - * / and matching brackets may join the numbers")
    a, b = _ratio(parts[0], operands)
    if kind == "inverse":
        return (b, a) if a else (0, 0)
    for part in parts[1:]:
        c, d = _ratio(part, operands)
        a, b = a * c if kind == "*" else a * d + c * b, b * d
    return -a if kind == "-" else a, b
