"""Every check that comes before a trainer starts. A run and `--dry-run` make the same ones."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gym_core.config.plan import Plan
from gym_core.contracts.rollout import Refusal, Request
from gym_core.contracts.task import Task
from gym_core.contracts.trainer import Inspection
from gym_core.errors import InputError, Obstacles
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import Streams, Unmade
from gym_core.records.writer import RunFolder
from gym_core.training import evaluation, forecast
from gym_core.training.branch import Branch, check_origin
from gym_core.training.damage import check_whole
from gym_core.training.order import Order
from gym_core.training.resume import resumed
from gym_core.training.run import Observer, TrainingRun
from gym_core.workers.activities import activity

_TRIES = 20
MakeRun = Callable[[Plan, RunFolder, Observer, Branch | None], TrainingRun]


class Preflight:
    """The checks of an order. They load no weights, and put all that they find in `obstacles`."""

    @activity("checking the run")
    def __init__(
        self,
        order: Order,
        observer: Observer,
        kind: MakeRun = TrainingRun,
        scratch: Path | None = None,
    ) -> None:
        """With `scratch`, a parent's checkpoint is held there, for the run to start from."""
        self._order, self._observer, self._scratch = order, observer, scratch
        self.plan, self.obstacles = order.plan, Obstacles(order.obstacles)
        self.branch: Branch | None = None
        self.run: TrainingRun | None = None
        self.finished: dict[str, Any] | None = None
        """The summary of a run that has nothing left to do. No more is checked then."""
        self.inspection = Inspection()
        self._held_out: Sequence[Request] = ()
        self._sets: list[evaluation.TestSet] = []
        with self.obstacles.noting():
            self._check_folder()
        if self.finished:
            return
        if not self.obstacles:
            with self.obstacles.noting():
                self.run = kind(self.plan, order.folder, observer, self.branch)
        held_out = self.run.held_out if self.run else HeldOut(self.plan)
        with self.obstacles.noting():
            self._held_out = held_out.problems if self.plan.eval_environments else ()
        with self.obstacles.noting():
            self._sets = evaluation.benchmark_sets(held_out)
        own = self._curricula_requests()
        asked = [*own, *(request for each in self._sets for request in each.requests)]
        self.setup = replace(self.plan.setup(order.folder.path), long_requests=asked)
        with self.obstacles.noting():
            self.inspection = self.plan.trainer.inspect(self.plan.trainer_settings, self.setup)
        for error in self.inspection.obstacles:
            self.obstacles.add(error)
        if self.inspection.refusal:
            self._check_fit(held_out, own, self.inspection.refusal)

    def clear(self) -> None:
        """Raise all that stops the run on this machine."""
        with self._order.source.located():
            Obstacles([*self.obstacles, *self.inspection.lacking]).raise_any()

    def report(self) -> dict[str, Any]:
        """Return what `--dry-run --json` prints."""
        plan, source, folder = self.plan, self._order.source, self._order.folder
        parts: dict[str, Any] = {"config": plan.config.model_dump(mode="json")}
        notes = [*map(str, self.inspection.lacking), *self.inspection.notes]
        if self.finished:
            notes.append(f"{folder.path} is finished; raise its steps to train on")
            self.setup = plan.setup(folder.path)
        elif self.run and self.run.step and not self.branch:
            notes.append(f"{folder.path} would resume after step {self.run.step}")
        with self.obstacles.noting():
            native = plan.trainer.dry_run(plan.trainer_settings, self.setup)
            parts[plan.config.trainer["kind"]] = native
        try:
            parts["memory"] = plan.trainer.memory(plan.trainer_settings, self.setup)
        except InputError as error:
            parts["memory"] = {"not_estimated": str(error)}
        if self.inspection.checkpoint_bytes:
            parts["disk"] = disk = forecast.disk(plan, self.inspection, folder.path)
            if disk["peak_gib"] > disk["free_gib"]:
                notes.append(f"the disk of {folder.path} has too little room for the checkpoints")
        if self.run:
            parts["at_most"] = forecast.work(plan, self._held_out, self._sets)
        parts["parent"] = self.branch and self.branch.record
        given = {name: part for name, part in parts.items() if part is not None}
        obstacles = [str(source.placed(each)) for each in self.obstacles]
        return {**given, "folder": str(folder.path), "notes": notes, "obstacles": obstacles}

    def _check_folder(self) -> None:
        """Take up the stored run or the parent, if there is one."""
        source, plan, folder, origin, incomplete = self._order
        folder.check_usable()
        if not os.access(nearest := forecast.nearest_existing(folder.path), os.W_OK):
            raise InputError(f"cannot write in {nearest}; choose another --out")
        if folder.rehearsal and not plan.rehearsal:
            raise InputError(f"{folder.path} holds a rehearsal; delete it, or choose another --out")
        if origin and folder.stored_config():
            check_origin(origin, folder)
        if incomplete:
            return
        if folder.checkpoint() or folder.finished:
            stored, kept, unchanged = resumed(folder, plan, source.data)
            self.plan = replace(stored, rehearsal=plan.rehearsal)
            if kept:
                self._observer.say(f"not given now, so kept from the stored config: {kept}")
            if unchanged and (summary := folder.summary()):
                self.finished = summary
                return
        elif origin:
            parent = origin.held(self._scratch) if self._scratch else origin.find()
            self.branch = Branch(parent, plan)
        check_whole(folder)
        if folder.parent and not (self.branch or folder.checkpoint()):
            raise InputError(f"{folder.path} is a branch that never started; give --from again")

    def _curricula_requests(self) -> list[Request]:
        """Return a request for each curriculum that asks for replies of a length of its own."""
        limits = (each.longest_reply for each in forecast.of_curricula(self.plan, self._held_out))
        return [Request(({"role": "user", "content": "?"},), max_tokens=n) for n in limits if n]

    def _check_fit(self, held_out: HeldOut, own: Sequence[Request], refusal: Refusal) -> None:
        found, state = self.obstacles, self.run.state if self.run else None
        before = len(found)
        with found.noting():
            if state:
                state.left_out = evaluation.unfit_seeds(held_out, state.left_out, refusal)
            elif self._held_out:
                evaluation.unfit_seeds(held_out, None, refusal)
        if len(found) == before and not (state and state.step):
            with found.noting():
                _check_training(held_out.streams, refusal)
        with found.noting():
            evaluation.check_benchmarks(self._sets, refusal)
        with found.noting():
            if reason := next(filter(None, map(refusal, own)), None):
                raise InputError(f"its max_tokens is too high: {reason}", ("curriculum",))


def _check_training(streams: Streams, refusal: Refusal) -> None:
    """Refuse a run that has nothing to train on. Where some prompts fit, it keeps to those."""
    reason = None
    for index in range(_TRIES):
        for id in streams.scope.environments:
            try:
                reason = refusal(streams.build(Task(id, 0), "trial", index))
            except Unmade:  # the run counts these, and stops if they are many
                return
            if not reason:
                return
    if reason:
        raise InputError(f"no prompt to train on fits, even at the lowest level: {reason}")
