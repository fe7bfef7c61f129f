"""A session that someone else's trainer drives, with a run folder for `report` and `compare`."""

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from gym_core.config.plan import shared_settings, without_a_trainer
from gym_core.config.source import ConfigLike, open_source
from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Refusal
from gym_core.contracts.task import Task
from gym_core.errors import InputError
from gym_core.records.paths import output_path
from gym_core.records.rates import eval_measures
from gym_core.records.reader import METRICS, ROLLOUTS, SUMMARY, lines_with_ends
from gym_core.records.writer import RunFolder, group_lines
from gym_core.rollouts.session import Session, Step
from gym_core.rollouts.state import restored
from gym_core.run.summary import summarise

_KIND = "outside"
_SIZES = ("steps", "tokens", "prompts", "rollouts", "max_response_tokens")


class OutsideRun(Session):
    """`gym_core.session`, which also logs each step to `out`. Your trainer keeps the `state`."""

    def __init__(
        self,
        config: ConfigLike,
        out: str | os.PathLike[str] | None = None,
        state: Mapping[str, Any] | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
        refusal: Refusal | None = None,
    ) -> None:
        source, out = open_source(config, overrides or {}), out and output_path(out)
        with source.located():
            scope = without_a_trainer(source.data)
        super().__init__(scope, None if state is None else restored(state, scope.outline))
        self.take_stock()
        if scope.allotting:
            logging.getLogger(__name__).warning(
                "this trainer sizes its own groups, so the curriculum's `rollouts` is left unused"
            )
        self.settings, self.setup = shared_settings(scope.config), scope.setup(Path(out or "."))
        self.refusal = refusal or self.refusal
        self._folder, self._held = RunFolder(Path(out)) if out else None, ExitStack()
        self._evaluated: int | None = None
        if self._folder:
            with ExitStack() as stack:
                stack.enter_context(self._folder.locked())
                self._open(self._folder, resumed=state is not None)
                self._held = stack.pop_all()

    def __exit__(self, *exception: object) -> None:
        self._held.close()
        super().__exit__()

    def evaluate(self, policy: Policy) -> float | None:
        """Held-out accuracy, if it is due: at the start, and every `eval.every` steps."""
        step, every = self._state.step, self._scope.config.eval.every
        return self._evaluate(policy) if not step or (every and step % every == 0) else None

    def finish(self, policy: Policy) -> None:
        """Evaluate a last time, and write the summary, which marks the folder as finished."""
        self._evaluate(policy)
        if self._folder:
            self._folder.write_summary(summarise(self._folder, self._state))

    def close_step(self, *, supervised: bool = False) -> Step:
        step, count = super().close_step(supervised=supervised), self._scope.config.sample_groups
        if self._folder:
            kept = step.groups if count == "all" else step.groups[:count]
            self._folder.append(ROLLOUTS, group_lines(self._scope, self._state.step, kept))
        self._log("step", step.figures)
        return step

    def _allotment(self, task: Task) -> None:
        """An outside trainer has its own groups and advantages."""

    def _evaluate(self, policy: Policy) -> float | None:
        block, state = self._scope.config.eval, self._state
        if self._evaluated == state.step:
            return None
        self._evaluated = state.step
        asked = [replace(r, top_p=block.top_p) for r in self.held_out if not self.refusal(r)]
        replies = policy.play(asked, samples=block.samples, temperature=block.temperature)
        groups = self.score_all(asked, replies)
        measures = eval_measures(groups, self._scope.eval_environments)
        if self._folder:
            self._folder.write_eval(state.step, group_lines(self._scope, state.step, groups))
        self._log("eval", {**measures, "tokens": state.tokens})
        accuracy: float | None = measures["accuracy"]
        return accuracy

    def _log(self, kind: str, fields: Mapping[str, Any]) -> None:
        if self._folder:
            place = {"event": kind, "step": self._state.step, "stage": self._state.stage}
            self._folder.append(METRICS, [{**place, **fields}])

    def _open(self, folder: RunFolder, *, resumed: bool) -> None:
        """Drop what was logged after the state was saved, since it will be logged again."""
        stored, step = folder.stored_config(), self._state.step
        if stored and stored["trainer"].get("kind") != _KIND:
            raise InputError(f"{folder.path} holds a run of `gym-core train`; choose a new folder")
        if not resumed:
            folder.set_aside()
        config = self._scope.config.model_dump(mode="json")
        sizes = {key: config["trainer"][key] for key in _SIZES}
        folder.write_config({**config, "trainer": {"kind": _KIND, **sizes}}, {})
        (folder.path / SUMMARY).unlink(missing_ok=True)
        for log in (folder.path / METRICS, folder.path / ROLLOUTS):
            log.touch()
            os.truncate(
                log,
                max((end for line, end in lines_with_ends(log) if line["step"] <= step), default=0),
            )
        folder.drop_results_after(step)
        self._evaluated = max(folder.scores(), default=None)
