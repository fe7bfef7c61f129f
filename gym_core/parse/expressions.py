"""Arithmetic on exact fractions, by operator precedence. The text is never evaluated."""

import re
from fractions import Fraction
from typing import NamedTuple

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.numbers import excerpt

MAX_CHARS = 4000  # also bounds every intermediate value, since there are no powers

_TOKEN = re.compile(
    r"0x|[1-9][0-9]{0,2}(?:(?:,|\{,\})[0-9]{3})++(?![0-9])|[0-9]+"
    r"|\\[dt]?frac\s*\{|\}\s*\{|\\[a-z]+|\\[,;! ]|\S"
)
_SPELLINGS = {
    **dict.fromkeys(["×", "·", "⋅", "x", "\\times", "\\cdot"], "*"),
    **dict.fromkeys(["÷", "\\div"], "/"),
    **dict.fromkeys(["\\left", "\\right", "\\,", "\\;", "\\!", "\\ "], ""),
    "−": "-",
}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "negate": 3}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Arithmetic(NamedTuple):
    value: Fraction | None
    """None where the expression divides by zero."""
    operands: list[int]
    """The numbers as written, from left to right."""


def arithmetic(text: str) -> Arithmetic:
    """An expression of whole numbers, `+ - * /`, brackets and `\\frac{}{}`."""
    if len(text) > MAX_CHARS:
        raise OverLimit(f"the expression is longer than {MAX_CHARS:,} characters")
    operands = []
    values = []  # pairs that are reduced once, at the end: Fraction is five times slower
    defined = True
    for item in _postfix(text):
        if isinstance(item, int):
            operands.append(item)
            values.append((item, 1))
            continue
        c, d = values.pop()
        if item == "negate":
            values.append((-c, d))
            continue
        a, b = values[-1]
        if item == "*":
            values[-1] = a * c, b * d
        elif item == "/":
            values[-1] = a * d, b * c
            defined = defined and c != 0
        else:
            values[-1] = a * d + (c * b if item == "+" else -c * b), b * d
    return Arithmetic(Fraction(*values[0]) if defined else None, operands)


def _postfix(text: str) -> list[int | str]:
    output: list[int | str] = []
    pending = [""]  # operators, and the token that closes each open bracket
    wants_value = True
    for written in _TOKEN.findall(text):
        token = _SPELLINGS.get(written, written)
        if not token:
            continue
        if not wants_value:
            operator = "*" if token == "(" else token
            level = _PRECEDENCE.get(operator, 0) if len(token) == 1 else 0
            while _PRECEDENCE.get(pending[-1], -1) >= level:
                output.append(pending.pop())
            if level:
                pending += ["*", ")"] if token == "(" else [token]
                wants_value = True
            elif pending[-1] == "}{" and token[0] == "}" and token[-1] == "{":
                pending[-1:] = ["over", "}"]
                wants_value = True
            elif token == pending.pop():
                if pending[-1] == "over":
                    pending.pop()
                    output.append("/")
            else:
                break
        elif "0" <= token[0] <= "9" and token != "0x":
            output.append(int(token.replace("{,}", "").replace(",", "")))
            wants_value = False
        elif token == "-":
            pending.append("negate")
        elif token in _CLOSERS:
            pending.append(_CLOSERS[token])
        elif "frac" in token and token[-1] == "{":
            pending.append("}{")
        else:
            break
    else:
        if wants_value or not all(map(_PRECEDENCE.get, pending[1:])):
            raise Unreadable("the expression is unfinished")
        return output + pending[:0:-1]
    raise Unreadable(f"{excerpt(written)} is out of place in the expression")
