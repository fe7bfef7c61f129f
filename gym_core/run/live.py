"""The run that a trainer calls back into: a session, with its logs, evaluations and checkpoints."""

import json
import logging
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from math import isfinite
from time import perf_counter
from typing import Any, NoReturn

from gym_core.config.plan import Plan
from gym_core.config.schema import BenchmarkEntry, Eval
from gym_core.contracts.curriculum import Context, Imitate, Stage
from gym_core.contracts.policy import Demonstration, Policy
from gym_core.contracts.rollout import FAILED_REQUEST, Group, Played, Request
from gym_core.contracts.task import Task
from gym_core.contracts.trainer import Due, Run, Trainer
from gym_core.errors import InputError, RunError
from gym_core.plugins import registry
from gym_core.records.checkpoints import best_of, last_saved
from gym_core.records.rates import eval_measures, set_measures
from gym_core.records.reader import CONFIG, ERRORS, GENERATOR_ERRORS, HELD_OUT, METRICS, ROLLOUTS
from gym_core.records.writer import RunFolder, group_lines, task_fields
from gym_core.rollouts.demonstrations import demonstration
from gym_core.rollouts.faults import Faults
from gym_core.rollouts.prompts import Unmade
from gym_core.rollouts.session import Session
from gym_core.rollouts.state import RunState
from gym_core.run import fit
from gym_core.run.advice import Adviser
from gym_core.run.branch import Branch
from gym_core.run.signals import Signals

log = logging.getLogger(__name__)

_NON_FINITE_STEPS = 3


class Observer:
    """Whatever follows a run, such as the terminal. This one does nothing."""

    quiet = True

    def say(self, text: str) -> None: ...

    def show(self, event: Mapping[str, Any]) -> None:
        """Is given each event, once it is in metrics.jsonl."""

    def training(self, plan: Plan, *, resumed: bool) -> AbstractContextManager[object]:
        return nullcontext()

    def stage(self, title: str, done: int, steps: int) -> AbstractContextManager[object]:
        return nullcontext()

    def job(self, title: str) -> AbstractContextManager[Callable[[int, int], None]]:
        return nullcontext(lambda done, total: None)

    def evaluated(self, plan: Plan, state: RunState) -> None:
        """An evaluation's results are written."""

    def finish(self, plan: Plan, state: RunState) -> None:
        """All is written but the summary."""


