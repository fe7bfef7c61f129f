"""The trees that an answer or a gold answer may stand for."""

import re
from collections.abc import Iterator

from gym_core import OverLimit, Unreadable, parse
from gym_core.parse import Node
from gym_core_data.maths import prose, units, wording
from gym_core_data.maths.normal import normal

MAX_CHARS, MAX_PROSE_CHARS = 4000, 20_000
MAX_DEPTH = 40  # comparing a level takes at most twenty of Python's 1,000 frames

_SPACED_THOUSANDS = re.compile(r"(?<![0-9.,_^])[1-9][0-9]{0,2}(?: [0-9]{3})++(?!,?[0-9])")
_COMMA_THOUSANDS = re.compile(r"(?<=[0-9]),(?=[1-9][0-9]{2}(?![0-9]))")
_DECIMAL_COMMA = re.compile(r"(-?[0-9]++)(?:,|\{,\})([0-9]++)((?: ?%| [^,0-9]++)?)")
_BOLD_PRODUCT = re.compile(r"\\mathbf ?\{\w\}\s*+(?:\\times|\\cdot)?\s*+\(?\\mathbf")
_BRACKETED = re.compile(r"(?<!\\)[(\[]|\\\{")
_ASIDE = re.compile(r"(.*[^\s\\])(?:\s|\\[ ,;])++\((?:or |i\.e\.,? |= ?)?([^()]*[0-9][^()]*+)\)")
# Letters at a value's end that may be a unit: `12 m`, `3 km/h`, `5 m/s^2`, `9.8 N m`.
_SYMBOL = r"[A-Za-zµμΩΩ]{1,4}+(?![A-Za-z])"
_UNIT = re.compile(
    rf"(?<=[0-9}})π¼-¾])((?:[\s~$]|\\[ ,;)]){{0,4}}+)(\(?)({_SYMBOL})"
    rf"((?:\.? ?[/·*]? ?[A-Za-z]++|[²³]|\^\{{?-?[0-9]\}}?){{0,8}}+\.?\)?)(?=\s*+(?:[,;]|$))"
)
_USUAL_SYMBOLS = re.compile("[kcm][mglL]|ft|lbs?|oz|mph|kph|min|sec|hrs?")
_RESPELLINGS = [
    (re.compile(pattern, flags), replacement)
    for pattern, flags, replacement in (
        (r"^([^$]*)\$(?= ?-?[0-9.][^$]*$)(?<!\\\$)", 0, r"\1\\$"),  # a lone one opens no formula
        (r"(?<![\w)*])\*\*([^*]++)\*\*(?![\w(])", 0, r"\1"),
        (r"(?<=[0-9])\^(?:o\b|\{o\})", 0, "°"),
        (r"(?<=[0-9] )\([A-Za-z]++[ -][A-Za-z -]{2,60}s\)$", 0, r"\\text{\g<0>}"),
        (r"(?<=[0-9]) ?[xX] ?(?=10(?:\^|[⁻⁰¹²³⁴-⁹]))", 0, "*"),
        (r"\b([a-z])([0-9]{1,2})(?= ?=)", 0, r"\1_{\2}"),
        (r"^([0-9]++)(?:\^?\{?(?:\\text\{)?(?:st|nd|rd|th)\}{0,2})(?=$| [a-z]{3})", 0, r"\1"),
        (r"(?<=[0-9)])(or|and)(?=[A-Z(])", 0, r" \1 "),
        (r"^(?:~|(?:about|approximately|approx\.|exactly) )", re.I, ""),
    )
]
_TEXT = re.compile(r"\\(?:text(?:bf|it|rm|normal)?|mbox)\s*+\{([^{}]*+)\}")
_REALS = re.compile(
    r"(?:\$?[a-z]\$? (?:is|can be) |for )?(?:the set of )?(?:all |any |every )(?:the )?"
    r"real(?:s| numbers?| values?)?(?: (?:of )?\$?[a-z]\$?)?"
    r"(?:,? except (?:for )?(?:\$?[a-z] ?= ?)?(.+))?|(?:the )?(?:set of )?real(?:s| numbers)",
    re.IGNORECASE,
)
_SPELT = "|".join(wording.NUMBERS)
_SPELT_OUT = re.compile(rf"((?i:(?:{_SPELT})(?:(?<=ty)[ -](?:{_SPELT}))?))((?: [a-z]++)*+)")
_NOTHING = re.compile(r"(?:the )?empty set|(?:there (?:is|are) )?no (?:real )?solutions?", re.I)


