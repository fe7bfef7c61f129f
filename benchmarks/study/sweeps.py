"""Tune an arm of a study on one seed, and run it on others, all by `gym-core sweep`."""

import io
import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from gym_core.cli import sweep

Changes = Mapping[str, Any]

TUNING_SEED = 100
_SMALL = 10_000_000  # bytes


class Arm(NamedTuple):
    name: str
    start: Changes
    """To the study's config."""
    search: Sequence[Sequence[Changes]] = ()
    """One setting after another, each with its candidates. The best of each is kept."""


class Trial(NamedTuple):
    changes: Changes
    accuracy: float


class Result(NamedTuple):
    arm: Arm
    chosen: Changes
    trials: list[Trial]
    runs: list[Path]


class Sweeps(NamedTuple):
    config: Path
    fixed: Changes
    out: Path
    jobs: int

    def measure(self, arm: Arm, seeds: str, more: Changes | None = None) -> Result:
        """`more` is for the reported runs alone, and must not change what they learn."""
        trials: list[Trial] = []
        best = dict(arm.start)
        for candidates in arm.search:
            for changes in ({**best, **each} for each in candidates):
                if all(changes != trial.changes for trial in trials):
                    trials.append(Trial(changes, self.try_out(changes)["accuracy"]))
            best = dict(max(trials, key=lambda trial: trial.accuracy).changes)
        runs = self._sweep(best, seeds, "reported", more or {})["runs"]
        return Result(arm, best, trials, [Path(run["run"]) for run in runs])

    def try_out(self, changes: Changes) -> Any:
        return self._sweep(changes, str(TUNING_SEED), "tuning", {"eval.every": 0})

    def _sweep(self, changes: Changes, seeds: str, folder: str, more: Changes) -> Any:
        """The group in the sweep's comparison. A finished run gives up any large weights."""
        with redirect_stdout(printed := io.StringIO()):
            sweep.command(
                str(self.config),
                self.out / folder,
                vary=_assignments(changes),
                seeds=seeds,
                changes=_assignments({**self.fixed, **more}),
                jobs=self.jobs,
                as_json=True,
            )
        (group,) = json.loads(printed.getvalue())["panels"][0]["groups"]
        for run in group["runs"]:
            for weights in Path(run["run"]).rglob("*.safetensors"):
                if weights.stat().st_size > _SMALL:
                    weights.unlink()
        print(
            f"{self.out.name}, {folder}: {group['accuracy']:.1%} {changes!s:.300}", file=sys.stderr
        )
        return group


def _assignments(changes: Changes) -> list[str]:
    return [f"{key}={json.dumps(value)}" for key, value in changes.items()]
