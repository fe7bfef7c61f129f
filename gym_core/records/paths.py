"""The paths that users give for output: on a file system, and never over someone else's file."""

import os
import re
from pathlib import Path

from gym_core.errors import InputError

# One slash is enough, since `Path` makes `s3:/` of `s3://`. One letter is a Windows drive.
_SCHEME = re.compile(r"\s*([a-z][a-z0-9+.:-]+):[/\\]", re.IGNORECASE)
_MARK = b"\n<!-- gym-core -->\n"  # readers of SVG, PNG and PDF all ignore it at a file's end
_OPENINGS = (
    b"content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-",
    b'<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img"',
)


def output_path(given: str | os.PathLike[str]) -> Path:
    """Return the path with `~` expanded. Refuse a URL, which would name a folder such as `s3:`."""
    text = os.fspath(given)
    if found := _SCHEME.match(text):
        raise InputError(
            f"cannot write to {found[1]}://…, since output goes only to a file system. Give a "
            "local path and copy the result, or a path under which the storage is mounted"
        )
    return Path(os.path.expanduser(text))  # noqa: PTH111  # Path's own raises on an unknown user


def write_own(path: Path, data: bytes) -> None:
    """Write a page or a picture. It may replace only an empty file, or one that gym-core made."""

    def is_known(start: bytes) -> bool:
        return any(opening in start[:400] for opening in _OPENINGS)

    if path.exists() and (size := path.stat().st_size):
        with path.open("rb") as file:
            start, _ = file.read(400), file.seek(max(0, size - len(_MARK)))
            if not (is_known(start) or file.read() == _MARK):
                raise InputError(
                    f"{path} exists, and is no page or picture of gym-core's; choose another"
                )
    # A run and `gym-core report` may write at once, so each has a file of its own to rename.
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(data if is_known(data) else data + _MARK)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
