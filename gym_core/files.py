"""Files that appear whole or not at all, in a folder that one process holds."""

import errno
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gym_core.errors import InputError

PARTIAL = ".partial"
_LOCK = ".lock"


@contextmanager
def locked(folder: Path, first: Path, what: str, is_ours: Callable[[], bool]) -> Iterator[None]:
    """Hold a folder that is ours or empty. `first` is the file that makes it ours."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = {each.name for each in folder.iterdir()}
        # A trainer that failed to start leaves its log, and one that was killed its scratch files.
        logs = {name for name in held if _LOCK in held and name.endswith((".log", PARTIAL))}
        if not is_ours() and held - logs - {_LOCK, first.name + PARTIAL}:
            raise InputError(f"{folder} is not empty, and not {what} folder")
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is working in {folder}") from None
    except OSError as error:
        raise InputError(f"cannot use {folder} as {what} folder: {error.strerror}") from None
    with lock:
        yield


def json_lines(records: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(record, allow_nan=False) + "\n" for record in records)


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
