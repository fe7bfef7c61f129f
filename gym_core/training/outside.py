"""Open a session for someone else's trainer, with or without a run folder."""

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gym_core.config.plan import shared_settings, without_a_trainer
from gym_core.config.source import ConfigLike, open_source
from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Refusal
from gym_core.errors import InputError
from gym_core.records.files import write_json
from gym_core.records.paths import output_path
from gym_core.records.reader import SUMMARY
from gym_core.records.writer import RunFolder
from gym_core.training.continuity import carry_over, stamps_of
from gym_core.training.session import Event, Session
from gym_core.training.state import restored
from gym_core.training.summary import summarise

_KIND = "outside"
_SIZES = ("steps", "tokens", "prompts", "rollouts", "max_response_tokens")


def session(config: ConfigLike, state: Mapping[str, Any] | None = None) -> Session:
    """Open a config's loop, for your own trainer to drive. It needs no model, folder or torch.

    `config` is a YAML file, a bundled example's name or a mapping. `state` is from `state()`.
    """
    source = open_source(config, {})
    with source.located():
        scope = without_a_trainer(source.data, skip_imitation=True)
    opened = Session(scope, restored(state, scope, None))
    opened._take_stock()
    return opened


class OutsideRun(Session):
    """A session for a trainer that sizes its own groups. It logs to `out`; you keep the `state`."""

    def __init__(
        self,
        config: ConfigLike,
        out: str | os.PathLike[str] | None = None,
        state: Mapping[str, Any] | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
        refusal: Refusal | None = None,
        skip_imitation: bool = False,
    ) -> None:
        source = open_source(config, overrides or {})
        folder = RunFolder(output_path(out)) if out else None
        with source.located():
            scope = without_a_trainer(source.data, skip_imitation=skip_imitation)
        if scope.allotting:
            logging.getLogger(__name__).warning(
                "this trainer sizes its own groups, so the curriculum's `rollouts` is left unused"
            )
        self.settings = shared_settings(scope.config)
        self.setup = scope.setup(folder.path if folder else Path())
        with ExitStack() as stack:
            if folder:
                stack.enter_context(folder.locked())
            stored = folder and folder.stored_config()
            if stored and stored["trainer"].get("kind") != _KIND:
                raise InputError(f"{out} holds a run of `gym-core train`; choose a new folder")
            super().__init__(scope, restored(state, scope, folder), folder)
            self._drawing.allots, self._drawing.refusal = False, refusal or self._drawing.refusal
            resumed, holds = bool(stored) and state is not None, True
            if folder and resumed:
                holds = carry_over(folder, self._held_out, self._state, resuming=False)
            self._take_stock()
            self._evaluated = self._open(folder, resumed=resumed, holds=holds) if folder else None
            self._lock = stack.pop_all()

    def __exit__(self, *exception: object) -> None:
        self._lock.close()
        super().__exit__()

    def end_step(self) -> Event:
        if self._folder:
            (self._folder.path / SUMMARY).unlink(missing_ok=True)  # it marks a run as finished
        return super().end_step()

    def evaluate(self, policy: Policy) -> float | None:
        """Return the held-out accuracy if due: at the start, and every `eval.every` steps."""
        step, every = self._state.step, self._scope.config.eval.every
        due = not step or self._state.evaluation_due or (every and step % every == 0)
        return self._evaluate_once(policy) if due else None

    def finish(self, policy: Policy) -> None:
        """Evaluate a last time, and write the summary, which marks the folder as finished."""
        self._evaluate_once(policy)
        if self._folder:
            write_json(self._folder.path / SUMMARY, summarise(self._folder, self._state))

    def _evaluate_once(self, policy: Policy) -> float | None:
        if self._evaluated == self._state.step:
            return None
        if self._folder and self._evaluated is None:
            self._folder.write_held_out(self._scope, [*self.held_out, *self._held_out.benchmarks])
        accuracy: float | None = self._evaluate(policy)["accuracy"]
        self._evaluated = self._state.step
        return accuracy

    def _open(self, folder: RunFolder, *, resumed: bool, holds: bool) -> int | None:
        """Make the folder ready to go on from the state. Return its last evaluated step."""
        _ = self._held_out.keys  # this reads the benchmarks' files, whose digests are stamped
        config = self._scope.config.model_dump(mode="json")
        config["trainer"] = {"kind": _KIND, **{key: config["trainer"][key] for key in _SIZES}}
        if not resumed:
            folder.set_aside()
        step, stamps = self._state.step, stamps_of(self._scope)
        folder.go_on(config, stamps, step, folder.sizes_at(step), new_curve=not holds)
        return max(folder.scores(), default=None)
