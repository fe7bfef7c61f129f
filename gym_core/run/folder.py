"""The run folder: its config, its logs, and checkpoints that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gym_core import files
from gym_core.config.source import read_file
from gym_core.config.yaml_text import write_yaml
from gym_core.errors import InputError
from gym_core.run.state import RunState

FORMAT = 1
METRICS, ROLLOUTS, ERRORS = _LOGS = ("metrics.jsonl", "rollouts.jsonl", "errors.jsonl")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / "model"
        self.curriculum = path / "checkpoint" / "live"
        self._config = path / "config.yaml"
        self._summary = path / "summary.json"

    def locked(self) -> AbstractContextManager[None]:
        """Hold the folder for this process. One that holds anything but a run is refused."""
        return files.locked(self.path, self._config, "a run", lambda: bool(self.stored_config()))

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
        files.write(
            self._config, write_yaml({"format": FORMAT, **config, "versions": dict(versions)})
        )
        self._rewind()

    def append(self, log: str, records: Iterable[Mapping[str, Any]]) -> None:
        files.append(self.path / log, records)

    def write_round(self, stage: int, texts: Mapping[str, str]) -> None:
        folder = self.path / "rounds" / f"stage-{stage}"
        _remove(folder)
        folder.mkdir(parents=True)
        for name, text in texts.items():
            files.write(folder / name, text)

    def events(self) -> Iterator[dict[str, Any]]:
        return _read_lines(self.path / METRICS)

    def write_eval(self, step: int, records: Iterable[Mapping[str, Any]]) -> None:
        files.write(self._eval(step), files.json_lines(records))

    def read_eval(self, step: int) -> Iterator[dict[str, Any]]:
        return _read_lines(self._eval(step))

    def summary(self) -> dict[str, Any] | None:
        """The summary of a finished run. It is the last thing written."""
        return json.loads(self._summary.read_bytes()) if self._summary.exists() else None

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        files.write(self._summary, json.dumps(summary, indent=2) + "\n")

    def export(self, write: Callable[[Path], None]) -> None:
        partial = self.path / (self.model.name + files.PARTIAL)
        _remove(partial)
        write(partial)
        if partial.exists():
            _remove(self.model)
            files.publish(partial, self.model)

    def checkpoint(self) -> Path | None:
        return max(self.path.glob("checkpoint/step-*"), key=_step_of, default=None)

    def save(self, state: RunState, save_trainer: Callable[[Path], None]) -> None:
        partial = self.path / "checkpoint" / files.PARTIAL
        _remove(partial)
        (partial / "trainer").mkdir(parents=True)
        save_trainer(partial / "trainer")
        shutil.copytree(self.curriculum, partial / "curriculum")
        logs = [log for name in _LOGS if (log := self.path / name).exists()]
        for log in logs:
            files.sync(log)
        sizes = {log.name: log.stat().st_size for log in logs}
        record = {"format": FORMAT, "state": asdict(state), "log_sizes": sizes}
        (partial / "state.json").write_text(json.dumps(record), encoding="utf-8")
        older = list(self.path.glob("checkpoint/step-*"))
        files.publish(partial, partial.with_name(f"step-{state.step:06d}"))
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


def _read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        yield from map(json.loads, file)


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
