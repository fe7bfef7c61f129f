"""Read a tool call's values, as JSON, Python or Gemma writes them. Nothing is evaluated.

Templates mix these, as in `f(flags=[true, None])`, so one reader takes them all.
"""

import json
import re
from typing import Any

from gym_core.errors import Unreadable

_DEEPEST = 50
_SPACE = re.compile(r"\s*+")
_GEMMA_QUOTE = '<|"|>'
_STRING = re.compile(
    r"""("{3}|'{3}|"|')((?:[^"'\\]++|\\.|(?!\1)["'])*+)\1""",
    re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL
)
_ESCAPED = dict(zip("\\'\"/bfnrt\n", [*"\\'\"/\b\f\n\r\t", ""], strict=True))
_NUMBER = re.compile(r"-?[0-9]++(\.[0-9]*+)?([eE][-+]?[0-9]++)?")
_WORD = re.compile(r"[\w.$-]{1,100}+")
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None}
_JSON = json.JSONDecoder(strict=False)


class Reader:
    """A place in a text. Each method moves past what it reads, or raises `ValueError`."""

    def __init__(self, text: str, at: int = 0) -> None:
        self.text, self.at = text, at

    def sees(self, *marks: str) -> bool:
        """Move past any white space, and say whether one of the marks comes next."""
        self.find(_SPACE)
        return self.text.startswith(marks, self.at)

    def skip(self, mark: str) -> bool:
        if seen := self.sees(mark):
            self.at += len(mark)
        return seen

    def expect(self, mark: str) -> None:
        if not self.skip(mark):
            raise ValueError(mark)

    def find(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the pattern, if it comes next."""
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def until(self, mark: str) -> str:
        start, end = self.at, self.text.index(mark, self.at)
        self.at = end + len(mark)
        return self.text[start:end]

    def word(self) -> str:
        self.sees()
        if not (found := self.find(_WORD)):
            raise ValueError("a name")
        return found[0]

    def json(self) -> Any:
        self.sees()
        value, self.at = _JSON.raw_decode(self.text, self.at)
        return value

    def value(self, depth: int = 0) -> Any:
        if depth > _DEEPEST:
            raise ValueError("too deep")
        if (text := self._string()) is not None:
            return text
        if self.skip("{"):
            return self.pairs(":", "}", depth)
        for opening, closing in ("[]", "()"):
            if self.skip(opening):
                items: list[Any] = []
                while self._goes_on(closing, first=not items):
                    items.append(self.value(depth + 1))
                return items
        if number := self.find(_NUMBER):
            return float(number[0]) if number.lastindex else int(number[0])
        if (word := self.word().lower()) not in _CONSTANTS:
            raise ValueError(word)
        return _CONSTANTS[word]

    def pairs(self, sign: str, closing: str, depth: int = 0) -> dict[str, Any]:
        """Read names and values, as in `a=1, b=2)`, once the opening bracket is behind."""
        pairs: dict[str, Any] = {}
        while self._goes_on(closing, first=not pairs):
            name = self.word() if (quoted := self._string()) is None else quoted
            self.expect(sign)
            pairs[name] = self.value(depth + 1)
        return pairs

    def _goes_on(self, closing: str, *, first: bool) -> bool:
        if not (first or self.sees(closing)):
            self.expect(",")
        return not self.skip(closing)

    def _string(self) -> str | None:
        if self.skip(_GEMMA_QUOTE):
            return self.until(_GEMMA_QUOTE)
        if not (found := self.find(_STRING)):
            return None
        halves = _ESCAPE.sub(_unescaped, found[2]).encode("utf-16", "surrogatepass")
        return halves.decode("utf-16")


def literal(text: str) -> Any:
    """Read a text that is one value and nothing more."""
    try:
        value = (reader := Reader(text)).value()
    except ValueError as error:
        raise Unreadable(str(error)) from None
    if text[reader.at :].strip():
        raise Unreadable("more follows the value")
    return value


def _unescaped(found: re.Match[str]) -> str:
    return chr(int(found[1][1:], 16)) if found[1][1:] else _ESCAPED.get(found[1], found[0])
