"""The records of an Excel workbook."""
# mypy: disable-error-code="import-untyped"

import os
import re
from array import array
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from warnings import catch_warnings

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from gym_core import InputError
from gym_core_families.sheets import Line, Record, Typed, top, under_header, wanted_in


class _Texts:
    """A workbook's table of texts, kept in a file, since it has every question of every sheet."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._starts = file, array("q", [0])

    def read(self, source: IO[bytes]) -> None:
        events = iterparse(source, ("start", "end"))
        _, root = next(events)
        for event, node in events:
            if event == "end" and node.tag == f"{{{SHEET_MAIN_NS}}}si":
                text = unescape(Text.from_tree(node).content).replace("\r\n", "\n")
                self._starts.append(
                    self._starts[-1] + self._file.write(text.encode(errors="replace"))
                )
                root.clear()
        self._file.flush()

    def __getitem__(self, number: int) -> str:
        start, end = self._starts[number : number + 2]
        return os.pread(self._file.fileno(), end - start, start).decode()


class _Reader(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as source:
                self.shared_strings.read(source)


def of_workbook(path: Path, wanted: set[str]) -> Iterator[tuple[str | None, Iterator[Record]]]:
    """Yield the records of each visible sheet with a header, and its title if there are several."""
    with _opened(path) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        counts = [
            [wanted_in(cells, wanted) for _, cells in top(_of_sheet(sheet, path.name))] or [0]
            for sheet in visible
        ]
        # A sheet of notes may well have one of the words, but it has not two in a row.
        needed = min(2, max(map(max, counts), default=0))
        tables = [each for each in zip(visible, counts, strict=True) if max(each[1]) >= needed]
        for sheet, found in tables:
            title = sheet.title if len(tables) > 1 else None
            lines = _of_sheet(sheet, f"{path.name}, {title}" if title else path.name)
            yield title, under_header(islice(lines, found.index(max(found)), None), wanted, "")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with TemporaryFile() as file, ExitStack() as stack:
        try:
            reader = _Reader(path, read_only=True, data_only=True)
            stack.enter_context(reader.archive)
            reader.shared_strings = _Texts(file)
            with catch_warnings(action="ignore"):  # about styles, which do not matter here
                reader.read()
        except Exception as error:  # zip, XML and openpyxl each have errors of their own
            raise InputError(f"cannot read {path}: {error}") from None
        yield reader.wb


def _of_sheet(sheet: Any, name: str) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state too small a size, which would lose rows
    try:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            yield f"{name}, row {number}", [_value(cell) for cell in cells]
    except Exception as error:
        raise InputError(f"cannot read {name}: {error}") from None


def _value(cell: Any) -> Any:
    """Return a cell as its user sees it, less any rounding for display."""
    value = cell.value
    if value is None or isinstance(value, str | bool):
        return "" if value is None else value
    if isinstance(value, int | float):
        if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            return Typed(f"{value * 100:.15g}%")
        return float(f"{value:.15g}") if isinstance(value, float) else value  # Excel's precision
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        value = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).removesuffix(":00")
