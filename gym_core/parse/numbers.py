"""Numbers: alone, in equations, by name, and in lists, grids and pairs. Only ASCII digits count."""

import re
from contextlib import suppress
from fractions import Fraction

from gym_core.errors import OverLimit, Unreadable
from gym_core.parse.decoration import HEDGE
from gym_core.parse.grammar import tree
from gym_core.parse.notation import MAX_DIGITS, MAX_EXPONENT, decimal, excerpt

MAX_NUMBER_CHARS = 1000  # with MAX_EXPONENT, this keeps a fraction's parts below MAX_DIGITS
MAX_LINES = 50_000
MAX_NUMBERS = 500_000  # in a list, a grid or a list of pairs

_INTEGER = re.compile(r"[+\-−]?[0-9]+")
_ASCII_INTEGER = re.compile(r"-?[0-9]++")
_GROUPED = re.compile(
    r"[+\-−]?[0-9]{1,3}(?:(?:,|\{,\}|\\[, ]|,\\! ?|[ \u00a0\u2009\u202f])[0-9]{3})++"
)
_GROUPING = re.compile(r"[,{}\\!\s]")
_LATEX_THOUSANDS = re.compile(r"(?<=[0-9])(?:\{,\}|,\\! ?)(?=[0-9]{3}(?![0-9]))")
_WITH_COMMAS = re.compile(r"[+\-−]?[1-9][0-9]{0,2}(?:,[0-9]{3})++")
_LATEX_SPACE = re.compile(r"\\(?:[,;: ]|q?quad|left|right)|~")
_BRACKETS = (("[", "]"), ("(", ")"), ("\\{", "\\}"), ("{", "}"))
_LATEX_TABLE = re.compile(r"\\begin\{array\}\{[lcr| ]*\}|\\(?:begin|end)\{[A-Za-z]+\}|\\hline")
_ROW_END = re.compile(r"[\r\n;\]]|\\\\")
_CELL_BORDERS = str.maketrans("[|&,", "    ")
_SPACED_DIGITS = re.compile(r"[0-9](?:[ \n][0-9])*+")
_DIGIT_VALUES = bytes.maketrans(b"0123456789", bytes(range(10)))
_RULE = re.compile(r"[\s+=:-]*")
_PAIR = re.compile(r"[(\[]\s*+([^\s,()\[\]]++)\s*+,\s*+([^\s,()\[\]]++)\s*+[)\]]")
_BETWEEN_PAIRS = re.compile(r"(?:[\s,;\[\]→]|[-=]>|\\to|\\rightarrow)*+")
_DECIMAL = re.compile(r"-?[0-9]++\.[0-9]++")
_WORKING = re.compile(r"(?:[^\W_]|[\s_{}()\[\]+\-−*×·⋅÷/^!.,'\\])++")
_NAME = re.compile(r"[^0-9]*+|[A-Za-z]_?\{?[0-9]++\}?")

_MAX_SIDES = 20
_EQUALS = re.compile(r"=|≈|\\approx")
_GROUP = re.compile(r"\([^()]*+\)|\{[^{}]*+\}|\\[,;]|(?<=[0-9]),(?=[0-9]{3})")
_LISTING = re.compile(r"[,;\n]|\\\\|\band\b")

MAX_VALUES_CHARS = 50_000

_VARIABLE = r"[xX](?:\\?_)?\{?([0-9]{1,4})\}?"
_LABEL = re.compile(rf"{_VARIABLE}\s*+&?[=:]\s*+")
_TUPLE = re.compile(rf"\s*+[(\[]?((?:\s*+{_VARIABLE}\s*+,)++\s*+{_VARIABLE})\s*+[)\]]?\s*+=")
_SEPARATOR = re.compile(r"\\(?:[\\,; ]|q?quad|left|right)|[,;$()\[\]]|\band\b")
_SPACED_SLASH = re.compile(r" ?/ ?")


def integer(text: str) -> int:
    """One integer: `-12`, `1,234,567`, `36.0`, or the end of an equation such as `2 × 3 = 6`."""
    if len(text) <= MAX_DIGITS and text.isascii() and text.isdigit():
        return int(text)
    text = _value_side(text, exact=False).strip()
    whole, _, decimals = text.partition(".")
    if decimals in ("0", "00"):  # not "000", which may be a thousand
        text = whole
    return _plain(_GROUPING.sub("", text) if _GROUPED.fullmatch(text) else text)


