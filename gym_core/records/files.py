"""Files that appear whole or not at all, in a folder that one process holds; JSON Lines."""

import errno
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from filelock import FileLock, Timeout

from gym_core.contracts.verdict import plain_number
from gym_core.errors import InputError

PARTIAL = ".partial"
SOURCE = ".source"
"""In a run folder that was named by default: the path of the config file that it is for."""
_LOCK = ".lock"
MAX_LINE_BYTES = 32_000_000
_ENCODER = json.JSONEncoder(allow_nan=False, default=plain_number)

T = TypeVar("T")


@contextmanager
def locked(folder: Path, first: Path, what: str, is_ours: Callable[[], bool]) -> Iterator[None]:
    """Hold a folder that is ours or empty. `first` is the file that makes it ours."""
    check_usable(folder, first, what, is_ours)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is working in {folder}") from None
    except OSError as error:
        raise InputError(f"cannot use {folder} as {what} folder: {error.strerror}") from None
    with lock:
        yield


def check_usable(folder: Path, first: Path, what: str, is_ours: Callable[[], bool]) -> None:
    """Refuse a folder that is neither ours, nor empty, nor still to be made."""
    try:
        held = {each.name for each in folder.iterdir()}
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"cannot use {folder} as {what} folder: {error.strerror}") from None
    # A trainer that failed to start leaves its log, and one that was killed its scratch files.
    logs = {name for name in held if _LOCK in held and name.endswith((".log", PARTIAL))}
    if not is_ours() and held - logs - {_LOCK, SOURCE, first.name + PARTIAL}:
        raise InputError(f"{folder} is not empty, and not {what} folder")


def json_lines(records: Iterable[Mapping[str, Any]]) -> str:
    return "".join(_ENCODER.encode(record) + "\n" for record in records)


def append(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    if text := json_lines(records):
        with path.open("a", encoding="utf-8") as file:
            file.write(text)


def write(path: Path, text: str | Iterable[str]) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines([text] if isinstance(text, str) else text)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    publish(partial, path)


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    write(path, json.dumps(record, indent=2) + "\n")


def publish(partial: Path, final: Path) -> None:
    """Rename a file or a folder into place once it is on the disk, and put its name there too."""
    for path in [*partial.rglob("*"), partial]:
        sync(path)
    partial.replace(final)
    sync(final.parent)


def sync(path: Path) -> None:
    """Put a file's bytes, or the names in a folder, on the disk."""
    if not path.is_dir():
        with path.open("ab") as file:
            os.fsync(file.fileno())
    elif os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # as on some network file systems
                raise
        finally:
            os.close(descriptor)


def map_lines(file: str, work: Callable[[dict[str, Any]], T]) -> Iterator[tuple[int, T]]:
    """Yield each line's number and result as it is read, so that a bad line loses none before."""
    name = "stdin" if file == "-" else file
    with _open(file) as stream:
        for number in count(1):
            line = stream.readline(MAX_LINE_BYTES + 1)
            if not line:
                return
            try:
                if (record := _parse(line)) is not None:
                    yield number, work(record)
            except InputError as error:
                raise InputError(f"{name}, line {number}: {error}") from None


def field(line: dict[str, Any], key: str, kind: type, in_words: str) -> Any:
    if key not in line:
        raise InputError(f"the key {key!r} is missing")
    if not isinstance(line[key], kind):
        raise InputError(f"{key!r} must be {in_words}")
    return line[key]


def _open(file: str) -> BinaryIO:
    try:
        return sys.stdin.buffer if file == "-" else Path(file).open("rb")
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def _parse(line: bytes) -> dict[str, Any] | None:
    if len(line) > MAX_LINE_BYTES:
        raise InputError(f"longer than the limit of {MAX_LINE_BYTES:,} bytes")
    try:
        text = line.decode("utf-8-sig").strip()
        if not text:
            return None
        record = json.loads(text, object_pairs_hook=_without_duplicates)
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        reason = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        fix = "each line must hold one whole object"
        if text.startswith("["):
            fix += ", and `jq -c '.[]'` makes such lines of an array"
        raise InputError(f"not JSON ({reason}); {fix}") from None
    except RecursionError:
        raise InputError("nested too deeply") from None
    except ValueError:
        raise InputError("a number has too many digits") from None
    if not isinstance(record, dict):
        raise InputError("each line must hold one JSON object")
    return record


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record:
            raise InputError(f"the key {key[:80]!r} has two values")
        record[key] = value
    return record
