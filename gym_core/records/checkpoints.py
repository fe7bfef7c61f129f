"""Which checkpoints a run keeps, and which one `RUN`, `RUN@STEP` or `RUN@best` names."""

import json
import os
import re
import shutil
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from gym_core.config.trainer_settings import Keep
from gym_core.errors import InputError
from gym_core.records.reader import CONFIG, METRICS, StoredRun


class Pruned(InputError):
    """A checkpoint was deleted by its run after it was found."""


def best_of(steps: Collection[int], scores: Mapping[int, float], count: int) -> list[int]:
    """Return the steps with the highest held-out accuracy. Of equals, the earlier wins."""
    return sorted((s for s in steps if s in scores), key=lambda s: (-scores[s], s))[:count]


def kept_of(steps: Collection[int], scores: Mapping[int, float], keep: Keep) -> set[int]:
    return {*sorted(steps)[-keep.last :], *best_of(steps, scores, keep.best)}


@dataclass(frozen=True)
class Reference:
    """A checkpoint as the user names it. It may not exist."""

    run: Path
    which: str = "last"

    @classmethod
    def of(cls, text: str | os.PathLike[str]) -> Self:
        text = os.fspath(text)
        path, _, which = text.rpartition("@")
        if not path or Path(text).expanduser().is_dir():
            folder = Path(text).expanduser()
            if folder.parent.name == "checkpoint" and folder.name.startswith("step-"):
                return cls.of(f"{folder.parents[1]}@{folder.name}")
            return cls(folder)
        if not (found := re.fullmatch(r"best|last|(?:step-)?0*([0-9]{1,12})", which.lower())):
            raise InputError(f"after @ comes a step, `best` or `last`, and not {which[:40]!r}")
        return cls(Path(path).expanduser(), found[1] or found[0])

    @classmethod
    def in_place_of_a_model(cls, text: str | None) -> Self | None:
        """Read `--model` as a checkpoint, unless it names a model. No name on the hub has an @."""
        if not text or ("@" not in text and not Path(text).expanduser().is_dir()):
            return None
        found = cls.of(text)
        is_run = all((found.run / name).is_file() for name in (CONFIG, METRICS))
        return found if is_run or not Path(text).expanduser().is_dir() else None

    def held(self, scratch: Path) -> "Checkpoint":
        """Find the checkpoint and hold its files. If it is pruned meanwhile, look again."""
        while True:
            with suppress(Pruned):
                return self.find().held(scratch)

    def find(self) -> "Checkpoint":
        run = StoredRun.open(self.run)
        if run.rehearsal:
            raise InputError(f"{run.path} is a rehearsal, so its weights are a random stand-in's")
        steps = sorted(run.checkpoints())
        if not steps:
            model = f". Its finished model is {run.model}" if run.model.exists() else ""
            raise InputError(f"{run.path} has no checkpoint{model}")
        if self.which == "last":
            return Checkpoint(run, steps[-1])
        has = f"It has those of {'steps' if steps[1:] else 'step'} {', '.join(map(str, steps))}"
        if self.which != "best":
            if int(self.which) not in steps:
                raise InputError(
                    f"{run.path} has no checkpoint of step {self.which}. {has}; trainer.keep and "
                    "trainer.save_every say which are kept"
                )
            return Checkpoint(run, int(self.which))
        scores = run.scores()
        trained = [step for step in scores if step > run.first_step]
        best = best_of(steps, scores, 1)
        for top in best_of(trained, scores, 1):
            if not best or scores[best[0]] < scores[top]:
                raise InputError(
                    f"{run.path} was best at step {top}, and has no checkpoint of it. {has}; "
                    "`trainer.keep: {best: 1}` keeps the best"
                )
        if not best:
            raise InputError(f"no checkpoint of {run.path} was evaluated. {has}")
        return Checkpoint(run, best[0])


@dataclass(frozen=True)
class Checkpoint:
    run: StoredRun
    step: int
    copy: Path | None = None
    """Where its files are held, out of the reach of a run that prunes them."""

    def __str__(self) -> str:
        return f"{self.run.path}@{self.step}"

    @property
    def path(self) -> Path:
        return self.copy or self.run.checkpoint_path(self.step)

    def held(self, scratch: Path) -> Self:
        """Link its files into a new folder, or copy them across file systems.

        All are opened first. A run renames a checkpoint before it deletes it, so if it is still
        there then, all of it is in hand.
        """
        with ExitStack() as stack:
            try:
                paths = sorted(self.path.rglob("*"))
                opened = {p: stack.enter_context(p.open("rb")) for p in paths if not p.is_dir()}
                self.path.stat()
            except FileNotFoundError as error:
                if self.path.exists():
                    raise InputError(f"the checkpoint {self.path} is damaged: {error}") from None
                raise Pruned(
                    f"{self} has just been pruned by its run; raise its trainer.keep"
                ) from None
            for path in paths:
                target = scratch / path.relative_to(self.path)
                (target.parent if path in opened else target).mkdir(parents=True, exist_ok=True)
                if path in opened:
                    try:
                        os.link(path, target)
                    except OSError:
                        with target.open("wb") as file:
                            shutil.copyfileobj(opened[path], file)
        return replace(self, copy=scratch)

    @cached_property
    def saved(self) -> Any:
        """The run's `state` and `log_sizes`, as they were saved."""
        try:
            return json.loads((self.path / "state.json").read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"the checkpoint {self.path} is damaged: {error}") from None


def last_saved(run: StoredRun) -> Any:
    """Return the last checkpoint's `state` and `log_sizes`. Both are empty in a new run."""
    if steps := run.checkpoints():
        return Checkpoint(run, max(steps)).saved
    return {"state": {}, "log_sizes": {}}
