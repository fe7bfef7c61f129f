"""The records of a table, from the lines of delimited text or from a sheet's cells."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from string import ascii_uppercase
from typing import Any

from gym_core import InputError

log = logging.getLogger(__name__)

Record = tuple[str, Mapping[str, Any] | InputError]
"""A place, as in `train.csv, line 7`, and its cells by column, or why they cannot be read."""
Line = tuple[str, Sequence[Any]]
_TITLE_LINES = 20
_TOTAL = re.compile(
    r"(?:(?:grand|sub)[ -]?)?totals?(?: general)?|sum(?:me|a)?|gesamt(?:summe|ergebnis)?|totale"
    r"|totaal|average|итого|合计|合計",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[-−+(]?[$€£]?[0-9.,'\s]*+[%€)]?|=.*|#.*")


class Typed(str):
    """The text of a cell that holds a number, so its decimal mark is a point in any country."""


def column_key(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).replace("\ufeff", "").strip().casefold())


@lru_cache(maxsize=16)
def column_names(columns: tuple[str, ...]) -> dict[str, str]:
    """Return each column's name by its key."""
    return {column_key(name): name for name in columns}


def top(lines: Iterable[Any]) -> list[Any]:
    """Take the lines among which the header is looked for."""
    return list(islice(lines, _TITLE_LINES))


def of_text(file: Iterator[str], name: str, wanted: set[str]) -> Iterator[Record]:
    first = top(file)
    implied = implied_header(first, wanted)
    skipped, delimiter = (0, ",") if implied else header_in(first, wanted)
    lines = _split(chain(first[skipped:], file), delimiter, name, skipped + 1)
    advice = f"; put quotes around any text with a {delimiter!r} in it"
    return under_header(chain([(name, implied)] if implied else [], lines), wanted, advice)


def header_in(lines: list[str], wanted: set[str]) -> tuple[int, str]:
    """Return the header's line and separator. With none, the first line's columns get named."""

    def rank(choice: tuple[int, str]) -> tuple[int, int, int]:
        cells = next(csv.reader([lines[choice[0]]], delimiter=choice[1], skipinitialspace=True), [])
        return wanted_in(cells, wanted), -choice[0], len(cells)

    choices = [(place, delimiter) for place in range(len(lines)) for delimiter in ",\t;|"]
    return max(choices, key=rank, default=(0, ","))


def implied_header(lines: list[str], wanted: set[str]) -> list[str]:
    """Name the columns of a table with no header, in MMLU's form: question, options, letter."""
    rows = [cells for cells in csv.reader(lines) if cells]
    if len(lines) == _TITLE_LINES:  # the last row may have been cut
        rows = rows[:-1]
    letters = [*ascii_uppercase[: max(0, len(rows[0]) - 2)]] if rows else []
    alike = all(len(cells) == len(letters) + 2 and cells[-1] in letters for cells in rows)
    if len(letters) < 3 or not alike or column_key(rows[0][0]) in wanted:
        return []
    return ["question", *(f"option_{letter}" for letter in letters), "answer"]


def wanted_in(cells: Iterable[Any], wanted: set[str]) -> int:
    """Count the wanted columns that these cells name."""
    return len(wanted & {*map(column_key, cells)})


def _split(source: Iterator[str], delimiter: str, name: str, number: int) -> Iterator[Line]:
    """Yield each row's cells. Tabs are often written with no quoting, so a quote may be text."""
    taken: list[str] = []
    again: list[str] = []

    def take() -> str | None:
        if (line := again.pop() if again else next(source, None)) is not None:
            taken.append(line)
        return line

    def is_whole(line: str) -> bool:
        return delimiter == "\t" and line.count("\t") + 1 == width > 1 and line[0] != "\t"

    def new_reader() -> Iterator[list[str]]:
        return csv.reader(iter(take, None), delimiter=delimiter, skipinitialspace=True, strict=True)

    reader, width = new_reader(), 0
    while True:
        taken.clear()
        where = f"{name}, line {number}"
        try:
            if (cells := next(reader, None)) is None:
                return
            stray = len(taken) > 1 and all(is_whole(line) for line in taken if line != "\n")
        except csv.Error as error:
            if not (stray := is_whole(taken[0])):
                raise InputError(
                    f"{where}: {error}; a cell that starts with a quote ends with one, and doubles "
                    "those inside it"
                ) from None
        if stray:
            cells, reader = taken[0].rstrip("\n").split("\t"), new_reader()
            again += taken[:0:-1]
            del taken[1:]
        assert cells is not None
        number, width = number + len(taken), width or len(cells)
        yield where, cells


def under_header(lines: Iterator[Line], wanted: set[str], advice: str) -> Iterator[Record]:
    """Yield the records under the first line. `advice` is for a row with too many cells."""
    where, cells = next(lines, ("", ()))
    header = [*map(str, cells)]
    keys = [key for key in map(column_key, header) if key in wanted]
    if len(set(keys)) < len(keys):
        raise InputError(f"{where}: two columns have the same name")
    blanks = [""] * len(header)
    for where, cells in lines:
        filled = [text for cell in cells if (text := str(cell).strip(" \t\n\xa0\x1a`"))]
        if not "".join(filled).strip("-–:") or [*cells] == header:  # dashes only rule it off
            continue
        if _is_total(filled):
            log.warning("%s holds totals, and is skipped", where)
        elif any(str(cell).strip() for cell in cells[len(header) :]):
            yield (
                where,
                InputError(f"it has {len(cells)} cells, and the header {len(header)}{advice}"),
            )
        else:
            yield where, dict(zip(header, chain(cells, blanks), strict=False))


def _is_total(filled: Sequence[str]) -> bool:
    """Say whether a row has only a word such as `Total`, and figures."""
    return bool(_TOTAL.fullmatch(filled[0].rstrip(": "))) and all(
        map(_FIGURE.fullmatch, filled[1:])
    )