def number(text: str) -> Fraction:
    """One rational number, exactly: `-3`, `0.25`, `1e-3`, `3/4`, `\\frac{3}{4}` or `x = 2`.

    Of `3/14 ≈ 0.214`, it is the first.
    """
    if len(text) > MAX_NUMBER_CHARS:
        raise OverLimit(f"the number is longer than {MAX_NUMBER_CHARS:,} characters")
    if _ASCII_INTEGER.fullmatch(text):
        return Fraction(int(text))
    return _rational(_value_side(text, exact=True))


def _value_side(text: str, *, exact: bool) -> str:
    """Of an equation, the side that is the answer. Any others that are numbers must agree."""
    if "=" not in text and "≈" not in text and "\\approx" not in text:
        return text
    if len(text) > 3 * MAX_DIGITS:
        raise OverLimit(f"the equation is longer than {3 * MAX_DIGITS:,} characters")
    *earlier, last = sides(text)
    if not earlier[0]:  # as in `≈ 0.214`
        del earlier[0]
    named = [side for side in earlier if _NAME.fullmatch(side)]
    if not all(map(_WORKING.fullmatch, earlier)) or named != earlier[: len(named)] or named[1:]:
        raise Unreadable(f"{excerpt(text)} is not one value")
    stated = []
    for side in earlier:
        with suppress(Unreadable):
            stated.append((side, _rational(side)))
    unit = Fraction(1, 10 ** min(len(last.partition(".")[2]), MAX_EXPONENT))
    if any(abs(value - _rational(last)) >= unit for _, value in stated):
        raise Unreadable(f"{excerpt(text)} gives two values")
    return stated[0][0] if stated and exact else last


def _rational(text: str) -> Fraction:
    if len(text) > MAX_NUMBER_CHARS:
        raise OverLimit(f"the number is longer than {MAX_NUMBER_CHARS:,} characters")
    bare = text.strip().replace("−", "-")
    if _INTEGER.fullmatch(bare):
        return Fraction(int(bare))
    if _GROUPED.fullmatch(bare) and bare.lstrip("+-")[0] != "0":  # 0,125 is no thousand
        return Fraction(integer(bare))
    if _DECIMAL.fullmatch(bare):
        return decimal(bare)
    read = tree(bare, ())
    if (value := read.as_number()) is None or "mixed" in (n.kind for n in (read, *read.parts)):
        raise Unreadable(f"{excerpt(text)} is not a number")
    return value


def integers(text: str) -> list[int]:
    """One or more integers between spaces or commas, with or without brackets around them.

    A comma marks thousands where spaces part the items, as in `1,200 3,400`.
    """
    if "\\" in text or "~" in text or "{" in text:
        text = _LATEX_SPACE.sub(" ", _LATEX_THOUSANDS.sub("", text))
    text = text.strip()
    for left, right in _BRACKETS:
        if text.startswith(left) and text.endswith(right):
            text = text[len(left) : -len(right)]
            break
    if "," in text and _WITH_COMMAS.search(text):
        text = _ungrouped(text)
    words = text.replace(",", " ").replace(";", " ").split(maxsplit=MAX_NUMBERS)
    _check_count(len(words))
    if not words:
        raise Unreadable("there are no numbers")
    return _all_plain(words)


def _ungrouped(text: str) -> str:
    words = [word.rstrip(",;") for word in text.split(maxsplit=MAX_NUMBERS)]
    joined = [word for word in words if "," in word]
    if len(words) == 1 or not all(map(_WITH_COMMAS.fullmatch, joined)):
        return text
    if len(joined) == len(words) == len(text.strip().splitlines()):  # a list may have been wrapped
        if text.count(",") > sum(word.count(",") for word in words):
            return text
        raise Unreadable(f"the comma in {excerpt(words[0])} may part two numbers, or thousands")
    return " ".join(words).replace(",", "")


