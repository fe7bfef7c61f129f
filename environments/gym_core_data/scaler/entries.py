"""A file of SCALER's, and the specs of its environments. Nothing here runs any of its code."""

import json
import os
import re
from functools import cache, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

from gym_core import InputError, PluginSpec

VARIABLE = "GYM_CORE_SCALER_PATH"
PREFIX = "scaler/"
CLASS_PREFIX = "Entry_"
TABLE = Path(__file__).with_name("verdicts.json")
MAX_BYTES = 500_000_000
_SHORT_KEYS = ("params", "difficulty_dict", "output_type", "is_output_unique")
_TEXT_KEYS = ("logic_description", "instruction", "generate_testcase")


def specs(path: str | None = None) -> list[PluginSpec]:
    """List the file's environments. With no file, list those that have a shipped verdict."""
    if not (path := path or os.environ.get(VARIABLE)):
        known = shipped()["environments"]
        return [_spec(name, each["digest"], None, each) for name, each in known.items()]
    return _specs(*_version(path))


@cache
def shipped() -> Any:
    """Return the table that benchmarks/scaler_verdicts.py writes."""
    return json.loads(TABLE.read_bytes())


def entries(path: str) -> dict[str, Any]:
    """Return the file's entries, by their environments' names without the prefix."""
    return _read(*_version(path))


def digest(entry: Any) -> str:
    """Hash all that decides an entry's problems and answers. Its title does not."""
    solutions = entry["solutions"]
    short = json.dumps([solutions["language"], *map(entry.get, _SHORT_KEYS)], sort_keys=True)
    text = "\0".join([short, *(entry[key] for key in _TEXT_KEYS), *solutions["solution"]])
    return blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()


def _version(path: str) -> tuple[Path, int, int]:
    """Return the file, with what tells that it has changed."""
    file = Path(path).expanduser().resolve()
    if not (file.is_file() and os.access(file, os.R_OK)):
        raise InputError(
            f"cannot read {file}; name a file such as SCALER-data/train/SCALER-64.json"
        )
    if (status := file.stat()).st_size > MAX_BYTES:
        raise InputError(f"{file} has more than {MAX_BYTES:,} bytes")
    return file, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=2)
def _specs(file: Path, *version: int) -> list[PluginSpec]:
    by_digest = {each["digest"]: each for each in shipped()["environments"].values()}
    return [
        _spec(name, own := digest(entry), len(entry["difficulty_dict"]) - 1, by_digest.get(own))
        for name, entry in _read(file, *version).items()
    ]


@lru_cache(maxsize=2)
def _read(file: Path, *version: int) -> dict[str, Any]:
    try:
        data = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not JSON: {error}") from None
    if not (isinstance(data, dict) and data):
        raise InputError(f"{file} is not a file of SCALER's, which has an entry for each title")
    named: dict[str, Any] = {}
    for title, entry in data.items():
        if not _is_whole(entry):
            keys = ", ".join((*_TEXT_KEYS, "solutions", "params", "difficulty_dict"))
            raise InputError(f"{file}: the entry {title[:80]!r} must have SCALER's {keys}")
        name = "_".join(re.findall("[a-z0-9]+", title.lower().replace("'", "")))[:80]
        if name in named or not name:
            name += f"_{blake2b(ascii(title).encode(), digest_size=4).hexdigest()}"
        named[name] = entry
    return named


def _is_whole(entry: Any) -> bool:
    match entry:
        case {
            "solutions": {"solution": [*codes], "language": [*languages]},
            "params": {},
            "difficulty_dict": {"0": _},
        }:
            texts = (*map(entry.get, _TEXT_KEYS), *codes)
            return len(codes) == len(languages) and all(type(each) is str for each in texts)
    return False


def _spec(name: str, digest: str, top: int | None, verdict: Any) -> PluginSpec:
    sound = verdict and verdict["sound_levels"]
    return PluginSpec(
        PREFIX + name,
        "environment",
        f"{__package__}.environment:{CLASS_PREFIX}{name}",
        f"{name}, from SCALER.",
        family="scaler",
        max_difficulty=top,
        faults=tuple(verdict["faults"]) if verdict else (),
        sound_levels=(sound[0], sound[1]) if sound else None,
        checked=verdict["checked"] if verdict else None,
        digest=digest,
        compiles=True,
    )
