"""The values of numbered variables, given in order or by name."""

import re
from fractions import Fraction

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.numbers import number

MAX_CHARS = 50_000

_NAME = r"x_?\{?([0-9]{1,4})\}?"
_LABEL = re.compile(rf"{_NAME}\s*+&?[=:]\s*+")
_TUPLE = re.compile(rf"\s*+[(\[]?((?:\s*+{_NAME}\s*+,)++\s*+{_NAME})\s*+[)\]]?\s*+=")
_SEPARATOR = re.compile(r"\\(?:[\\,; ]|q?quad|left|right)|[,;$()\[\]]|\band\b")
_SPACED_SLASH = re.compile(r" ?/ ?")


def values(text: str) -> list[Fraction]:
    """Those of x1, x2 and so on: `2, 3/4`, `x2 = 3/4, x1 = 2` or `(x1, x2) = (2, 3/4)`."""
    if len(text) > MAX_CHARS:
        raise OverLimit(f"the answer is longer than {MAX_CHARS:,} characters")
    names: list[str] = []
    if head := _TUPLE.match(text):
        names, text = re.findall(_NAME, head[1]), text[head.end() :]
    before, *labelled = _LABEL.split(_SPACED_SLASH.sub("/", _SEPARATOR.sub(" ", text)))
    if labelled and (names or before.strip()):
        raise Unreadable("some of the values have a name, and some have none")
    found = [number(word) for word in labelled[1::2] or before.split() or [""]]
    if not (order := [int(name) for name in names or labelled[::2]]):
        return found
    if sorted(order) != list(range(1, len(found) + 1)):
        raise Unreadable(f"the names should be x1 to x{len(found)}, each once")
    return [value for _, value in sorted(zip(order, found, strict=True))]
