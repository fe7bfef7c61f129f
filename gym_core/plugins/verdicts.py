"""What `check` found of the user's own environments, kept by the digest of their code."""

import json
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

from gym_core.cache import cache_folder

_JUDGING = ("checking", "contracts", "parse")


def file_of(name: str, digest: str) -> Path:
    """The name counts, since it seeds the problems that are checked."""
    key = blake2b(f"{name} {digest}".encode(), digest_size=16).hexdigest()
    return cache_folder(f"verdicts/{_checker()}") / f"{key}.json"


def stored(name: str, digest: str) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        return dict(json.loads(file_of(name, digest).read_bytes()))
    return None


@cache
def _checker() -> str:
    """Hash the code that decides a verdict, so that no verdict outlives a change to it."""
    files = (file for name in _JUDGING for file in (Path(__file__).parents[1] / name).glob("*.py"))
    return blake2b(b"".join(map(Path.read_bytes, sorted(files))), digest_size=6).hexdigest()
