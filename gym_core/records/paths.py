"""The paths that users give for output, which must be on a file system."""

import os
import re
from pathlib import Path

from gym_core.errors import InputError

# One slash is enough, since `Path` makes `s3:/` of `s3://`. One letter is a Windows drive.
_SCHEME = re.compile(r"\s*([a-z][a-z0-9+.:-]+):[/\\]", re.IGNORECASE)


def output_path(given: str | os.PathLike[str]) -> Path:
    """Return the path with `~` expanded. Refuse a URL, which would name a folder such as `s3:`."""
    text = os.fspath(given)
    if found := _SCHEME.match(text):
        raise InputError(
            f"cannot write to {found[1]}://…, since output goes only to a file system. Give a "
            "local path and copy the result, or a path under which the storage is mounted"
        )
    return Path(os.path.expanduser(text))  # noqa: PTH111  # Path's own raises on an unknown user
