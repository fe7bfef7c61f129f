"""The records of a file or of a Hugging Face data set, one at a time, each with its place."""

import csv
import gzip
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from pydantic import Field, field_validator

from gym_core import InputError, Settings, install_command
from gym_core_families import sheets
from gym_core_families.sheets import Record, column_key, column_names

MAX_RECORD_CHARS = 512_000_000
_CHUNK = 1 << 18
# Between rows: an array's own marks, comment lines, and the fence of text pasted from a chat.
_BETWEEN = re.compile(r"(?:[\s,\[\]\ufeff\x1a]++|(?:#|//|```)[^\n]*+\n)*+")
_HUB_NAME = re.compile(r"[\w.-]+/[\w.-]+")
_FOR_TESTING = re.compile(r"(?<![a-z])(?:test|val(?:id|(?![a-z]))|dev(?![a-z])|eval|h[eo]ld_?out)")
_EVERY_SPLIT = "all"
_WORKBOOKS = (".xlsx", ".xlsm")


class FileSettings(Settings):
    path: str | None = Field(
        None, description="A file, a folder of files, or a Hugging Face data set's name."
    )
    split: str | None = Field(
        None, description="A split, a sheet, a value of the column `split`, or `all`."
    )
    subset: str | None = Field(None, description="A Hugging Face configuration, as in `main`.")
    encoding: str = Field("utf-8-sig", description="Of a text file, as in cp1252 or utf-16.")
    bad_rows: int | None = Field(
        None, ge=0, description="How many may be left out: by default 5%, and none of a benchmark."
    )

    @field_validator("path")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        """A run may go on from another working directory."""
        local = Path(path).expanduser() if path else None
        return str(local.resolve()) if local and local.exists() else path

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        """The rows themselves must stay as they are, which their digest sees to."""
        return key[0] in ("path", "encoding", "split", "bad_rows")


def records(settings: FileSettings, wanted: Collection[str]) -> Iterator[Record]:
    """Yield the chosen split's records. A table's header is the line with the `wanted` columns."""
    if not settings.path:
        raise InputError("is required: the file of rows", ("settings", "path"))
    path, keys = Path(settings.path), {*map(column_key, wanted)}
    is_name = _HUB_NAME.fullmatch(settings.path) and not path.parent.is_dir()
    if path.is_dir() and (files := _loose_files(path, settings.encoding, keys)):
        return _of_split(
            _of_folder(path, files, settings.encoding, keys), settings.split, path.name
        )
    if path.is_dir() or (is_name and _suffix(path) not in _SUFFIXES):
        return _of_hugging_face(settings)
    if not path.exists():
        raise InputError(f"there is no file {path}", ("settings", "path"))
    return _of_split(_of_file(path, path.name, settings.encoding, keys), settings.split, path.name)


def is_table(settings: FileSettings) -> bool:
    """Say whether the file may have come from a spreadsheet."""
    suffix = _suffix(Path(settings.path or ""))
    return suffix in _WORKBOOKS or _OF_TEXT.get(suffix) is _of_csv


def separator(settings: FileSettings, wanted: Collection[str]) -> str | None:
    """Return what parts the cells of a table in text. Other files have none."""
    if _OF_TEXT.get(_suffix(path := Path(settings.path or ""))) is not _of_csv:
        return None
    with _opened(path, settings.encoding) as file:
        return sheets.header_in(sheets.top(file), {*map(column_key, wanted)})[1]


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _of_split(found: Iterable[Record], split: str | None, name: str) -> Iterator[Record]:
    """Keep the records whose column `split` has this value. Test rows never mix in unasked."""
    chosen, seen = split and column_key(split), dict[str, None]()
    for where, record in found:
        if isinstance(record, InputError) or chosen == _EVERY_SPLIT:
            yield where, record
            continue
        if (column := column_names(tuple(record)).get("split")) is None:
            if chosen and not seen and chosen not in column_key(name):
                reason = f"{name} has no column `split` by which to choose {split!r}"
                raise InputError(reason, ("settings", "split"))
            if not (chosen and seen):
                yield where, record
            continue
        seen[value := column_key(record[column])] = None
        if chosen in (None, value):
            yield where, record
    mixed = len(seen) > 1 and any(map(_FOR_TESTING.search, seen))
    if seen and (chosen not in seen if chosen else mixed):
        raise _which_split(name, seen)


def _which_split(name: str, splits: Iterable[str]) -> InputError:
    named = ", ".join(islice(filter(None, splits), 20))
    return InputError(f"should be one of {name}'s: {named}; or `all`", ("settings", "split"))


def _in_split(found: Iterable[Record], split: str) -> Iterator[Record]:
    """Give records the split that their sheet, folder or key names, unless they have their own."""
    for where, record in found:
        if isinstance(record, InputError) or "split" in column_names(tuple(record)):
            yield where, record
        else:
            yield where, {**record, "split": split}