class LiveRun(Run):
    stage: Stage

    def __init__(
        self, plan: Plan, folder: RunFolder, observer: Observer, branch: Branch | None = None
    ) -> None:
        self.plan, self.folder, self._observer, self._branch = plan, folder, observer, branch
        self.state = state = branch.state if branch else RunState(**last_saved(folder)["state"])
        if (limit := plan.trainer_settings.max_prompt_tokens) > state.prompt_limit:
            state.caps.clear()
        state.prompt_limit = limit
        again = ["gym-core", "train", str(folder.path / CONFIG), "--out", str(folder.path)]
        command = shlex.join([*again, "--reproduce"])
        self._faults = Faults(plan.config.limits, state, self._keep_fault, command)
        self.session = Session(plan, state, self._faults)
        if branch:
            branch.share_held_out(self.session.prompts)
        elif folder.checkpoint():
            self._keep_held_out()
        self._held_out = self.session.held_out  # a fault here should come before any model loads
        self._sets = fit.benchmark_sets(plan, self.session.prompts)
        self.session.take_stock()
        self._label = plan.label
        self._scores: dict[int, float] = {}
        self._adviser, self._signals, self._saved_step = Adviser(), Signals(), state.step

    def attach(self, trainer: Trainer, signals: Signals) -> None:
        """From now on the run knows which prompts fit, and can save when it has to stop."""
        self._trainer, self._signals, self.session.refusal = trainer, signals, trainer.refusal
        state, held_out = self.state, self.session.held_out
        state.left_out = fit.left_out(self.plan, held_out, state.left_out, trainer.refusal)
        unfit = set(state.left_out)
        self._held_out = [request for request in held_out if request.seed not in unfit]
        fit.check_benchmarks(self._sets, trainer.refusal)
        signals.unsaved = lambda: self.state.step != self._saved_step
        signals.listen()

    def start(self, stamps: Mapping[str, Any]) -> None:
        """Little is written before this, so a run that cannot start loses nothing."""
        folder, keep = self.folder, self.plan.trainer_settings.keep
        folder.start(self.plan.config.model_dump(mode="json"), stamps)
        if not (folder.checkpoint() and (folder.path / HELD_OUT).exists()):
            folder.write_held_out(
                self.plan, [*self.session.held_out, *self.session.prompts.benchmarks]
            )
        if self._branch:
            self._branch.found(folder)
        self._scores = folder.scores() if keep.best else {}
        folder.prune(keep, self._scores)

    @property
    def stage_step(self) -> int:
        return self.state.stage_step

    @property
    def step(self) -> int:
        return self.state.step

    def draw(self, count: int) -> list[Request]:
        try:
            return self.session.fill(count, self.plan.trainer_settings.rollouts)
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
        figures, groups, cause = self.session.close_step(supervised=supervised)
        if metrics.get("non_finite_updates"):  # JSON has no NaN
            metrics = {k: v for k, v in metrics.items() if not isinstance(v, float) or isfinite(v)}
        kept = groups if (count := plan.config.sample_groups) == "all" else groups[:count]
        self.folder.append(ROLLOUTS, group_lines(plan, state.step, kept))
        self.emit("step", {**figures, **metrics})
        if not supervised:
            self._adviser.see(state.step, figures)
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
        self.state.curriculum = self.session.curriculum.state
        before = deepcopy(vars(self.state))

        def heed() -> None:
            if self._signals.received:
                self._save(self._trainer, before)
                raise KeyboardInterrupt

        yield heed

    def cut(self, stage: Stage) -> Stage:
        """The stage as it is to be run. A rehearsal shortens it."""
        return stage

    def is_over(self, stage: Stage) -> bool:
        budget = None if isinstance(stage, Imitate) else self.plan.trainer_settings.tokens
        spent = budget is not None and self.state.tokens >= budget
        return spent or self.state.stage_step >= stage.steps

    def evaluate(self, policy: Policy) -> None:
        start, state = perf_counter(), self.state
        groups = self._attempt(
            policy, self._held_out, self.plan.config.eval, self.plan.config.eval.samples
        )
        self.folder.write_eval(state.step, group_lines(self.plan, state.step, groups))
        measures = {**eval_measures(groups, self.plan.eval_environments), "tokens": state.tokens}
        if sets := {
            e.id: self._attempt(policy, asked, e, e.samples or 1) for e, asked in self._sets
        }:
            results = group_lines(self.plan, state.step, chain(*sets.values()))
            self.folder.write_eval(state.step, results, sets=True)
            measures["sets"] = {id: set_measures(each) for id, each in sets.items()}
        if state.left_out:
            measures["unfit"] = len(state.left_out)
        state.evaluation_due = False
        self.emit("eval", {**measures, "time": {"eval": perf_counter() - start}})
        if (wanted := self.plan.trainer_settings.keep.best) and measures["accuracy"] is not None:
            self._scores[state.step] = measures["accuracy"]
            if state.step in best_of(
                {*self.folder.checkpoints(), state.step}, self._scores, wanted
            ):
                self._save(self._trainer)
        self._observer.evaluated(self.plan, state)
        self._heed_signal()

    def save(self, trainer: Trainer) -> None:
        self._save(trainer)
        self._heed_signal()

    def emit(self, kind: str, fields: Mapping[str, Any]) -> None:
        event = {"event": kind, "step": self.state.step, "stage": self.state.stage}
        event |= {**self._label, **fields}
        self.folder.append(METRICS, [event])
        self._observer.show(event)

    def context(self, trainer: Trainer) -> Context:
        """What the curriculum is offered between stages."""
        state, plan, prompts = self.state, self.plan, self.session.prompts
        split = f"imitation-{state.position}"

        def demonstrate(task: Task) -> Demonstration:
            request = prompts.indexed(task, split, trainer.refusal)
            return demonstration(plan.all_environments[task.environment], request)

        def refusal(task: Task) -> str | None:
            try:
                return trainer.refusal(prompts.for_training(task, "trial", 0))
            except (InputError, RunError) as error:
                return str(error)

        def log_round(fields: Mapping[str, Any], texts: Mapping[str, str]) -> None:
            record = {"round": state.round, **self._label, **fields}
            kept = {**texts, "round.json": json.dumps(record, indent=2) + "\n"}
            self.folder.write_round(state.stage, kept)
            self.emit("round", record)

        return Context(
            round=state.round,
            steps=plan.steps_of(state.position),
            seed=plan.seed_of(state.position),
            environments=plan.environments,
            policy=trainer,
            folder=self.folder.curriculum,
            evaluate=lambda tasks: self._attempt(
                trainer, prompts.for_validation(tasks), plan.config.eval
            ),
            demonstrate=demonstrate,
            request=lambda task: prompts.indexed(task, split),
            validation_requests=prompts.for_validation,
            pose=prompts.pose,
            progress=self._observer.job,
            log=self.emit,
            refusal=refusal,
            initial_policy=trainer.initial_policy,
            log_round=log_round,
            trainer=plan.trainer_settings,
            reward=registry.find("reward", plan.config.reward["kind"]).summary,
            simulated=plan.trainer.simulated,
            rehearsal=plan.rehearsal,
        )

    def _attempt(
        self,
        policy: Policy,
        requests: Sequence[Request],
        how: Eval | BenchmarkEntry,
        samples: int = 1,
    ) -> list[Group]:
        """Rollouts outside training."""
        unmade = self._faults.passed_over(self.session.prompts.take_failures())
        if how.top_p and how.top_p < 1:
            requests = [replace(request, top_p=how.top_p) for request in requests]
        replies = policy.play(requests, samples=samples, temperature=how.temperature or 0.0)
        groups = self.score_all(requests, replies)
        errors = self._faults.in_groups(groups)
        if cause := self._faults.in_evaluation(errors + unmade, len(groups) + unmade):
            self._stop(RunError(cause))
        return groups

    def _keep_held_out(self) -> None:
        path, ids = self.folder.path, [*self.plan.eval_environments, *self.plan.benchmarks]
        way = f"Undo that, or go on with new ones: --from {shlex.quote(str(path))} --out NEW"
        if not (stored := self.folder.held_out()):
            raise InputError(f"{path} has lost its held-out problems, {HELD_OUT}. {way}")
        try:
            self.session.prompts.keep_held_out(stored, self.state.left_out or (), ids)
        except InputError as error:
            raise InputError(
                f"an environment has changed, and no longer reads the held-out problems of {path} "
                f"({error}). {way}"
            ) from None

    def _keep_fault(self, fault: Group | Unmade) -> None:
        plan, step = self.plan, self.state.step
        if isinstance(fault, Unmade):
            line = {"step": step, **task_fields(plan, fault.task), "status": "error"}
            self.folder.append(GENERATOR_ERRORS, [{**line, "message": str(fault)}])
            return
        settings = plan.all_environments[fault.task.environment].settings.model_dump(mode="json")
        errors = (
            {**line, "settings": settings}
            for line in group_lines(plan, step, [fault])
            if line["status"] == "error" and FAILED_REQUEST not in line["failures"]
        )
        self.folder.append(ERRORS, errors)

    def _non_finite(self, metrics: Mapping[str, Any]) -> str | None:
        """A trainer skips an update whose gradient is not finite, and counts it in its metrics."""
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
            self.state.curriculum = self.session.curriculum.state
            self.folder.save(earlier or vars(self.state), trainer.save)
            self._saved_step = self.state.step
        self.folder.prune(self.plan.trainer_settings.keep, self._scores)

    def _heed_signal(self) -> None:
        if self._signals.received:
            self._stop(KeyboardInterrupt())

    def _stop(self, reason: BaseException) -> NoReturn:
        """Raised through the trainer's own loop, so that it stops any trainer."""
        self._save(self._trainer)
        raise reason


def _every(period: int, step: int) -> bool:
    return period > 0 and step % period == 0
