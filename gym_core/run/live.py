"""The run that a trainer calls back into. A plan, a folder and a state rebuild it anywhere."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import isfinite
from time import perf_counter
from typing import Any, NoReturn

from gym_core.config.plan import Plan
from gym_core.contracts.curriculum import Context, Curriculum, Imitate, Stage
from gym_core.contracts.fitting import Fitting
from gym_core.contracts.policy import Policy, Request
from gym_core.contracts.rollout import Group
from gym_core.contracts.trainer import Due, Played, Run, Trainer
from gym_core.errors import RunError
from gym_core.run import scoring
from gym_core.run.advice import Adviser
from gym_core.run.context import context_of, seed_of
from gym_core.run.drawing import Drawer, Refusal
from gym_core.run.faults import Faults
from gym_core.run.folder import METRICS, ROLLOUTS, RunFolder
from gym_core.run.lines import group_lines
from gym_core.run.making import Unmade
from gym_core.run.measures import eval_measures, step_measures
from gym_core.run.requests import Requests, task_of
from gym_core.run.signals import Signals
from gym_core.run.state import RunState

Listener = Callable[[Mapping[str, Any]], None]
"""Is given each event, once it is in metrics.jsonl."""


class LiveRun(Run):
    stage: Stage

    def __init__(
        self, plan: Plan, folder: RunFolder, state: RunState, *listeners: Listener
    ) -> None:
        self.plan, self.folder, self.state = plan, folder, state
        self.label = {"simulated": True} if plan.trainer.simulated else {}
        validation = [
            each.validation_tasks(seed_of(plan, n)) for n, each in enumerate(plan.curricula)
        ]
        self.requests = Requests(plan, validation, state.unmade)
        self._held_out = self.requests.held_out  # a fault here should come before any model loads
        self._listeners = listeners
        self._drawer = Drawer(plan, state, self.requests)
        self._faults, self._adviser = Faults(plan, folder, state), Adviser()
        self._signals = Signals()
        self._refusal: Refusal = lambda request: None
        self._saved_step, self._unmade = state.step, 0
        self._groups: list[Group] = []
        self._drawn: dict[int | None, Request] = {}
        if state.curriculum is not None:
            self.curriculum.state = state.curriculum

    def attach(self, trainer: Trainer, signals: Signals) -> None:
        """From now on the run knows which prompts fit, and can save when it has to stop."""
        self._trainer, self._refusal, self._signals = trainer, trainer.refusal, signals
        self._held_out = self._drawer.held_out(trainer.refusal)
        signals.unsaved = lambda: self.state.step != self._saved_step
        signals.listen()

    @property
    def curriculum(self) -> Curriculum:
        return self.plan.curricula[self.state.position]

    @property
    def stage_step(self) -> int:
        return self.state.stage_step

    @property
    def step(self) -> int:
        return self.state.step

    def context(self, trainer: Trainer, *, quiet: bool = True) -> Context:
        return context_of(self, trainer, quiet=quiet)

    def draw(self, count: int) -> list[Request]:
        def failed(failure: Unmade) -> None:
            self._unmade += 1
            self._faults.generator_failed(failure)
            # Tasks that are still to be drawn get the benefit of the doubt.
            groups = len(self._drawn) + self._unmade + count
            if cause := self._faults.in_training(self._unmade, groups):
                raise RunError(cause)

        try:
            requests = self._drawer.draw(self.curriculum, count, self._refusal, failed)
        except RunError as error:
            self._stop(error)  # the weights are still those of the last step
        self._drawn.update((task_of(request).seed, request) for request in requests)
        return requests

    def score(self, request: Request, replies: Played) -> Group:
        return self.score_all([request], [replies])[0]

    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        spreader = self.requests.spreader
        return scoring.score(self.plan, spreader, requests, replies, self.state.reward)

    def record(self, groups: Sequence[Group]) -> None:
        self._groups += groups
        for group in groups:
            self.state.tokens += sum(rollout.tokens for rollout in group.rollouts)
            if not group.failed:
                self.curriculum.observe(group)

    def end_step(self, metrics: Mapping[str, Any]) -> Due:
        state, cause = self.state, None
        state.step += 1
        state.stage_step += 1
        self._faults.log_passed_over(self.requests.take_failures())
        if metrics.get("non_finite_updates"):  # JSON has no NaN
            metrics = {k: v for k, v in metrics.items() if not isinstance(v, float) or isfinite(v)}
        if isinstance(self.stage, Imitate):
            self.emit("step", {"kind": "imitate", **metrics})
        else:
            figures, cause = self._close_groups()
            self.emit("step", {"kind": "reinforce", **figures, **metrics})
            self._adviser.see(state.step, figures)
        cause = self._faults.in_update(metrics) or cause
        self.curriculum.end_step()
        stop = self.is_over(self.stage)
        state.evaluation_due = stop or _every(self.plan.config.eval.every, state.step)
        if cause:
            self._stop(RunError(cause))
        self._heed_signal()
        save = stop or _every(self.plan.trainer_settings.save_every, state.step)
        return Due(state.evaluation_due, save, stop)

    def is_over(self, stage: Stage) -> bool:
        budget = None if isinstance(stage, Imitate) else self.plan.trainer_settings.tokens
        spent = budget is not None and self.state.tokens >= budget
        return spent or self.state.stage_step >= stage.steps

    def evaluate(self, policy: Policy) -> None:
        start, state, requests = perf_counter(), self.state, self._held_out
        groups = self.attempt(policy, requests)
        self.folder.write_eval(state.step, self._lines(zip(requests, groups, strict=True)))
        measures = {**eval_measures(groups, self.plan.eval_environments), "tokens": state.tokens}
        if state.left_out:
            measures["unfit"] = len(state.left_out)
        state.evaluation_due = False
        self.emit("eval", {**measures, "time": {"eval": perf_counter() - start}})
        self._heed_signal()

    def attempt(self, policy: Policy, requests: Sequence[Request]) -> list[Group]:
        """One rollout for each request, outside training."""
        unmade = self._faults.log_passed_over(self.requests.take_failures())
        replies = Fitting(policy).play(requests, temperature=self.plan.config.eval.temperature)
        groups = self.score_all(requests, replies)
        errors = self._faults.log_groups(zip(requests, groups, strict=True))
        if cause := self._faults.in_evaluation(errors + unmade, len(groups) + unmade):
            self._stop(RunError(cause))
        return groups

    def save(self, trainer: Trainer) -> None:
        self._save(trainer)
        self._heed_signal()

    def emit(self, kind: str, fields: Mapping[str, Any]) -> None:
        event = {"event": kind, "step": self.state.step, "stage": self.state.stage}
        event |= {**self.label, **fields}
        self.folder.append(METRICS, [event])
        for listener in self._listeners:
            listener(event)

    def _save(self, trainer: Trainer) -> None:
        # What follows a checkpoint within its step, such as an engineer's turn, is done again.
        if self.state.step != self._saved_step:
            self.state.curriculum = self.curriculum.state
            self.folder.save(self.state, trainer.save)
            self._saved_step = self.state.step

    def _heed_signal(self) -> None:
        if self._signals.received:
            self._stop(KeyboardInterrupt())

    def _stop(self, reason: BaseException) -> NoReturn:
        """Raised through the trainer's own loop, so that it stops any trainer."""
        self._save(self._trainer)
        raise reason

    def _close_groups(self) -> tuple[dict[str, Any], str | None]:
        """Log the step's groups and move the reward on. Gives figures, and any cause to stop."""
        groups, drawn, unmade, unfit = self._groups, self._drawn, self._unmade, self._drawer.unfit
        self._groups, self._drawn, self._unmade, self._drawer.unfit = [], {}, 0, 0
        pairs = [(drawn[group.task.seed], group) for group in groups]
        self.folder.append(ROLLOUTS, self._lines(pairs[: self.plan.config.sample_groups]))
        errors = self._faults.log_groups(pairs) + unmade
        sound = [group for group in groups if not group.failed]
        self.state.reward = self.plan.reward.update(self.state.reward, sound)
        figures = {
            **step_measures(groups),
            **{name: n for name, n in (("generator_errors", unmade), ("unfit", unfit)) if n},
            "held_out_overlap": sum(self.requests.is_held_out(request) for request, _ in pairs),
            "tokens": self.state.tokens,
            "envs": self.curriculum.describe(),
        }
        self._drawer.cap_for_later_turns(sound)
        return figures, self._faults.end_step(errors, len(groups) + unmade)

    def _lines(self, pairs: Iterable[tuple[Request, Group]]) -> Iterator[dict[str, Any]]:
        return group_lines(self.plan, self.state.step, pairs)


def _every(period: int, step: int) -> bool:
    return period > 0 and step % period == 0
