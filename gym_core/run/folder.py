"""The run folder: its config, its logs, and checkpoints that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gym_core.config.source import read_file
from gym_core.config.yaml_text import write_yaml
from gym_core.errors import InputError
from gym_core.run.state import RunState

FORMAT = 1
METRICS, ROLLOUTS, ERRORS = _LOGS = ("metrics.jsonl", "rollouts.jsonl", "errors.jsonl")
_LOCK = ".lock"
_PARTIAL = ".partial"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model"
        self.curriculum = path / "checkpoint" / "live"
        self._config = path / "config.yaml"
        self._summary = path / "summary.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for this process. One that holds anything but a run is refused."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            ours = {_LOCK, self._config.name + _PARTIAL}
            held = {each.name for each in self.path.iterdir()}
            # A trainer that failed to start leaves its log.
            others = {name for name in held - ours if not (_LOCK in held and name.endswith(".log"))}
            if self.stored_config() is None and others:
                raise InputError(f"{self.path} is not empty, and not a run folder")
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"another process is training in {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot use {self.path} as a run folder: {error.strerror}") from None
        with lock:
            yield

    def stored_config(self) -> dict[str, Any] | None:
        stored: dict[str, Any] = read_file(self._config).data if self._config.exists() else {}
        if "format" not in stored:
            return None
        if stored["format"] != FORMAT:
            raise InputError(
                f"{self.path} has run format {stored['format']}, and this gym-core reads "
                f"{FORMAT}; upgrade gym-core"
            )
        return stored

    def start(self, config: Mapping[str, Any], versions: Mapping[str, str]) -> None:
        """Make the folder ready to go on from its last checkpoint, under this config."""
        self._summary.unlink(missing_ok=True)
        _write(self._config, write_yaml({"format": FORMAT, **config, "versions": dict(versions)}))
        self._rewind()

    def append(self, log: str, records: Iterable[Mapping[str, Any]]) -> None:
        if text := _lines(records):
            with (self.path / log).open("a", encoding="utf-8") as file:
                file.write(text)

    def events(self) -> Iterator[dict[str, Any]]:
        return _read_lines(self.path / METRICS)

    def write_eval(self, step: int, records: Iterable[Mapping[str, Any]]) -> None:
        _write(self._eval(step), _lines(records))

    def read_eval(self, step: int) -> Iterator[dict[str, Any]]:
        return _read_lines(self._eval(step))

    def summary(self) -> dict[str, Any] | None:
        """The summary of a finished run. It is the last thing written."""
        return json.loads(self._summary.read_bytes()) if self._summary.exists() else None

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        _write(self._summary, json.dumps(summary, indent=2) + "\n")

    def export(self, write: Callable[[Path], None]) -> None:
        partial = self.path / (self.model.name + _PARTIAL)
        _remove(partial)
        write(partial)
        if partial.exists():
            _remove(self.model)
            _publish(partial, self.model)

    def checkpoint(self) -> Path | None:
        return max(self.path.glob("checkpoint/step-*"), key=_step_of, default=None)

    def save(self, state: RunState, save_trainer: Callable[[Path], None]) -> None:
        partial = self.path / "checkpoint" / _PARTIAL
        _remove(partial)
        (partial / "trainer").mkdir(parents=True)
        save_trainer(partial / "trainer")
        shutil.copytree(self.curriculum, partial / "curriculum")
        logs = [log for name in _LOGS if (log := self.path / name).exists()]
        for log in logs:
            _sync(log)
        sizes = {log.name: log.stat().st_size for log in logs}
        record = {"format": FORMAT, "state": asdict(state), "log_sizes": sizes}
        (partial / "state.json").write_text(json.dumps(record), encoding="utf-8")
        older = list(self.path.glob("checkpoint/step-*"))
        _publish(partial, partial.with_name(f"step-{state.step:06d}"))
        for checkpoint in older:
            shutil.rmtree(checkpoint)

    def state(self) -> RunState:
        """The state at the last checkpoint, or that of a new run."""
        return RunState(**self._record()["state"])

    def _rewind(self) -> None:
        """Drop what was written after the last checkpoint, since the run will write it again."""
        sizes, step = self._record()["log_sizes"], self.state().step
        checkpoint = self.checkpoint()
        for name in _LOGS:
            if (log := self.path / name).exists():
                os.truncate(log, min(sizes.get(name, 0), log.stat().st_size))
        (self.path / "evals").mkdir(exist_ok=True)
        for results in self.path.glob("evals/step-*.jsonl"):
            if _step_of(results) > step:
                results.unlink()
        _remove(self.curriculum)
        if checkpoint and (checkpoint / "curriculum").exists():
            shutil.copytree(checkpoint / "curriculum", self.curriculum)
        self.curriculum.mkdir(parents=True, exist_ok=True)

    def _record(self) -> Any:
        checkpoint = self.checkpoint()
        if checkpoint is None:
            return {"state": {}, "log_sizes": {}}
        try:
            return json.loads((checkpoint / "state.json").read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"the checkpoint {checkpoint} is damaged: {error}") from None

    def _eval(self, step: int) -> Path:
        return self.path / "evals" / f"step-{step:06d}.jsonl"


def _step_of(path: Path) -> int:
    return int(path.stem.removeprefix("step-"))


def _lines(records: Iterable[Mapping[str, Any]]) -> str:
    return "".join(json.dumps(record, allow_nan=False) + "\n" for record in records)


def _read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        yield from map(json.loads, file)


def _write(path: Path, text: str) -> None:
    partial = path.with_name(path.name + _PARTIAL)
    partial.write_text(text, encoding="utf-8")
    _publish(partial, path)


def _publish(partial: Path, final: Path) -> None:
    """Rename a file or a folder into place, once its bytes are on the disk."""
    for path in [partial, *partial.rglob("*")]:
        if path.is_file():
            _sync(path)
    partial.replace(final)


def _sync(path: Path) -> None:
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
