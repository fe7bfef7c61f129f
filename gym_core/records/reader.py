"""Read what is stored. No lock is needed: a run may be writing, or may have been killed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from gym_core.config.source import REHEARSAL, read_file
from gym_core.errors import InputError, Key

Line = dict[str, Any]

FORMAT = 1
"""Of run folders and of eval folders."""
CONFIG, SUMMARY = "config.yaml", "summary.json"
METRICS, ROLLOUTS = "metrics.jsonl", "rollouts.jsonl"
ERRORS, GENERATOR_ERRORS = "errors.jsonl", "generator_errors.jsonl"
LOGS = (METRICS, ROLLOUTS, ERRORS, GENERATOR_ERRORS)
HELD_OUT = "held_out.jsonl"


class StoredRun:
    """A run folder, which may not exist yet."""

    def __init__(self, path: Path, config: dict[str, Any] | None = None) -> None:
        self.path, self.config = path, config or {}
        self.model = path / "model"

    @classmethod
    def open(cls, path: Path) -> "StoredRun":
        """Read the config of a folder that must hold a run."""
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
        """Whether it has its summary, which is the last thing that a run writes."""
        return (self.path / SUMMARY).exists()

    def summary(self) -> dict[str, Any] | None:
        return json.loads((self.path / SUMMARY).read_bytes()) if self.finished else None

    def events(self) -> Iterator[Line]:
        return (event for event, _ in self.events_with_ends())

    def events_with_ends(self, start: int = 0) -> Iterator[tuple[Line, int]]:
        """Yield the events from this byte on, less the evaluations of an earlier curve."""
        first = self.curve_start["byte"]
        events = lines_with_ends(self.path / METRICS, start)
        return ((each, end) for each, end in events if end > first or each.get("event") != "eval")

    @property
    def curve_start(self) -> dict[str, int]:
        """The `step`, and the metrics' `byte`, after which the problems or graders changed."""
        return dict(self._stamp("curve_start") or {"step": 0, "byte": 0})

    def digests(self) -> dict[str, dict[str, str]]:
        """Return the digests of its data sets' `rows` and of its graders' `code`, by id."""
        if stamped := self._stamp("digests"):
            return dict(stamped)
        saved = self.summary() or {}  # earlier releases kept only those of the rows trained on
        if checkpoint := self.checkpoint():
            saved = (parsed((checkpoint / "state.json").read_bytes()) or {}).get("state", saved)
        return {"rows": {id: e["digest"] for id, e in saved.get("data", {}).items()}, "code": {}}

    def results(self, step: int, *, sets: bool = False) -> Path:
        """Return the file of a step's results on the held-out problems, or on the benchmarks."""
        return self.path / ("evals/sets" if sets else "evals") / f"step-{step:06d}.jsonl"

    def every_result(self) -> list[Path]:
        return sorted(
            self.path.glob("evals/**/step-*.jsonl"), key=lambda f: (step_of(f), len(f.parts))
        )

    def held_out(self) -> list[Line]:
        """Return the held-out problems. Earlier releases stored some only with their responses."""
        if (own := self.path / HELD_OUT).exists():
            return list(lines(own))
        return list({(line["id"], line["seed"]): line for line in lines(self.results(0))}.values())

    def scores(self) -> dict[int, float]:
        """Return the held-out accuracy, by step."""
        evals = (event for event in self.events() if event["event"] == "eval")
        return {each["step"]: each["accuracy"] for each in evals if each["accuracy"] is not None}

    @property
    def parent(self) -> dict[str, Any] | None:
        """For a branch: the `run` and `step` that it came from, and its `changes`."""
        parent: dict[str, Any] | None = self._stamp("parent")
        return parent

    @property
    def rehearsal(self) -> bool:
        return bool(self._stamp(REHEARSAL))

    @property
    def first_step(self) -> int:
        return int((self.parent or {}).get("step", 0))

    def checkpoints(self) -> list[int]:
        """Return the steps of its checkpoints. Anything else beside them is the user's."""
        names = (path.name for path in self.path.glob("checkpoint/step-*"))
        return sorted(int(name[5:]) for name in names if name[5:].isdecimal())

    def checkpoint_path(self, step: int) -> Path:
        return self.path / "checkpoint" / f"step-{step:06d}"

    def checkpoint(self) -> Path | None:
        """Return the folder of its last checkpoint."""
        return self.checkpoint_path(steps[-1]) if (steps := self.checkpoints()) else None

    def _stamp(self, key: str) -> Any:
        return (self.config or self.stored_config() or {}).get(key)


def step_of(path: Path) -> int:
    return int(path.stem.removeprefix("step-"))


def find_runs(paths: Iterable[Path]) -> list[StoredRun]:
    """Find the runs at or under these paths, at any depth. A run named twice counts once.

    A rehearsal is no run: it is passed over within a folder, and refused by name.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        inside = []
        for folder, folders, names in os.walk(path):
            folders.sort()
            if CONFIG in names and METRICS in names:
                inside += [] if StoredRun(Path(folder)).rehearsal else [Path(folder)]
                folders.clear()
        if StoredRun(path).rehearsal:
            raise InputError(f"{path} is a rehearsal, and its figures mean nothing")
        if path.is_dir() and not inside and not (path / CONFIG).exists():
            raise InputError(f"{path} is not a run folder, and holds none")
        for each in inside or [path]:
            found.setdefault(each.resolve(), each)
    return [StoredRun.open(path) for path in found.values()]


def lines(path: Path, start: int = 0) -> Iterator[Line]:
    """Yield a log's whole lines from this byte on. A log that does not exist has none."""
    return (line for line, _ in lines_with_ends(path, start))


def lines_with_ends(path: Path, start: int = 0) -> Iterator[tuple[Line, int]]:
    """Yield a log's lines, each with the byte at which the next starts."""
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        end, after = file.seek(start), f" after byte {start:,}" if start else ""
        for number, text in enumerate(file, 1):
            if not text.endswith(b"\n"):
                return
            if (line := parsed(text)) is None:
                raise InputError(f"{path}, line {number}{after}: damaged; it is not a JSON object")
            yield line, (end := end + len(text))


def parsed(text: bytes) -> Line | None:
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return line if isinstance(line, dict) else None


def differences(old: Any, new: Any, key: Key = ()) -> Iterator[tuple[Key, Any, Any]]:
    """Yield each key at which the stored value and the given one differ, with both."""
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
