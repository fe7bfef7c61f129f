"""Gold answers that are not mathematics: dates, times of day, ranges, codes and words."""

import calendar
import re
import unicodedata

from gym_core import Unreadable
from gym_core_data.maths import units, wording

MAX_CHARS = 20_000

_QUOTES = str.maketrans("‘’“”–—−", "''\"\"---")
_STYLE = re.compile(r"\\(?:text(?:bf|it|rm|tt|normal)?|mbox|math(?:rm|bf|it|sf))\s*+\{([^{}]*+)\}")
_LAYOUT = re.compile(r"\\[,;: ]|\\q?quad|\\(?:left|right)(?![a-z])|\\[()\[\]]|~|\*\*(?!\w\b|\()")
_ONE_IN_BRACES = re.compile(r"(?<=[_^])\{\s*+(\w)\s*+\}")
_INITIALS = re.compile(r"\b(?:[^\W\d_]\.){2,}+|(?<![a-z])[ap]\. ?m\b\.?", re.IGNORECASE)
_TOKEN = re.compile(r"[0-9]++(?:[.,][0-9]++)*+|\\?[^\W\d_]++|\S")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:,[0-9]{3})++")
_IDLE = {",", ";", "and", "&", ".", '"', "'", "!", "-"}

_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr, [""] * 9 + ["sept"])
    for number, name in enumerate(names)
    if name
}
_NUMERIC_DATE = re.compile(r"([0-9]{1,4})([-/.])([0-9]{1,2})\2([0-9]{1,4})")
_DATE_PART = re.compile(r"[0-9]++|[^\W\d_]++|^-|[^\s,./-]")
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|th)\b|\b(?:of|the)\b")
_CLOCK = re.compile(r"([0-9]{1,2})(?: ?: ?([0-5][0-9])(?: ?: ?([0-5][0-9]))?)? ?(?:([ap])m)?", re.I)
_NUMBER = r"[0-9]++(?:[.,][0-9]++)*+"
_RANGE = re.compile(rf"^(?:between ({_NUMBER}) and|(?:from )?({_NUMBER}%?) (?:to|through)) ")
_SPAN = re.compile(rf"(\$?{_NUMBER}%?(?: ?--? ?\$?{_NUMBER}%?)++)((?: [^\W\d_]++)*+)")
_CODE = re.compile(
    rf"[0-9]++(?:/[0-9]++){{2,}}|{_NUMBER}(?: ?x ?{_NUMBER})++|[A-Z](?:-[A-Z]){{2,}}|1[A-Z]"
)
_LETTERS = re.compile(r"[^\W\d_](?: ?[^\W\d_])++")
_FORMULA = re.compile(
    r"inf(?:inity)?|[a-d] ?[a-d]|[x-z] ?[x-z]|m ?n|p ?q|[A-Z](?: (?:and|or) [A-Z])++"
    r"|(?:[a-z] ?)?(?:(?:sin|cos|tan|log|ln|sqrt|pi) ?[rxyz]? ?)++",
)


def plain(text: str) -> str:
    """Return a text without its case, spacing, outer quotes and last full stop."""
    if len(text) > MAX_CHARS:
        return text
    text = " ".join(unicodedata.normalize("NFC", text).translate(_QUOTES).casefold().split())
    text = text.removesuffix(".") or text
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] in "'\"" else text


def unstyled(text: str) -> str:
    """Return a text without LaTeX's styles and spaces, and without the dots in `p.m.`."""
    text = unicodedata.normalize("NFC", text).translate(_QUOTES).replace("\\!", "")
    text = _STYLE.sub(r" \1 ", _STYLE.sub(r" \1 ", text))
    text = _LAYOUT.sub(" ", text.replace("\\%", "%").replace("{,}", ","))
    if text.count("$") % 2 == 0 and "\\$" not in text:
        text = text.replace("$", "")
    text = _INITIALS.sub(lambda found: re.sub("[. ]", "", found[0]), text.replace("\\$", "$"))
    text = re.sub(r"\( ?(\w) ?\)", r"(\1)", " ".join(text.split()))
    return text[1:-1].strip() if re.fullmatch(r"\{[^{},]*+\}", text) else text


def only_looks_like_maths(gold: str) -> bool:
    """Say whether the grammar would misread a gold answer, as it would `10-15` or `Evelyn`."""
    text = unstyled(gold).removesuffix(".")
    clock = _CLOCK.fullmatch(text)
    if span := _SPAN.fullmatch(text):  # but `10 - 4 n` is a formula
        return len(span[2]) != 2 or (span[2][1] in "mgshL" and " -" not in text and "$" not in gold)
    if _LETTERS.fullmatch(text):
        return not (
            _FORMULA.fullmatch(text)
            or re.fullmatch(r"\$[a-zA-Z](?: ?[a-zA-Z])?(?: [a-zA-Z])*+\$", gold)
        )
    return bool(_CODE.fullmatch(text) or _date(text) or (clock and clock[4]))


