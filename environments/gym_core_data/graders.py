"""The built-in graders. Each takes the model's answer and the gold one."""

import re
import unicodedata
from collections.abc import Callable

from gym_core import OverLimit, Unreadable, Verdict
from gym_core_data.maths import reading
from gym_core_data.maths.equality import Comparison
from gym_core_data.maths.grammar import Node

_QUOTES = str.maketrans("‘’“”", "''\"\"")
_STYLE = re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm))\s*+|[{}*$`]")
_LEAD = re.compile(r"(?:the )?(?:correct )?(?:answer|option|choice)s?(?: is| are)?\b:? *", re.I)
_LETTERS = re.compile(r"\(?[A-Z]\)?(?: ?(?:,|and|&|, and) ?\(?[A-Z]\)?)*+[.)]?", re.IGNORECASE)
_WITH_TEXT = re.compile(r"(?:\(([A-Za-z])\)|([A-Za-z])[.):]) +(.*)", re.DOTALL)
_ANOTHER = re.compile(
    r"\([A-Za-z]\)|\b[A-Z][.):](?:\s|$)|\b(?:or|and|maybe|else) \(?[A-Z]\b|^[A-Z]$"
)


def math(answer: str, gold: str, tolerance: float = 0.0) -> Verdict:
    if len(answer) <= reading.MAX_CHARS and reading.as_text(answer) == reading.as_text(gold):
        return Verdict.correct()
    if math_flaw(gold) or reading.is_words(gold):
        return Verdict.exact(False)
    comparison = Comparison(tolerance)
    pairs = ((a, b) for a in reading.gold_readings(gold) for b in reading.readings(answer))
    return Verdict.exact(any(comparison.same(*pair) for pair in pairs))


def number(answer: str, gold: str, tolerance: float = 0.0) -> Verdict:
    """As `math`, but the answer must be worked out: `12 × 13` is not `156`."""
    if not any(map(_is_worked_out, reading.readings(answer))):
        return Verdict.wrong("form", "the answer is not one number")
    return math(answer, gold, tolerance)


def exact(answer: str, gold: str) -> Verdict:
    """The same text, but for case, white space, quotes around it and a last full stop."""
    return Verdict.exact(plain(answer) == plain(gold))


def choice(answer: str, gold: str) -> Verdict:
    """The same letters. One may be followed by its option's text."""
    return Verdict.exact(_letters(answer) == _letters(gold))


def plain(text: str) -> str:
    if len(text) > reading.MAX_PROSE_CHARS:
        return text
    text = " ".join(unicodedata.normalize("NFC", text).translate(_QUOTES).casefold().split())
    text = text.removesuffix(".") or text
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] in "'\"" else text


def math_flaw(gold: str) -> str | None:
    return None if reading.is_words(gold) else _flaw(reading.gold_readings, gold)


def choice_flaw(gold: str) -> str | None:
    return _flaw(_letters, gold)


def _flaw(read: Callable[[str], object], gold: str) -> str | None:
    try:
        read(gold)
    except Unreadable as error:
        return str(error)
    return None


def _is_worked_out(node: Node) -> bool:
    if node.kind in ("unit", "%", "degree", "-", "relation"):
        return _is_worked_out(node.parts[-1])
    fraction = [part.kind for part in node.parts] == ["number", "inverse"] and node.kind == "*"
    return node.kind == "number" or (fraction and node.parts[1].parts[0].kind == "number")


def _letters(text: str) -> set[str]:
    if len(text) > reading.MAX_CHARS:
        raise OverLimit(f"the choice is longer than {reading.MAX_CHARS:,} characters")
    text = _STYLE.sub("", text).strip()
    text = text[lead.end() :] if (lead := _LEAD.match(text)) else text
    if _LETTERS.fullmatch(text):
        return set(re.findall(r"\b[A-Z]\b", text.upper()))
    if (found := _WITH_TEXT.fullmatch(text)) and not _ANOTHER.search(found[3]):
        return {(found[1] or found[2]).upper()}
    raise Unreadable(f"{text[:40]!r} is not one choice, such as B")