def grid(text: str, *, digits: bool = False) -> list[list[int]]:
    """Rows of integers: a row a line, nested lists, or a Markdown or LaTeX table.

    Rows may differ in length. With `digits`, `1234` and `12 34` are each four cells.
    """
    if len(text) <= MAX_DIGITS and _SPACED_DIGITS.fullmatch(text):
        return [list(line[::2].translate(_DIGIT_VALUES)) for line in text.encode().split(b"\n")]
    rows, count = [], 0
    lines = _ROW_END.split(_LATEX_TABLE.sub(" ", text), MAX_LINES)
    if len(lines) > MAX_LINES:
        raise OverLimit(f"the grid has more than {MAX_LINES:,} lines")
    for line in lines:
        line = line.translate(_CELL_BORDERS)
        if not _RULE.fullmatch(line):
            cells = line.split(maxsplit=MAX_NUMBERS)
            if digits and (joined := "".join(cells)).isdigit() and len(set(map(len, cells))) == 1:
                cells = list(joined[: MAX_NUMBERS + 1])
            _check_count(count := count + len(cells))
            rows.append(_all_plain(cells))
    if not rows:
        raise Unreadable("there are no rows")
    return rows


def coordinates(text: str) -> list[tuple[int, int]]:
    """One or more pairs such as `(2, 0)`, in a list or joined by arrows."""
    parts = _PAIR.split(text, MAX_NUMBERS // 2 + 1)
    _check_count(len(parts) // 3 * 2)
    if len(parts) == 1 or not all(map(_BETWEEN_PAIRS.fullmatch, set(parts[::3]))):
        raise Unreadable(f"{excerpt(text)} is not a list of pairs")
    return list(zip(_all_plain(parts[1::3]), _all_plain(parts[2::3]), strict=True))


def _check_count(count: int) -> None:
    if count > MAX_NUMBERS:
        raise OverLimit(f"there are more than {MAX_NUMBERS:,} numbers")


def _all_plain(words: list[str]) -> list[int]:
    joined = "".join(words)
    short = len(joined) <= MAX_DIGITS or max(map(len, words)) <= MAX_DIGITS
    if short and joined.isascii() and "_" not in joined:  # then int() reads only what _plain does
        try:
            return list(map(int, words))
        except ValueError:
            pass
    return [_plain(word) for word in words]


def _plain(word: str) -> int:
    if not _INTEGER.fullmatch(word):
        raise Unreadable(f"{excerpt(word)} is not an integer")
    if len(word) > MAX_DIGITS:
        raise OverLimit(f"a number has more than {MAX_DIGITS:,} digits")
    return int(word.replace("−", "-"))


def sides(text: str) -> list[str]:
    """The sides of `a = b ≈ c`. Several equations, or one with an alternative, are refused."""
    found = [side.strip().removesuffix("\\\\") for side in _EQUALS.split(text, _MAX_SIDES)]
    for side in found[:-1]:
        if HEDGE.search(side) or _LISTING.search(_GROUP.sub("", side)):
            raise Unreadable("there is more than one answer")
    return found


def values(text: str) -> list[Fraction]:
    """Those of x1, x2 and so on: `2, 3/4`, `x2 = 3/4, x1 = 2` or `(x1, x2) = (2, 3/4)`."""
    if len(text) > MAX_VALUES_CHARS:
        raise OverLimit(f"the answer is longer than {MAX_VALUES_CHARS:,} characters")
    names: list[str] = []
    if head := _TUPLE.match(text):
        names, text = re.findall(_VARIABLE, head[1]), text[head.end() :]
    before, *labelled = _LABEL.split(_SPACED_SLASH.sub("/", _SEPARATOR.sub(" ", text)))
    if labelled and (names or before.strip()):
        raise Unreadable("some of the values have a name, and some have none")
    words = labelled[1::2] or before.split() or [""]
    if len(words) > 1 and "=" in before:  # another name may well give another order
        raise Unreadable(f"the names should be x1 to x{len(words)}, each once")
    found = [number(word) for word in words]
    if not (order := [int(name) for name in names or labelled[::2]]):
        return found
    if sorted(order) != list(range(1, len(found) + 1)):
        raise Unreadable(f"the names should be x1 to x{len(found)}, each once")
    return [value for _, value in sorted(zip(order, found, strict=True))]
