"""A command line in a config."""

import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _words(written: Any) -> Any:
    if isinstance(written, str):
        return shlex.split(written)
    numbers = isinstance(written, list | tuple)
    return [str(w) if type(w) in (int, float) else w for w in written] if numbers else written


Command = Annotated[tuple[str, ...], BeforeValidator(_words), Field(min_length=1)]


def command_variables() -> dict[str, str]:
    """Return this process's variables, with a `PATH` on which `python` is the one that runs us."""
    folders = (str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath))
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def is_runnable(program: str) -> bool:
    return bool(shutil.which(program, path=command_variables()["PATH"]))


def with_files_in(folder: Path, written: Any) -> Any:
    """Return a command in which each word that names a file in the folder is that file's path."""
    try:
        words = _words(written)
    except ValueError:  # validation will say so
        return written
    if not isinstance(words, list):
        return written
    near = [w for w in words if isinstance(w, str) and "." in w and os.path.isfile(folder / w)]  # noqa: PTH113
    return [str(folder.absolute() / w) if w in near else w for w in words] if near else written
