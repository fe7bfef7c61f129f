"""The run that a trainer calls back into: a session, with stages, checkpoints and signals."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from math import isfinite
from typing import Any, NoReturn

from gym_core.config.plan import Plan
from gym_core.contracts.curriculum import Context, Imitate, Stage
from gym_core.contracts.policy import Demonstration, Policy
from gym_core.contracts.rollout import Group, Request
from gym_core.contracts.task import Task
from gym_core.contracts.trainer import Due, Run, Trainer
from gym_core.episodes.play import Played
from gym_core.errors import InputError, RunError
from gym_core.plugins import registry
from gym_core.problems.demonstrations import demonstration
from gym_core.records.checkpoints import best_of, last_saved
from gym_core.records.cost import Spent
from gym_core.records.reader import HELD_OUT
from gym_core.records.writer import RunFolder
from gym_core.training.advice import Adviser, is_mastered, without_signal
from gym_core.training.branch import Branch
from gym_core.training.continuity import carry_over, stamps_of
from gym_core.training.evaluation import TestSet
from gym_core.training.faults import TooManyErrors
from gym_core.training.hints import Hints
from gym_core.training.session import Session
from gym_core.training.signals import Signals
from gym_core.training.state import SessionState, read_state
from gym_core.workers.activities import activity

log = logging.getLogger(__name__)

_NON_FINITE_STEPS = 3


class Observer:
    """Whatever follows a run, such as the terminal. This one does nothing."""

    quiet = True

    def say(self, text: str) -> None: ...

    def show(self, event: Mapping[str, Any]) -> None:
        """Take each event, once it is in metrics.jsonl."""

    def training(self, plan: Plan, *, resumed: bool) -> AbstractContextManager[object]:
        return nullcontext()

    def stage(
        self, title: str, done: int, steps: int, spent: Callable[[], float]
    ) -> AbstractContextManager[object]:
        """Follow a stage. `spent` gives the share that is used of a budget that would end it."""
        return nullcontext()

    def running(self, plan: Plan, state: SessionState) -> AbstractContextManager[object]:
        """Follow the run from when its folder is ready until all is written but the summary."""
        return nullcontext()


class TrainingRun(Run):
    stage: Stage
    spent: Spent

    def __init__(
        self, plan: Plan, folder: RunFolder, observer: Observer, branch: Branch | None = None
    ) -> None:
        self.plan, self.folder, self._observer, self._branch = plan, folder, observer, branch
        state = branch.state if branch else read_state(last_saved(folder)["state"], plan, folder)
        if (limit := plan.trainer_settings.max_prompt_tokens) > state.prompt_limit:
            state.caps.clear()
        state.prompt_limit = limit
        self.state, self.session = state, Session(plan, state, folder, observer.show)
        self.held_out, self.drawing = self.session._held_out, self.session._drawing
        self._curve_holds = self._carry_over()
        _ = self.held_out.problems, self.held_out.benchmarks  # a fault comes before a model loads
        self.session._take_stock()
        self._scores: dict[int, float] = {}
        self._adviser, self._signals, self._saved_step = Adviser(), Signals(), state.step

    def attach(self, trainer: Trainer, signals: Signals) -> None:
        """Tell the run which prompts fit, and let it save when it has to stop."""
        self._trainer, self._signals, self.drawing.refusal = trainer, signals, trainer.refusal
        self.session._parameters = trainer.parameters
        if self.plan.config.hints and trainer.takes_hints:
            self.drawing.hints = Hints(self.plan.environments, self.state.hints)
        self._require_counts(trainer)
        _ = self.session._tests
        signals.unsaved = lambda: self.state.step != self._saved_step
        signals.listen()

    def start(self, stamps: Mapping[str, Any]) -> None:
        """Write the folder. Little is written earlier, so a run that cannot start loses nothing."""
        folder, keep, held_out = self.folder, self.plan.trainer_settings.keep, self.held_out
        new_curve = not (self._curve_holds or self._branch)
        config = self.plan.config.model_dump(mode="json")
        folder.start(config, {**stamps_of(self.plan), **stamps}, new_curve=new_curve)
        if new_curve or not (folder.checkpoint() and (folder.path / HELD_OUT).exists()):
            folder.write_held_out(self.plan, [*held_out.problems, *held_out.benchmarks])
        if self._branch:
            self._branch.found(folder, self.session._saved(), evaluations=self._curve_holds)
        self._scores = folder.scores() if keep.best else {}
        folder.prune(keep, self._scores)
        self.spent = Spent(folder.events())

    @property
    def stage_step(self) -> int:
        return self.state.stage_step

    @property
    def step(self) -> int:
        return self.state.step

    def draw(self, count: int) -> list[Request]:
        try:
            return self.drawing.fill(count, self.plan.trainer_settings.rollouts)
        except RunError as error:
            self._stop(error)  # the weights are still those of the last step

    def score(self, request: Request, replies: Played) -> Group:
        return self.session.score(request, replies)

    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        return self.session.score_all(requests, replies)

    def record(self, groups: Sequence[Group]) -> None:
        self.session.record(groups)

    def carry(self, requests: Sequence[Request]) -> None:
        self.session.carry(requests)

    def end_step(self, metrics: Mapping[str, Any]) -> Due:
        plan, state, supervised = self.plan, self.state, isinstance(self.stage, Imitate)
        if metrics.get("non_finite_updates"):  # JSON has no NaN
            metrics = {k: v for k, v in metrics.items() if not isinstance(v, float) or isfinite(v)}
        event, cause = self.session._close_step(metrics, supervised=supervised)
        self.spent.add(event)
        if not supervised:
            self._adviser.see(state.step, event)
            cause = cause or self._no_signal(event)
        cause = self._non_finite(metrics) or cause
        stop = self.is_over(self.stage)
        state.evaluation_due = stop or _every(plan.config.eval.every, state.step)
        if cause:
            self._stop(RunError(cause))
        self._heed_signal()
        save = stop or _every(plan.trainer_settings.save_every, state.step)
        return Due(state.evaluation_due, save, stop)

    @contextmanager
    def interruptible(self) -> Iterator[Callable[[], None]]:
        before = deepcopy(self.session._saved())

        def heed() -> None:
            if self._signals.received:
                self._save(self._trainer, before)
                raise KeyboardInterrupt

        yield heed

    def cut(self, stage: Stage) -> Stage:
        """Return the stage as it is to be run. A rehearsal shortens it."""
        return stage

    def is_over(self, stage: Stage) -> bool:
        mastered = (
            0 < self.plan.config.limits.steps_without_signal <= self.state.steps_without_signal
        )
        return self.share_spent(stage) >= 1 or mastered or self.state.stage_step >= stage.steps

    def share_spent(self, stage: Stage) -> float:
        """Return how much is used of the nearest budget. None cuts a supervised stage short."""
        self.spent.totals["tokens"] = self.state.tokens  # which holds if the log has lost lines
        budgets = self.plan.trainer_settings.budgets
        return 0 if isinstance(stage, Imitate) else self.spent.share_of(budgets)

    def evaluate(self, policy: Policy) -> None:
        with self._saving_on_errors(), activity("evaluating"):
            accuracy, step = self.session._evaluate(policy)["accuracy"], self.state.step
        if (wanted := self.plan.trainer_settings.keep.best) and accuracy is not None:
            self._scores[step] = accuracy
            if step in best_of({*self.folder.checkpoints(), step}, self._scores, wanted):
                self._save(self._trainer)
        self._heed_signal()

    def save(self, trainer: Trainer) -> None:
        self._save(trainer)
        self._heed_signal()

    def context(self, trainer: Trainer) -> Context:
        """Return what the curriculum is offered between stages."""
        state, plan, problems = self.state, self.plan, self.drawing.problems
        split = f"imitation-{state.position}"

        def demonstrate(task: Task) -> Demonstration:
            request = problems.to_imitate(task, split, trainer.refusal)
            return demonstration(plan.all_environments[task.environment], request)

        def refusal(task: Task) -> str | None:
            try:
                return trainer.refusal(problems.request(task, "trial", 0))
            except (InputError, RunError) as error:
                return str(error)

        def evaluate(tasks: Sequence[Task]) -> list[Group]:
            once = plan.config.eval.model_copy(update={"samples": 1})
            test = TestSet(None, problems.for_validation(tasks), once)
            with self._saving_on_errors():
                return self.session._attempt(trainer, test)

        def log_round(fields: Mapping[str, Any], texts: Mapping[str, str]) -> None:
            record = {"round": state.round, **plan.label, **fields}
            kept = {**texts, "round.json": json.dumps(record, indent=2) + "\n"}
            self.folder.write_round(state.stage, kept)
            self.session._emit("round", record)

        return Context(
            round=state.round,
            steps=plan.steps_of(state.position),
            seed=plan.seed_of(state.position),
            environments=plan.environments,
            policy=trainer,
            folder=self.folder.curriculum,
            evaluate=evaluate,
            demonstrate=demonstrate,
            request=lambda task: problems.to_imitate(task, split),
            validation_requests=problems.for_validation,
            pose=problems.pose,
            progress=activity,
            log=self.session._emit,
            refusal=refusal,
            initial_policy=trainer.initial_policy,
            log_round=log_round,
            trainer=plan.trainer_settings,
            reward=registry.find("reward", plan.config.reward["kind"]).summary,
            simulated=plan.trainer.simulated,
            rehearsal=plan.rehearsal,
        )

    def _carry_over(self) -> bool:
        """Take up the held-out problems of the parent or the stored run. Say if its curve holds."""
        if not (self._branch or self.folder.checkpoint()):
            return True
        earlier = self._branch.parent.run if self._branch else self.folder
        return carry_over(earlier, self.held_out, self.state, resuming=not self._branch)

    @contextmanager
    def _saving_on_errors(self) -> Iterator[None]:
        try:
            yield
        except TooManyErrors as error:
            self._stop(error)

    def _require_counts(self, trainer: Trainer) -> None:
        """Refuse a budget that could never be reached."""
        for name in self.plan.trainer_settings.budgets.keys() - {"tokens"}:
            if name != "seconds" and not trainer.parameters:
                raise InputError("this trainer does not count them", ("trainer", name))
            earlier = self._branch.parent.run if self._branch else self.folder
            if self.state.step and name not in Spent(earlier.events()).totals:
                reason = "the run's earlier steps did not log them; use `tokens` or `steps`"
                raise InputError(reason, ("trainer", name))

    def _no_signal(self, event: Mapping[str, Any]) -> str | None:
        """Count the steps that made no update. Return any cause to stop the run."""
        state, most = self.state, self.plan.config.limits.steps_without_signal
        state.steps_without_signal = state.steps_without_signal + 1 if "skipped" in event else 0
        if not 0 < most <= state.steps_without_signal:
            return None
        if is_mastered(event):
            log.warning("step %d: the stage ends here. %s", state.step, without_signal(event, most))
            return None
        state.steps_without_signal = 0
        return (
            f"{without_signal(event, most)}. The run is saved, and the same command goes on for "
            "as long again. limits.steps_without_signal sets how long"
        )

    def _non_finite(self, metrics: Mapping[str, Any]) -> str | None:
        """Count the steps whose update was skipped as not finite. Return any cause to stop."""
        state = self.state
        if not metrics.get("non_finite_updates"):
            if "grad_norm" in metrics:
                state.non_finite_steps = 0
            return None
        log.warning("step %d: a gradient was not finite, so its update was skipped", state.step)
        state.non_finite_steps += 1
        if state.non_finite_steps < _NON_FINITE_STEPS:
            return None
        state.non_finite_steps = 0
        return (
            f"the gradient was not finite in {_NON_FINITE_STEPS} steps in a row. Those updates "
            "were skipped, and the run is saved, so the same command goes on. If it comes again, "
            "start a run with a lower trainer.learning_rate, or with trainer.precision fp32"
        )

    def _save(self, trainer: Trainer, earlier: Mapping[str, Any] | None = None) -> None:
        """Write a checkpoint of this step, with today's state or an `earlier` one of it."""
        # What follows a checkpoint within its step, such as an engineer's turn, is done again.
        if self.state.step != self._saved_step:
            self.folder.save(earlier or self.session._saved(), trainer.save)
            self._saved_step = self.state.step
        self.folder.prune(self.plan.trainer_settings.keep, self._scores)

    def _heed_signal(self) -> None:
        if self._signals.received:
            self._stop(KeyboardInterrupt())

    def _stop(self, reason: BaseException) -> NoReturn:
        """Save, and raise through the trainer's own loop, which stops any trainer."""
        self._save(self._trainer)
        raise reason


def _every(period: int, step: int) -> bool:
    return period > 0 and step % period == 0
