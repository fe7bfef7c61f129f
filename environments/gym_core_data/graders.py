"""The built-in graders. Each takes the model's answer and the gold one."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import gym_core
from gym_core import InputError, OverLimit, Unreadable, Verdict, parse
from gym_core_data import final_answers
from gym_core_data.maths import reading
from gym_core_data.maths.equality import Comparison
from gym_core_data.maths.grammar import Node

BUILT_IN = ("math", "number", "exact", "choice")

_QUOTES = str.maketrans("‘’“”", "''\"\"")
_STYLE = re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm))\s*+|[{}*$`]")
_LEAD = re.compile(r"(?:the )?(?:correct )?(?:answer|option|choice)s?(?: is| are)?\b:? *", re.I)
_LETTERS = re.compile(r"\(?[A-Z]\)?(?: ?(?:,|and|&|, and) ?\(?[A-Z]\)?)*+[.)]?", re.IGNORECASE)
_WITH_TEXT = re.compile(r"(?:\(([A-Za-z])\)|([A-Za-z])[.):]) +(.*)", re.DOTALL)
_ANOTHER = re.compile(
    r"\([A-Za-z]\)|\b[A-Z][.):](?:\s|$)|\b(?:or|and|maybe|else) \(?[A-Z]\b|^[A-Z]$"
)


def grade(
    grader: str,
    answer: str,
    golds: Sequence[str],
    *,
    question: str = "",
    options: Sequence[str] = (),
    tolerance: float = 0.0,
) -> Verdict:
    """Grade an answer against stored gold answers, of which any one will do."""

    def against(gold: str) -> Verdict:
        if grader in ("math", "number"):
            return (math if grader == "math" else number)(answer, gold, tolerance)
        if grader == "choice":
            return choice(answer, gold)
        if grader == "exact":
            return exact(parse.undecorated(answer), parse.undecorated(gold))
        if not (function := gym_core.graders().get(grader)):
            raise InputError(f"no plugin offers the grader {grader[:40]!r}")
        return _verdict_of(function(answer, gold))

    return max((against(final_answers.final(gold)) for gold in golds), key=lambda v: v.score)


def flaw(grader: str, gold: str, *, question: str = "", options: Sequence[str] = ()) -> str | None:
    """Say why a stored gold answer cannot be graded, if it cannot."""
    check = {"choice": choice_flaw, "math": math_flaw, "number": math_flaw}.get(grader)
    return check(final_answers.final(gold)) if check else None


def _verdict_of(result: Any) -> Verdict:
    if isinstance(result, Verdict):
        return result
    if isinstance(result, str) or not 0 <= (score := float(result)) <= 1:
        raise ValueError(
            f"a grader gives a bool, a score from 0 to 1 or a Verdict, not {result!r:.40}"
        )
    return (
        Verdict.correct() if score == 1 else Verdict.wrong("value", "not the right answer", score)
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
