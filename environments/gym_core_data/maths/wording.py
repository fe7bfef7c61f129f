"""The words that follow a value, and whether two values' words say the same.

A unit or a noun only names what is counted, so an answer may add it or leave it out. English has
few words that do more, and they fall into closed classes, which are listed here.
"""

import calendar
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gym_core import Unreadable
from gym_core_data.maths import units

MAX_WORDS = 16


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ILLIONS = ("m", "b", "tr", "quadr", "quint", "sext", "sept", "oct", "non", "dec")
SCALES = {
    **{"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "crore": 10**7, "bn": 10**9},
    **{f"{stem}illion": 1000**n for n, stem in enumerate(_ILLIONS, 2)},
}
NUMBERS = {
    word: n
    for words, numbers in (
        ("zero one two three four five six seven eight nine ten eleven twelve", range(13)),
        ("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
    )
    for word, n in zip(words.split(), numbers, strict=True)
}
DOUBT = _set(
    """or either neither nor not no never none nothing isn't aren't wasn't doesn't don't can't
    cannot maybe perhaps possibly probably might could unless if but except excluding else other
    otherwise alternatively instead rather unlike wrong incorrect false between than least most too
    unlikely impossible doubt exceeds excludes reject"""
)
"""Words that deny a value, doubt it, or make it a bound."""
ARITHMETIC = _set(
    """plus minus negative squared cubed factorial root half halves twice thrice double doubled
    triple tripled halved divided multiplied over under reciprocal thirds fourths fifths
    sixths eighths sevenths ninths tenths hundredths thousandths mil mln mn k grand googol"""
) | frozenset(NUMBERS)
"""Words that make another number of a value."""
_MODIFIERS = _set("half double triple grand root") | frozenset(NUMBERS)  # as in `ten-dollar bills`
_REVERSING = _set(
    "decrease decline drop loss lose lost deficit debt below bc bce binary octal hex"
) | {name.lower() for name in calendar.month_name[1:]}
"""With one of these, a value is not the bare number, unless the question asks in that word."""
_OPPOSITES = [
    _set(line)
    for line in """increase rise gain profit surplus growth decrease decline drop fall loss deficit
    north south east west northeast northwest southeast southwest
    left right up down upward downward forward backward
    above below higher lower
    before after earlier later early late ago
    bc bce ad ce
    clockwise counterclockwise anticlockwise
    faster slower
    longer shorter taller larger smaller bigger
    older younger
    fewer less extra more""".splitlines()
]
_FILLERS = _set("the a an of in total all altogether overall each exactly approximately per /")
_PLURALS = _set("people children men women sheep fish deer mice teeth geese dice cattle more")
_SCALES_OF_HEAT = {"c": "celsius", "f": "fahrenheit", "k": "kelvin", "centigrade": "celsius"}


class Words(NamedTuple):
    """What follows a value."""

    written: tuple[str, ...] = ()
    sign: str = ""
    """`percent` or `degree`, where the value has that sign."""
    of_one: bool = False
    """The value is 1, so that a noun is in the singular."""


def singular(word: str) -> str:
    """Return a stem that a noun's singular and plural share."""
    word = word.lower()
    if len(word) < 4 or word.endswith("ss"):
        return word
    return re.sub(r"(?:ies|ie|y)$", "y", word).removesuffix("s").removesuffix("e")


@lru_cache(maxsize=64)
def stems(question: str) -> frozenset[str]:
    return frozenset(map(singular, re.findall(r"[^\W\d_]++", question.replace(".", ""))))


def scale_of(word: str) -> int | None:
    return SCALES.get(word.lower().removesuffix("s"))


def check(words: Sequence[str]) -> None:
    """Raise `Unreadable` if the words doubt their value or make another number of it."""
    words = [word for word in words if word not in ("(", ")")]
    for place, word in enumerate(words):
        lower = word.lower().replace("’", "'")
        of_a_unit = place and lower in ("squared", "cubed")
        of_a_noun = lower in _MODIFIERS and place == 0 < len(words) - 1 and words[-1].endswith("s")
        if (
            place >= MAX_WORDS
            or lower in DOUBT
            or (lower in ARITHMETIC and not (of_a_unit or of_a_noun) and word != "K")
            or (lower == "times" and "itself" in words)
            or (lower == "power" and place == len(words) - 1)
            or scale_of(word)
            or re.search("ill?i[oó]n|teenths|tieths|^pi$", lower)
            or any(unicodedata.numeric(character, 0) for character in word if character.isalpha())
        ):
            raise Unreadable(f"{word[:40]!r} changes what the value says")


def agree(gold: Words, given: Words, question: frozenset[str]) -> bool:
    """Say whether an answer's words are the gold's, give or take those that only name things.

    `question` holds the stems of the question's words. What it says need not be said again.
    """
    added = {singular(word) for word in given.written} - {singular(word) for word in gold.written}
    if (added & _REVERSING_STEMS) - question:
        return False
    if not (gold.written or gold.sign):
        return True
    ours, theirs = _terms(gold), _terms(given)
    if not (theirs <= ours or ours <= theirs):
        return False
    for term in ours ^ theirs:
        rivals = next((group for group in _OPPOSITE_STEMS if term in group), frozenset())
        if term in theirs and rivals & ours:  # as in `north south`
            return False
        if term in ours and rivals and term != singular("more") and rivals & question != {term}:
            return False
    idle = all("^" in term or term in question for term in ours ^ theirs)
    return idle or _names_things(gold) or all("^" in term for term in ours)


def _names_things(words: Words) -> bool:
    """Say whether words are a unit or a plural noun with their modifiers, or stand in brackets."""
    written = [word.lower() for word in words.written]
    plural = any(re.fullmatch(r".{2,}[^su]s", word) or word in _PLURALS for word in written)
    measured = "of" in written and any("^" in term for term in _terms(words))
    return plural or written[:1] == ["("] or (not words.sign and (words.of_one or measured))


def _terms(words: Words) -> set[str]:
    """Return what the words say: a unit as a whole, and then each other word's stem."""
    written = [word for word in words.written if word not in ("(", ")")]
    terms = {f"{words.sign}^1"} if words.sign else set()
    if written[:1] and written[0].lower() in ("deg", "degree", "degrees"):
        terms.add("degree^1")
        del written[0]
    if "degree^1" in terms and written[:1]:  # here `C` is no coulomb, and `N` no newton
        first = written[0].lower()
        compass = {"n": "north", "s": "south", "e": "east", "w": "west"}
        written[0] = (_SCALES_OF_HEAT | compass).get(first, first)
    terms |= {f"{name}^1" for word in written if (name := units.currency_of(word))}
    left: Sequence[str] = [word for word in written if not units.currency_of(word)]
    while left:
        unit, rest = units.leading(left)
        if len(rest) == len(left):
            unit, rest = "" if left[0].lower() in _FILLERS else singular(left[0]), left[1:]
        terms.add(unit)
        left = rest
    return terms - {""}


_OPPOSITE_STEMS = [frozenset(map(singular, group)) for group in _OPPOSITES]
_REVERSING_STEMS = frozenset(map(singular, _REVERSING))
