"""Whether what a program printed or returned is what a test expects."""

import json
import re
from decimal import Decimal
from itertools import dropwhile
from math import isfinite
from typing import Any

_ABSOLUTE, _RELATIVE, _PLACES = Decimal("1e-6"), Decimal("1e-12"), 6
_DECIMAL = re.compile(r"-?[0-9]{1,300}(?:\.[0-9]{1,300})?(?:[eE][+-]?[0-9]{1,2})?")
_GAP = re.compile(r"\s+")


def same_output(printed: str, expected: str) -> bool:
    """Compare line by line and word by word, and the spaces too where they draw something."""
    ours, theirs = _lines(printed), _lines(expected)
    if ours == theirs:
        return True
    if len(ours) != len(theirs):
        return False
    drawn = _is_indented(ours) or _is_indented(theirs) or any(map(_is_drawn, theirs))
    for line, other in zip(ours, theirs, strict=True):
        words, wanted = line.split(), other.split()
        if len(words) != len(wanted) or not all(map(_same_word, words, wanted)):
            return False
        if drawn and _GAP.findall(line) != _GAP.findall(other):
            return False
    return True


def _lines(text: str) -> list[str]:
    """Split into lines, without the spaces after each, or the empty lines at either end."""
    return [*dropwhile(lambda line: not line, map(str.rstrip, text.rstrip().splitlines()))]


def _is_indented(lines: list[str]) -> bool:
    return len({len(line) - len(line.lstrip()) for line in lines if line}) > 1


def _is_drawn(line: str) -> bool:
    return "  " in line.strip() or not all(any(map(str.isalnum, word)) for word in line.split())


def _same_word(word: str, expected: str) -> bool:
    if word == expected:
        return True
    if "." not in expected or not (_DECIMAL.fullmatch(word) and _DECIMAL.fullmatch(expected)):
        return False
    # With few places, as in a sum of money, every digit that is written is meant.
    rounded = len(expected.partition(".")[2]) >= _PLACES or "e" in expected.lower()
    return _near(Decimal(word), Decimal(expected), rounded=rounded)


def same_value(result: Any, expected: Any) -> bool:
    """Compare as Python's `==` does, except that a float may be a near one."""
    if type(result) is type(expected) and isinstance(expected, list | tuple):
        return len(result) == len(expected) and all(map(same_value, result, expected))
    if isinstance(expected, dict) and isinstance(result, dict):
        return result.keys() == expected.keys() and all(
            same_value(result[key], expected[key]) for key in expected
        )
    if isinstance(expected, float) and isfinite(expected) and isinstance(result, int | float):
        return abs(result) < 1e308 and _near(Decimal(result), Decimal(expected), rounded=True)
    return bool(result == expected)


def as_json(value: Any) -> Any:
    """Return the value without what JSON cannot say: a tuple or a set becomes a list."""
    return json.loads(json.dumps(value, default=_listed))


def _listed(value: Any) -> list[Any]:
    if isinstance(value, range) and len(value) > 10**7:
        raise ValueError("the range is too long")
    return sorted(value) if isinstance(value, set | frozenset) else list(value)


def _near(value: Decimal, expected: Decimal, *, rounded: bool) -> bool:
    """Allow 1e-6, and less where 0 would then pass for a small number. 1e-15 counts as 0."""
    size = abs(expected)
    allowed = min(_ABSOLUTE, size / 2) if size > Decimal("1e-15") else _ABSOLUTE
    return abs(value - expected) <= max(allowed, size * _RELATIVE if rounded else 0)
