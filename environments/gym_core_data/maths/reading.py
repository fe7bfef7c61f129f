"""The trees that an answer may stand for, whether it is a formula or a sentence about one."""

import re
from contextlib import suppress
from functools import lru_cache

from gym_core import OverLimit, Unreadable
from gym_core_data.maths import units
from gym_core_data.maths.equality import normal
from gym_core_data.maths.grammar import Node, parsed
from gym_core_data.maths.tokens import TEXT, cleaned, tokens

MAX_CHARS, MAX_PROSE_CHARS = 4000, 20_000
_SHORT_PROSE = 200

_GROUPED = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,2}(?:(?:,[0-9]{3})++|(?: [0-9]{3})++)(?!,?[0-9])")
_DECIMAL_COMMA = re.compile(r"-?[0-9]++,[0-9]++")
_BARE_REPEAT = re.compile(r"(?<=[0-9])\.(?=\\(?:overline|bar))")
_LETTER_UNIT = re.compile(r"(-?[0-9][0-9.,/]*+)( ?)([mgshLNJWV](?:/[sh])?(?:[²³]|\^[23])?)")
_STYLE = re.compile(rf"{TEXT}|[\s{{}}]")
_FORMULA = r"\$\$(.+?)\$\$|\$((?:\\.|[^$\\])++)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]"
_NUMERAL = r"(?<![\w.])(-?[0-9]++(?:[.,/][0-9]++)*+(?: ?%| percent\b)?)(?![0-9A-Za-z]{3})"
_MENTION = re.compile(f"{_FORMULA}|{_NUMERAL}", re.DOTALL)
_STATED = re.compile(r"\b(?:is|it's|are|equals)\b|:(?=\s)", re.IGNORECASE)
_FINAL = re.compile(r"final answer(?: is\b:?|\s?:)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?:(?<=[.!?])|(?<=\.\$)|(?<=\.\$\$)|(?<=\.\\\]))\s+(?=[A-Z<])")
_HEDGE = re.compile(r"\b(?:or|either|maybe|perhaps|possibly|might|else|alternatively)\b", re.I)
_SIGNS = re.compile(r"[=<>+*^√\\]")


def as_text(answer: str) -> str:
    """What is left to compare if it is no formula."""
    text = _STYLE.sub("", cleaned(answer))
    if letter := re.fullmatch(r"\(([A-Za-z])\)", text):
        return letter[1]
    return text.casefold() if len(text) > 1 and text.isalpha() else text


def is_words(answer: str) -> bool:
    """So its letters are no variables, and their order matters."""
    return bool(re.fullmatch(r"[^\W\d_]{3,}|no", as_text(answer))) and not re.search(
        r"\\(?!text|m)|\b(?:sqrt|sin|cos|tan|inf|infinity)\b|^(?:[a-z] ?){2,3}$(?<![a-z]{3})",
        answer,
    )


@lru_cache(maxsize=256)
def gold_readings(gold: str) -> list[Node]:
    """`12 m` has a unit, where `$12 m$` and `12m` have a variable."""
    unit = _LETTER_UNIT.fullmatch(gold.strip())
    return _readings(_with_unit(unit) if unit and unit[2] else gold, commas=gold.startswith("0,"))


def readings(answer: str) -> list[Node]:
    unit = _LETTER_UNIT.fullmatch(answer.strip())
    return _readings(answer, commas=True) + (
        _readings(_with_unit(unit), commas=True) if unit else []
    )


def _with_unit(found: re.Match[str]) -> str:
    return rf"{found[1]} \text{{{found[3][0]}}}{found[3][1:]}"


def _readings(answer: str, *, commas: bool) -> list[Node]:
    if len(answer) > MAX_PROSE_CHARS:
        raise OverLimit(f"the answer is longer than {MAX_PROSE_CHARS:,} characters")
    try:
        return _of_formula(answer, commas)
    except Unreadable as error:
        if isinstance(error, OverLimit) and len(answer) <= MAX_CHARS:
            raise
        if (stated := _stated(answer)) is None:
            raise
    return _of_formula(stated, commas)


def _of_formula(answer: str, commas: bool) -> list[Node]:
    """A comma between digits may mark thousands, part a list, or be a decimal point."""
    if len(answer) > MAX_CHARS:
        raise OverLimit(f"the formula is longer than {MAX_CHARS:,} characters")
    text = _BARE_REPEAT.sub("", cleaned(answer))
    spellings = [_GROUPED.sub(lambda found: re.sub("[, ]", "", found[0]), text)]
    if not re.search(r"[0-9],0[0-9]", text):
        spellings.append(text)
    if commas and _DECIMAL_COMMA.fullmatch(text) and text == spellings[0]:
        spellings.append(text.replace(",", "."))
    trees, fault = [], None
    for spelling in dict.fromkeys(spellings):
        try:
            trees.append(normal(parsed(tokens(spelling))))
        except OverLimit:
            raise
        except Unreadable as error:
            fault = fault or error
    if fault and not trees:
        raise fault
    return trees


def _stated(prose: str) -> str | None:
    """The one value that the last sentence with any states, if it states it with no doubt."""
    if not re.search(r"[A-Za-z]{2}", prose) or prose.count("\\(") + prose.count("\\[") > 200:
        return None
    *earlier, last = _FINAL.split(prose)
    sentences = [each for each in _SENTENCE_END.split(last) if _MENTION.search(each)]
    if not sentences:
        return None
    short = len(last) <= _SHORT_PROSE
    if short and len(sentences) > 1:
        return None
    sentence = sentences[0 if earlier else -1]
    # What is denied before the last `is` may stand, as in "it is not 4, it is 5".
    tail = next((p for p in reversed(_STATED.split(sentence)) if _MENTION.search(p)), sentence)
    around = last if short else sentence
    before, _, after = around.rpartition(tail)
    doubted = _HEDGE.search(before) or units.DOUBT.search(tail + after)
    words = _MENTION.sub(" ", tail)
    if doubted or units.ARITHMETIC.search(words) or _SIGNS.search(words):
        return None
    mentions = {found[found.lastindex or 0].strip() for found in _MENTION.finditer(tail)}
    with suppress(ValueError):
        (mention,) = {each for each in mentions if not each.isalpha()} or mentions
        scale = next((word for word in units.SCALES if word in words.lower()), "")
        return f"{mention} {scale}"
    return None