def of_gold(gold: str, *, listed: bool = False) -> Node:
    """Return a gold answer's one tree. Raise `Unreadable` unless it is wholly mathematics.

    `27,400` is one number, unless the question asks for a list or it stands in brackets.
    """
    if _BOLD_PRODUCT.search(gold):
        raise Unreadable("a product of vectors or matrices depends on their order")
    text = _respelt(gold)
    bare_commas = not re.search(r"[0-9],0[0-9]{2}|, ", text)
    if bare_commas and (listed or _BRACKETED.search(re.sub(r"\([a-z ]++\)|\\[(\[]", "", text))):
        text = _COMMA_THOUSANDS.sub(", ", text)
    if text.startswith("0,") and (decimal := _DECIMAL_COMMA.fullmatch(text)) and not listed:
        text = decimal.expand(r"\1.\2\3") if len(decimal[2]) > 1 else text
    try:
        return _tree(_with_units(text, surely=True))
    except Unreadable:
        return _tree(text)


def of_answer(answer: str, *, in_prose: bool = True, check_working: bool = False) -> list[Node]:
    """Return each tree that an answer may stand for, as a formula or as a sentence about one."""
    if len(answer) > MAX_PROSE_CHARS:
        raise OverLimit(f"the answer is longer than {MAX_PROSE_CHARS:,} characters")
    try:
        return _of_formula(answer, check_working)
    except Unreadable as error:
        if isinstance(error, OverLimit) and len(answer) <= MAX_CHARS:
            raise
        if not in_prose or (stated := prose.stated(answer)) is None:
            raise
    return _of_formula(stated, check_working)


def _of_formula(answer: str, check_working: bool) -> list[Node]:
    trees, fault = [], None
    for spelling in dict.fromkeys(_spellings(answer)):
        try:
            trees.append(_tree(spelling, check_working=check_working))
        except OverLimit:
            raise
        except Unreadable as error:
            fault = fault or error
    if fault and not trees:
        raise fault
    return trees


def _spellings(answer: str) -> Iterator[str]:
    """Yield the answer with each sense of its commas, its last letters and its last bracket."""
    yield (text := _respelt(answer))
    yield _with_units(text, surely=False)
    if not re.search(r"[0-9],0[0-9]", text):
        yield _COMMA_THOUSANDS.sub(", ", text)
    decimal = _DECIMAL_COMMA.fullmatch(text)
    if decimal and (len(decimal[2]) != 3 or decimal[1].lstrip("-") == "0"):
        yield _with_units(decimal.expand(r"\1.\2\3"), surely=False)
    if aside := text.endswith(")") and len(text) < 200 and _ASIDE.fullmatch(text):
        yield ", ".join(aside.groups())  # as in `3/4 (0.75)`, where both must be right


def _tree(text: str, *, check_working: bool = False) -> Node:
    return normal(parse.tree(text, depth=MAX_DEPTH), check_working=check_working)


def _respelt(text: str) -> str:
    """Return the text with what people write in words or in haste put as the grammar reads it."""
    if len(text) > MAX_CHARS:
        raise OverLimit(f"the formula is longer than {MAX_CHARS:,} characters")
    text = text.strip()
    if text.isdigit():
        return text
    if phrase := in_symbols(text):
        return phrase
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    if "\\frac" in text:  # `\frac 1 100` has two numbers
        return text
    return _SPACED_THOUSANDS.sub(lambda found: found[0].replace(" ", ""), text)


def in_symbols(text: str) -> str | None:
    """Return the formula for a phrase such as `all real numbers`, or a number that is spelt out."""
    words = " ".join(_TEXT.sub(r" \1 ", text).split()).removesuffix(".")
    if reals := _REALS.fullmatch(words):
        return rf"\R \setminus \{{{reals[1]}\}}" if reals[1] else r"\R"
    if _NOTHING.fullmatch(words):
        return r"\emptyset"
    if not (spelt := _SPELT_OUT.fullmatch(words)):
        return None
    number = sum(wording.NUMBERS[word] for word in re.split("[ -]", spelt[1].lower()))
    return rf"{number} \text{{{spelt[2]}}}"


def _with_units(text: str, *, surely: bool) -> str:
    """Mark a unit's symbol as text, since the grammar reads `cm` as a product.

    If `surely`, only where it is more likely one: `12 m` has a unit, and `12m` a variable.
    """

    def marked(found: re.Match[str]) -> str:
        space, bracket, symbol, rest = found.groups()
        loose = space and symbol in ("K", "C", "F", "t") and not surely
        after_number = not re.search(r"[+=^\\]", text[: found.start()])
        likely = _USUAL_SYMBOLS.fullmatch(symbol) or (space and (symbol[1:] or after_number))
        if not (loose or ((likely or not surely) and units.is_symbol(symbol))):
            return found[0]
        return rf" {bracket}\text{{{symbol}}}{rest}"

    return _UNIT.sub(marked, text)
