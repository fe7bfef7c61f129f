"""The options of a multiple-choice row, and which of them its gold answer means."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from random import Random
from string import ascii_uppercase as LETTERS
from typing import Any, Literal, NamedTuple

from gym_core import InputError
from gym_core_data import columns
from gym_core_data.columns import Cells
from gym_core_families.sheets import column_names

GoldIs = Literal["label", "from_0", "text", "from_1"]
_NUMBERED = re.compile(r"(option|choice|opt?)_?([a-z]|[0-9]{1,2})|()([a-z])")
_WRONG = re.compile(r"(?:(?:incorrect|wrong)_?answer|distractor)s?_?[0-9]*")
_LABELLED = re.compile(r"\(?([A-Za-z]) ?[.):]\s*+(.*)", re.DOTALL)
_LABEL = re.compile(r"(?:(?:option|choice)[ _]?)?\(?(\w{1,2})[.):]?", re.IGNORECASE)
_SEVERAL = re.compile(r"[A-Z](?:(?:[ ,;&]|and)*+[A-Z])++")
_ENOUGH = 1000
_NO_ACCIDENT = 20
"""The right option is first by design if it is so in this many rows, and in all."""


class Options(NamedTuple):
    texts: tuple[str, ...]
    labels: tuple[str, ...]
    """As the file has them, which may be digits."""


class Layout(NamedTuple):
    """Where the rows with some set of columns keep their options."""

    kind: Literal["cell", "columns", "letters", "wrong"]
    """`letters` are columns called A, B and C, which may hold something else."""
    columns: tuple[str, ...]
    labels: tuple[str, ...] = ()


@lru_cache(maxsize=16)
def layout_of(names: tuple[str, ...], setting: str | tuple[str, ...] | None) -> Layout | None:
    if setting is not None:
        if isinstance(setting, str):
            return Layout("cell", (setting,)) if setting else None
        return Layout("columns", setting, tuple(LETTERS))
    keys = column_names(names)
    if cell := next((keys[key] for key in ("choices", "options") if key in keys), None):
        return Layout("cell", (cell,))
    wrong = tuple(name for key, name in keys.items() if _WRONG.fullmatch(key))
    if len(wrong) > 1 or (wrong and "correct_answer" in keys):  # one alone may be a bad example
        return Layout("wrong", wrong)
    series: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for key, name in keys.items():
        if found := _NUMBERED.fullmatch(key):
            series[found[1] or ""][(found[2] or found[4]).upper()] = name
    for prefix, by_label in sorted(series.items(), reverse=True):
        count = len(by_label)
        for labels in (LETTERS[:count], map(str, range(count)), map(str, range(1, count + 1))):
            if count > 1 and {*(ordered := tuple(labels))} == by_label.keys():
                kind: Any = "columns" if prefix else "letters"
                return Layout(kind, tuple(by_label[label] for label in ordered), ordered)
    return None


def stored(cells: Cells, layout: Layout) -> Options | None:
    """Return a row's options as the file has them. A row with none is an open question."""
    for column in layout.columns:
        if not cells.names(column) and "." not in column:
            cells.required(column, "choices")
    values = [cells.get(column) for column in layout.columns]
    fewest = 1 if isinstance(values[0], list) else 2  # MMLU-Pro has a few rows with one
    if layout.kind == "cell":
        options = in_cell(values[0])
    else:
        if layout.kind == "wrong":
            values = [each for value in values for each in _as_list(value)]
        filled = [(n, _text(value)) for n, value in enumerate(values) if _text(value)]
        labels = layout.labels or LETTERS * len(values)
        options = Options(tuple(t for _, t in filled), tuple(labels[n] for n, _ in filled))
    if cells.names("answer_index"):  # MMLU-Pro filled its lists up to ten
        while options.texts[-1:] == ("N/A",):
            options = Options(options.texts[:-1], options.labels[:-1])
    count = len(options.texts) + (layout.kind == "wrong")
    if options.texts and not fewest <= count <= len(LETTERS):
        raise InputError(
            f"{layout.columns[0]!r} should hold 2 to 26 options, not {count}; if the file has no "
            'options, set `choices` to ""'
        )
    return options if options.texts else None


def in_cell(value: Any) -> Options:
    """Read a list, a mapping from labels, ARC's two forms, or options that are typed in a row."""
    if isinstance(value, str):
        value = columns.printed_list(value.strip()) or columns.structured(value)
    if isinstance(value, str):
        value = _typed(value.strip())
    if isinstance(value, Mapping):
        if isinstance(value.get("text"), list):
            pairs = list(zip(value.get("label") or LETTERS, value["text"], strict=False))
        else:  # Parquet gives every row the labels of the longest
            pairs = [(label, text) for label, text in value.items() if text is not None]
        if not all(len(str(label)) <= 2 for label, _ in pairs):
            pairs = pairs[:1]
    elif isinstance(value, list) and value and all(isinstance(each, Mapping) for each in value):
        pairs = [(each.get("label", _letter(n)), each.get("text")) for n, each in enumerate(value)]
    else:
        texts = [*map(_text, _as_list(value))]
        found = [_LABELLED.fullmatch(text) for text in texts]
        if all(each and each[1].upper() == _letter(n) for n, each in enumerate(found)):
            texts = [each[2] for each in found if each]
        pairs = [(_letter(n), text) for n, text in enumerate(texts)]
    return Options(tuple(_text(t) for _, t in pairs), tuple(str(n).upper() for n, _ in pairs))


