"""Read what is stored. No lock is needed: a run may be writing, or may have been killed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gym_core.config.source import read_file
from gym_core.errors import InputError, Key

Line = dict[str, Any]

FORMAT = 1
"""Of run folders and of eval folders."""
CONFIG, SUMMARY = "config.yaml", "summary.json"
METRICS, ROLLOUTS = "metrics.jsonl", "rollouts.jsonl"
ERRORS, GENERATOR_ERRORS = "errors.jsonl", "generator_errors.jsonl"


class StoredRun:
    """A run folder, which may not exist yet."""

    def __init__(self, path: Path, config: dict[str, Any] | None = None) -> None:
        self.path, self.config = path, config or {}
        self.model = path / "model"

    @classmethod
    def open(cls, path: Path) -> "StoredRun":
        """A folder that must hold a run, with its config."""
        if not path.is_dir():
            raise InputError(f"there is no folder {path}")
        config = cls(path).stored_config() or {}
        if not {"seed", "environments", "curriculum", "eval", "trainer"} <= set(config):
            raise InputError(f"{path} is not a run folder: it has no {CONFIG} that `train` wrote")
        return cls(path, config)

    def stored_config(self) -> dict[str, Any] | None:
        file = self.path / CONFIG
        stored: dict[str, Any] = read_file(file).data if file.is_file() else {}
        if "format" not in stored:
            return None
        if stored["format"] != FORMAT:
            raise InputError(
                f"{self.path} has run format {stored['format']}, and this gym-core reads "
                f"{FORMAT}; upgrade gym-core"
            )
        return stored

    @property
    def finished(self) -> bool:
        """The summary is the last thing that a run writes."""
        return (self.path / SUMMARY).exists()

    def summary(self) -> dict[str, Any] | None:
        return json.loads((self.path / SUMMARY).read_bytes()) if self.finished else None

    def events(self) -> Iterator[Line]:
        return lines(self.path / METRICS)

    def results(self, step: int) -> Path:
        return self.path / "evals" / f"step-{step:06d}.jsonl"

    def checkpoint(self) -> Path | None:
        return max(self.path.glob("checkpoint/step-*"), key=step_of, default=None)

    def saved(self) -> Any:
        """The last checkpoint's `state` and `log_sizes`. Both are empty in a new run."""
        checkpoint = self.checkpoint()
        if checkpoint is None:
            return {"state": {}, "log_sizes": {}}
        try:
            return json.loads((checkpoint / "state.json").read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"the checkpoint {checkpoint} is damaged: {error}") from None


def step_of(path: Path) -> int:
    return int(path.stem.removeprefix("step-"))


def find_runs(paths: Iterable[Path]) -> list[StoredRun]:
    """Each path is a run, or a folder with runs at any depth. A run named twice counts once."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = []
        for folder, folders, names in os.walk(path):
            folders.sort()
            if CONFIG in names and METRICS in names:
                inside.append(Path(folder))
                folders.clear()
        if path.is_dir() and not inside and not (path / CONFIG).exists():
            raise InputError(f"{path} is not a run folder, and holds none")
        for each in inside or [path]:
            found.setdefault(each.resolve(), each)
    return [StoredRun.open(path) for path in found.values()]


def lines(path: Path) -> Iterator[Line]:
    """A log's whole lines, one at a time. One that does not exist has none."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        for number, text in enumerate(file, 1):
            if not text.endswith(b"\n"):
                return
            if (line := parsed(text)) is None:
                raise InputError(f"{path}, line {number}: damaged; it is not a JSON object")
            yield line


def parsed(text: bytes) -> Line | None:
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return line if isinstance(line, dict) else None


def differences(old: Any, new: Any, key: Key = ()) -> Iterator[tuple[Key, Any, Any]]:
    """Where what is stored and what is given now differ."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        if old != new:
            yield key, old, new
    elif old.get("kind") != new.get("kind"):
        yield (*key, "kind"), old.get("kind"), new.get("kind")
    else:
        for part in {**old, **new}:
            yield from differences(old.get(part), new.get(part), (*key, part))