def _of_file(path: Path, name: str, encoding: str, wanted: set[str]) -> Iterator[Record]:
    if (suffix := _suffix(path)) in _OF_TEXT:
        with _opened(path, encoding) as file:
            yield from _OF_TEXT[suffix](file, name, wanted)
    elif suffix in _WORKBOOKS:
        for sheet, rows in _library("gym_core_families.workbooks", "xlsx").of_workbook(
            path, wanted
        ):
            yield from _in_split(rows, sheet) if sheet else rows
    elif suffix == ".parquet":
        yield from _of_parquet(path)
    else:
        raise InputError(f"{path} should end in {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]}")


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    opened: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opened(path, "rt", encoding=encoding, newline=None) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text; save it as UTF-8, or "
            "name its encoding in the setting `encoding`"
        ) from None
    except (OSError, EOFError, LookupError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _loose_files(folder: Path, encoding: str, wanted: set[str]) -> list[Path]:
    """List the files of a folder like MATH's, with a row in each, or MMLU's, with no headers."""
    for suffix in (".json", ".csv"):
        files = sorted(each for each in folder.rglob(f"*{suffix}") if each.name[0] != ".")
        if not files:
            continue
        with _opened(files[0], encoding) as file:
            if suffix == ".csv":
                return files if sheets.implied_header(sheets.top(file), wanted) else []
            first = [record for _, record in islice(_json_values(file, files[0].name), 2)]
        if len(first) == 1 and isinstance(first[0], Mapping) and _has(first[0], wanted):
            return files
    return []


def _of_folder(
    folder: Path, files: list[Path], encoding: str, wanted: set[str]
) -> Iterator[Record]:
    for path in files:
        inner = path.relative_to(folder)
        found = _of_file(path, str(inner), encoding, wanted)
        yield from _in_split(found, inner.parts[0]) if inner.parts[1:] else found


def _of_csv(file: TextIO, name: str, wanted: set[str]) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_CHARS)
    return sheets.of_text(file, name, wanted)


def _of_json(file: TextIO, name: str, wanted: set[str]) -> Iterator[Record]:
    """JSON Lines, or an array. Rows that one object wraps, as under `data`, are taken out of it."""
    values = _json_values(file, name)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(whole := first[0][1], Mapping) and not _has(whole, wanted):
        tables = {k: v for k, v in whole.items() if isinstance(v, list) and v and _all_rows(v)}
        if tables := {k: v for k, v in tables.items() if len(tables) == 1 or _has(v[0], wanted)}:
            for key, rows in tables.items():
                place = f"{name}, {key}" if len(tables) > 1 else name
                found = ((f"{place}, row {n}", row) for n, row in enumerate(rows, 1))
                yield from _in_split(found, key) if len(tables) > 1 else found
            return
    yield from chain(first, values)


def _has(record: Mapping[str, Any], wanted: set[str]) -> bool:
    return not wanted.isdisjoint(map(column_key, record))


def _all_rows(values: list[Any]) -> bool:
    return all(isinstance(each, dict) for each in values)


def _json_values(file: TextIO, name: str) -> Iterator[Record]:
    """An array is never held whole."""
    decode = json.JSONDecoder(object_pairs_hook=_without_duplicates).raw_decode
    text, place, line, last, row, ended = "", 0, 1, 0, 0, False
    while True:
        start = _BETWEEN.match(text, place).end()  # type: ignore[union-attr]
        line, place = line + text.count("\n", place, start), start
        where = f"{name}, line {line}" + f", row {row + 1}" * (line == last)
        try:
            value, place = decode(text, start)
        except json.JSONDecodeError as error:
            whole = "\n" in text[error.pos + 1 :]  # no value of JSON's runs over a line's end
            if ended or whole:
                if start == len(text):
                    return
                reason = f"not JSON ({error.msg.removesuffix(' at')})"
                # Only a line between two rows is known to cost one row. A cut file has lost more.
                if not text.startswith("\n{", place := text.find("\n", start)):
                    raise InputError(f"{where}: {reason}") from None
                yield where, InputError(reason)
                continue
            if len(text) - start > MAX_RECORD_CHARS:
                raise InputError(
                    f"{where}: a row has over {MAX_RECORD_CHARS:,} characters"
                ) from None
            more = file.read(max(_CHUNK, len(text) - start))
            text, place, ended = text[start:] + (more or "\n"), 0, not more
            continue
        except (RecursionError, ValueError) as error:
            raise InputError(f"{where}: {error!s:.100}") from None
        if not isinstance(value, dict):
            raise InputError(f"{where}: a row is a JSON object, not {value!r:.40}")
        yield where, value
        line, last, row = line + text.count("\n", start, place), line, row + 1


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(k for k in keys if keys.count(k) > 1)!r} has two values")
    return record


def _of_parquet(path: Path) -> Iterator[Record]:
    arrow, parquet = _library("pyarrow", "parquet"), _library("pyarrow.parquet", "parquet")
    try:
        with parquet.ParquetFile(path) as file:
            batches = file.iter_batches(1024, use_threads=False)
            rows = chain.from_iterable(batch.to_pylist() for batch in batches)
            yield from ((f"{path.name}, row {n}", row) for n, row in enumerate(rows, 1))
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _of_hugging_face(settings: FileSettings) -> Iterator[Record]:
    datasets, name = _library("datasets", "datasets"), str(settings.path)
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # it would report even a local folder's use
    saved = any(Path(name, file).exists() for file in ("state.json", "dataset_dict.json"))
    try:
        table = (
            datasets.load_from_disk(name) if saved else datasets.load_dataset(name, settings.subset)
        )
    except Exception as error:  # each of its builders has errors of its own
        raise InputError(f"cannot load the data set {name}: {error!s:.500}") from None
    splits = table if isinstance(table, Mapping) else {"": table}
    if len(splits) > 1 and settings.split not in (*splits, _EVERY_SPLIT):
        raise _which_split(name, splits)
    for split in [settings.split] if settings.split in splits else splits:
        place = f"{name}, {split}" if split else name
        found = ((f"{place}, row {n}", row) for n, row in enumerate(splits[split], 1))
        yield from found if len(splits) > 1 else _of_split(found, settings.split, place)


def _library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise InputError(f"this needs {package}: {install_command(f'gym-core[{extra}]')}") from None


_OF_TEXT: dict[str, Callable[[TextIO, str, set[str]], Iterator[Record]]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _of_json),
    **dict.fromkeys((".csv", ".tsv", ".txt"), _of_csv),
}
_SUFFIXES = (*_OF_TEXT, *_WORKBOOKS, ".parquet")