def _typed(text: str) -> list[str]:
    """Part options at their labels, as in `A) 1 B) 2`, or else at line ends, bars or semicolons."""
    starts: list[int] = []
    for letter in LETTERS:
        label = re.compile(rf"(?<![^\s,;|])\(?{letter} ?[.):]", re.I if text[:2].islower() else 0)
        if not (found := label.search(text, starts[-1] if starts else 0)):
            break
        starts.append(found.start())
    if starts[:1] == [0] and starts[1:]:
        return [
            text[a:b].rstrip(" \n,;|") for a, b in zip(starts, [*starts[1:], None], strict=True)
        ]
    mark = next((mark for mark in "\n|;" if mark in text), "\n")
    return [each for each in text.split(mark) if each.strip()]


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        value = columns.printed_list(value) or value
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(value: Any) -> str:
    return "" if value is None else columns.text(value, "option")


def _letter(place: int) -> str:
    return LETTERS[place : place + 1]


def _by_label(gold: str, options: Options) -> str | None:
    def letter(label: str) -> str | None:
        labels = options.labels if label.isdigit() == options.labels[0].isdigit() else LETTERS
        return LETTERS[labels.index(label)] if label in [*labels[: len(options.texts)]] else None

    if (found := _LABEL.fullmatch(gold)) and (one := letter(found[1].upper())):
        return one
    if _SEVERAL.fullmatch(gold):
        several = [letter(each) or "" for each in re.findall("[A-Z]", gold)]
        distinct = len(set(several)) == len(several)
        return ", ".join(several) if all(several) and distinct else None
    if (found := _LABELLED.fullmatch(gold)) and (one := letter(found[1].upper())):
        return one if found[2] == options.texts[LETTERS.index(one)] else None
    return None


def _by_text(gold: str, options: Options) -> str | None:
    same: Callable[[str], str]
    for same in (str, lambda text: " ".join(text.casefold().split())):
        if same(gold) in (texts := [*map(same, options.texts)]):
            return LETTERS[texts.index(same(gold))]
    return None


def _by_place(first: int) -> Callable[[str, Options], str | None]:
    def letter(gold: str, options: Options) -> str | None:
        place = int(gold.partition(".")[0]) - first if re.fullmatch(r"\d\d?(\.0)?", gold) else -1
        return LETTERS[place] if 0 <= place < len(options.texts) else None

    return letter


_READINGS: dict[GoldIs, Callable[[str, Options], str | None]] = {
    "label": _by_label,
    "from_0": _by_place(0),
    "text": _by_text,
    "from_1": _by_place(1),
}


class Convention(NamedTuple):
    """How a file's gold answers point to their options."""

    gold_is: GoldIs
    fit: float
    """The share of rows whose gold answer can be read so."""
    always_first: bool
    rival: GoldIs | None
    """Another reading that fits as many rows, and gives other answers."""

    def letter(self, gold: str, options: Options) -> str:
        """Return the letter that a gold answer means. A number is read in one way only."""
        others: list[GoldIs] = [] if gold.isdigit() else ["label", "text"]
        for reading in (self.gold_is, *others):
            if letter := _READINGS[reading](gold, options):
                return letter
        raise InputError(f"the answer {gold[:40]!r} is none of the {len(options.texts)} options")


def convention_of(rows: Iterable[tuple[Any, Options]], stated: GoldIs | None) -> Convention:
    """Find the reading that fits most rows, since no one row tells an index from a text."""
    readings = [stated] if stated else [*_READINGS]
    fits, firsts, count, integers = Counter[GoldIs](), Counter[GoldIs](), 0, True
    differing: set[tuple[GoldIs, GoldIs]] = set()

    def leader() -> tuple[GoldIs, GoldIs | None]:
        best, *tied = [each for each in readings if fits[each] == max(fits.values(), default=0)]
        return best, next((each for each in tied if (best, each) in differing), None)

    for count, (gold, options) in enumerate(rows, 1):
        text, integers = columns.text(gold, "answer"), integers and isinstance(gold, int)
        letters = {each: found for each in readings if (found := _READINGS[each](text, options))}
        fits.update(letters.keys())
        firsts.update(each for each, letter in letters.items() if letter == "A")
        differing |= {(a, b) for a, b in combinations(letters, 2) if letters[a] != letters[b]}
        if count % _ENOUGH == 0 and not (found_so := leader())[1] and firsts[found_so[0]] < count:
            break
    best, rival = leader()
    if best == "label" or (best == "from_0" and integers):  # as every program counts
        rival = None
    return Convention(best, fits[best] / (count or 1), firsts[best] == count >= _NO_ACCIDENT, rival)


def right_letters(letters: Iterable[str], texts: Sequence[str]) -> list[str]:
    """Add to the right letters those of any option that has the very same text."""
    letters = list(letters)
    right = {texts[LETTERS.index(each)] for each in letters if len(each) == 1}
    return sorted({*letters, *(LETTERS[n] for n, text in enumerate(texts) if text in right)})


def shuffled(
    texts: Sequence[str], golds: Iterable[str], rng: Random
) -> tuple[tuple[str, ...], list[str]]:
    """Return the options in a new order, and the gold answers with their new letters."""
    order = rng.sample(range(len(texts)), len(texts))
    moved = str.maketrans({LETTERS[old]: LETTERS[new] for new, old in enumerate(order)})
    return tuple(texts[old] for old in order), sorted(gold.translate(moved) for gold in golds)


def are_in(question: str, texts: Sequence[str]) -> bool:
    """Say whether a question already shows each of these options after its letter."""
    return all(text in question for text in texts) and all(
        re.search(rf"(?<!\w){letter} ?[.):]\s*+{re.escape(text)}", question)
        for letter, text in zip(LETTERS, texts, strict=False)
    )


def listed(texts: Sequence[str]) -> str:
    return "".join(f"\n{letter}. {text}" for letter, text in zip(LETTERS, texts, strict=False))
