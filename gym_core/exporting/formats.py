"""Write rows to a file that appears whole or not at all, in the format that its suffix names."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from gym_core.errors import InputError
from gym_core.exporting.rows import Record
from gym_core.extras import install_command
from gym_core.records import files

_GROUP_CHARS = 4_000_000
_CHARS_BESIDE_TEXT = 500  # so that a group of short rows is small in memory too
_EXTRA_INFO = ("env", "split", "difficulty", "params", "seed", "reference")


def check(out: Path, overwrite: bool) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise InputError(f"--out ends in {' or '.join(_WRITERS)}, which {out} does not")
    if out.suffix.lower() == ".parquet" and not find_spec("pyarrow"):
        raise InputError(f"Parquet needs pyarrow: {install_command('gym-core[parquet]')}")
    if out.is_dir():
        raise InputError(f"{out} is a folder")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; give --overwrite to replace it")


def write(out: Path, rows: Iterator[Record], overwrite: bool) -> None:
    if (first := next(rows, None)) is None:
        raise InputError("there are no rows to write")
    partial = out.with_name(f"{out.name}.{os.getpid()}{files.PARTIAL}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    try:
        _WRITERS[out.suffix.lower()](partial, chain([first], rows))
        check(out, overwrite)  # another export may have finished meanwhile
        files.publish(partial, out)
    finally:
        partial.unlink(missing_ok=True)


def _jsonl(path: Path, rows: Iterable[Record]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def _parquet(path: Path, rows: Iterable[Record]) -> None:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    tables = map(pyarrow.Table.from_pylist, _groups(rows))
    first = next(tables)
    # Statistics would keep two whole prompts of each group in memory until the end.
    with ParquetWriter(path, first.schema, write_statistics=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _groups(rows: Iterable[Record]) -> Iterator[list[Record]]:
    group, chars = [], 0
    for index, row in enumerate(rows):
        group.append(_for_verl(row, index))
        chars += _CHARS_BESIDE_TEXT + len(row["problem"]) + len(row.get("reference", ""))
        chars += sum(len(message["content"]) for message in row["prompt"])
        if chars > _GROUP_CHARS:
            yield group
            group, chars = [], 0
    if group:
        yield group


def _for_verl(row: Record, index: int) -> Record:
    texts = (key for key in ("settings", "problem", "grading") if key in row)
    truth: Record = {"env": row["env"], **{key: json.loads(row[key]) for key in texts}}
    return {
        "data_source": row["id"],
        "prompt": row["prompt"],
        "ability": row["family"],
        "reward_model": {"style": "rule", "ground_truth": json.dumps(truth)},
        "extra_info": {"index": index, **{key: row[key] for key in _EXTRA_INFO if key in row}},
    }


_WRITERS: dict[str, Callable[[Path, Iterable[Record]], None]] = {
    ".jsonl": _jsonl,
    ".parquet": _parquet,
}