def same(answer: str, gold: str) -> bool:
    """Say whether an answer is the gold's date, its time of day, or its words in their order."""
    if len(answer) > MAX_CHARS:
        return False
    answer, gold = (unstyled(text).removesuffix(".") for text in (answer, gold))
    if date := _date(gold):
        return date == _date(answer)
    ours, theirs = _CLOCK.fullmatch(gold), _CLOCK.fullmatch(answer)
    if ours and theirs and (ours[4] or (ours[2] and theirs[4])):
        # A gold with no `pm` may be on either clock, so `4:30 pm` is its `4:30` or its `16:30`.
        return _seconds(ours) in (_seconds(theirs), ours[4] or _seconds(theirs, bare=True))
    if gold.isalpha() and re.fullmatch(r"\w(?:(?: | ?\* ?| ?\\cdot ?)\w)++", answer):
        answer = re.sub(r"\\cdot|[ *]", "", answer)
    answer, gold = (_RANGE.sub(r"\1\2-", text) for text in (answer, gold))
    if (ours := _SPAN.fullmatch(gold)) and (theirs := _SPAN.fullmatch(answer)):
        return words(ours[1]) == words(theirs[1]) and _agree(ours[2].split(), theirs[2].split())
    return words(answer) == words(gold)


def _agree(gold: list[str], given: list[str]) -> bool:
    try:
        wording.check(given)
    except Unreadable:
        return gold == given
    return wording.agree(wording.Words(tuple(gold)), wording.Words(tuple(given)), frozenset())


def words(text: str) -> list[str]:
    """Return the tokens of unstyled text, less the punctuation that only parts its words."""
    text = _ONE_IN_BRACES.sub(r"\1", text)
    found = _TOKEN.findall(text.replace("--", "-").replace("×", "x"))
    worded = [len(token) > 1 and token.isalpha() for token in found]
    has_words, kept = any(worded), []
    in_formula = not has_words and "\\" in text  # where `a` and `A` are two variables
    for place, token in enumerate(found):
        before, after = found[place - 1] if place else "", "".join(found[place + 1 : place + 2])
        beside_word = any(worded[max(0, place - 1) : place]) or any(worded[place + 1 : place + 2])
        is_sign = token in ("-", ".") and after[:1].isdigit()
        if token in _IDLE and beside_word and not is_sign:
            continue
        if _THOUSANDS.fullmatch(token):
            token = token.replace(",", "")
        elif before[:1].isdigit() and token.isalpha() and has_words:
            token = units.name_of(token) or token
        kept.append(token if in_formula or token[0] == "\\" else token.casefold())
    has_article = kept[:1] in (["the"], ["an"]) or (found[:1] == ["a"] and worded[1:2] == [True])
    return kept[1:] if has_article and kept[1:] else kept


def _seconds(clock: re.Match[str], *, bare: bool = False) -> int:
    hours, minutes, seconds = (int(part or 0) for part in clock.groups()[:3])
    if clock[4] and not bare and hours <= 12:
        hours = hours % 12 + 12 * (clock[4].lower() == "p")
    return (hours * 60 + minutes) * 60 + seconds


def _date(text: str) -> tuple[object, ...] | None:
    """Return a date's year, month and day, with None for what it leaves out.

    `05/01/2024` may put the day or the month first, so it equals only a date in the same order.
    """
    if numeric := _NUMERIC_DATE.fullmatch(text):
        a, b, c = (int(numeric[group]) for group in (1, 3, 4))
        if len(numeric[1]) == 4:
            return a, b, c
        if len(numeric[4]) != 4:
            return None
        in_doubt = a != b and not max(a, b) > 12 >= min(a, b)
        return (c, a, b, "as written") if in_doubt else (c, min(a, b), max(a, b))
    parts = _DATE_PART.findall(_ORDINAL.sub("", text.lower())) if len(text) < 40 else []
    months = [_MONTHS[part] for part in parts if part in _MONTHS]
    days = [int(part) for part in parts if re.fullmatch("[0-9]{1,2}", part)]
    years = [int(part) for part in parts if re.fullmatch("[0-9]{4}", part)]
    if len(months) != 1 or len(days) > 1 or len(years) > 1 or 1 + len(days + years) != len(parts):
        return None
    return next(iter(years), None), months[0], next(iter(days), None)
