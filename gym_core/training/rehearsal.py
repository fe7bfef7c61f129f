"""`train --rehearse`: a config's own path on CPUs, with a tiny stand-in for its model.

Counts shrink and limits stay. The run is stopped after one step and resumed, and it fails unless
every stage made an update.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from gym_core.config.plan import Plan
from gym_core.config.schema import Eval
from gym_core.config.source import REHEARSAL, Source
from gym_core.contracts.curriculum import Imitate, Stage
from gym_core.contracts.policy import Demonstration, Policy
from gym_core.contracts.rollout import Group, Request, task_of
from gym_core.contracts.task import Task
from gym_core.contracts.trainer import Due
from gym_core.episodes.play import Played
from gym_core.errors import InputError, Obstacles, RunError
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import FAILURES
from gym_core.records.writer import RunFolder
from gym_core.training.evaluation import TestSet
from gym_core.training.order import Order, PathLike, drafted
from gym_core.training.preflight import Preflight
from gym_core.training.run import Observer, TrainingRun
from gym_core.training.stages import run_stages
from gym_core.workers.activities import activity

_STEPS = 3  # before the stop, after it, and one into which rollouts can be carried
_EXAMPLES = _SAMPLES = 2


class _Paused(Exception):
    """The first step is saved, and the rehearsal will resume from it."""

    def __init__(self, held_out: HeldOut) -> None:
        self.held_out = held_out


class RehearsedRun(TrainingRun):
    """A run with short stages and evaluations, whose rewards always give an update."""

    def __init__(self, *arguments: Any, earlier: HeldOut | None = None) -> None:
        """A resume takes the `earlier` evaluation sets, since making them can take minutes."""
        self._earlier = earlier
        super().__init__(*arguments)

    def cut(self, stage: Stage) -> Stage:
        stage = replace(stage, steps=min(stage.steps, _STEPS))
        if not isinstance(stage, Imitate):
            return stage
        whole = stage.batch

        def longest(step: int) -> list[Demonstration]:
            by_length = sorted(whole(step), key=lambda d: _length(d.request) + len(d.response))
            return by_length[-_EXAMPLES:]

        return replace(stage, batch=longest)

    def score(self, request: Request, replies: Played) -> Group:
        return self.score_all([request], [replies])[0]

    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        """Add noise to the rewards, since the stand-in solves nothing and all would be equal."""
        return [_with_noise(group) for group in super().score_all(requests, replies)]

    def end_step(self, metrics: Mapping[str, Any]) -> Due:
        due = super().end_step(metrics)
        if due.stop and not any(map(self._is_update_of_this_stage, self.folder.events())):
            raise RunError(f"no step of stage {self.state.stage} made an update")
        if self.step == 1:
            self._stop(_Paused(self.held_out))
        return due

    def evaluate(self, policy: Policy) -> None:
        if self.step == 0:
            self._try_each_environment(policy)
        for place, (id, requests, how) in enumerate(tests := self.session._tests):
            fewer = how.model_copy(update={"samples": min(how.samples or 1, _SAMPLES)})
            tests[place] = TestSet(id, _few(requests), fewer)
        super().evaluate(policy)

    def _carry_over(self) -> bool:
        if earlier := self._earlier:
            self.held_out.problems, self.held_out.benchmarks = earlier.problems, earlier.benchmarks
        return super()._carry_over()

    def _is_update_of_this_stage(self, event: Mapping[str, Any]) -> bool:
        own = event["event"] == "step" and event["stage"] == self.state.stage
        return own and "skipped" not in event and event.get("grad_norm") != 0

    def _try_each_environment(self, policy: Policy) -> None:
        """Play one problem of each environment, since so few steps would not draw from all."""
        problems, plan = self.drawing.problems, self.plan
        untried = [id for id in plan.environments if id not in plan.eval_environments]
        requests = []
        with activity("trying each environment") as progress:
            for done, id in enumerate(untried):
                progress(done, len(untried))
                requests.append(problems.request(Task(id, 0), "trial", 0, FAILURES))
        if fitting := [each for each in requests if not policy.refusal(each)]:
            self.session._attempt(policy, TestSet(None, fitting, Eval()))  # greedy is quickest


def rehearse(
    source: Source,
    out: PathLike | None,
    observer_for: Callable[[Order], Observer],
    check: Callable[[Order], Order],
) -> dict[str, Any]:
    """Rehearse the config, and give the summary. `check` adds the caller's own obstacles."""
    real = check(drafted(source, out))
    usual = real.folder.path
    folder = RunFolder(usual if out else usual.with_name(f"{usual.name}-rehearsal"))
    real = real._replace(folder=folder, plan=replace(real.plan, rehearsal=True))
    observer = observer_for(real)
    folder.check_usable()
    if folder.stored_config() and not folder.rehearsal:
        raise InputError(f"{folder.path} holds a run; a rehearsal needs another --out")
    _check_at_full_size(real)
    with folder.locked():
        folder.clear_rehearsal()
        folder.write_config(real.plan.config.model_dump(mode="json"), {REHEARSAL: True})
        if not real.plan.trainer.simulated:
            observer.say(f"making a tiny stand-in for {real.plan.config.model}")
            with source.located():
                settings, setup = real.plan.trainer_settings, real.plan.setup(folder.path)
                real.plan.trainer.stand_in(settings, setup, folder.stand_in)
    small = replace(source, data=_shrunk(source.data, real.plan, folder.stand_in))

    def run(earlier: HeldOut | None) -> dict[str, Any]:
        order = drafted(small, folder.path)
        order = order._replace(plan=replace(order.plan, rehearsal=True))
        return run_stages(order, observer, partial(RehearsedRun, earlier=earlier))

    try:
        return run(None)  # a config with no step to take has nothing to resume
    except _Paused as pause:
        held_out = pause.held_out
    observer.say("stopped after step 1, to try a resume")
    return run(held_out)


def _check_at_full_size(order: Order) -> None:
    """Find what the smaller settings would hide. With any fault, make every check, and raise."""
    plan, found = order.plan, Obstacles(order.obstacles)
    with found.noting():
        found += plan.trainer.inspect(plan.trainer_settings, plan.setup(Path())).obstacles
    if found:
        empty = RunFolder(order.folder.stand_in / "absent")
        preflight = Preflight(order._replace(folder=empty, obstacles=found), Observer())
        with order.source.located():
            preflight.obstacles.raise_any()


def _shrunk(data: Mapping[str, Any], plan: Plan, stand_in: Path) -> dict[str, Any]:
    """Return the config as written, with lower counts. Nothing is sent to Weights & Biases."""
    blocks = zip(data["curriculum"], plan.curricula, strict=True)
    low, high = plan.config.eval.levels
    problems = min(plan.config.eval.problems, max(2, high - low + 1))  # one for each level
    return {
        **data,
        **({} if plan.trainer.simulated else {"model": str(stand_in.absolute())}),
        "curriculum": [{**block, **each.settings.shrunk()} for block, each in blocks],
        "trainer": {**data["trainer"], **plan.trainer.shrunk(plan.trainer_settings)},
        "eval": {**data.get("eval", {}), "every": 0, "problems": problems},
        "logging": {**data.get("logging", {}), "wandb": None},
    }


def _with_noise(group: Group) -> Group:
    if group.request.id is None or group.failed:
        return group
    rng = Random(group.request.seed)
    noisy = (replace(each, reward=each.reward + rng.random()) for each in group.rollouts)
    return replace(group, rollouts=tuple(noisy))


def _few(requests: Sequence[Request]) -> list[Request]:
    """Return the shortest and the longest prompt of each environment."""
    by_id: defaultdict[str, list[Request]] = defaultdict(list)
    for request in sorted(requests, key=_length):
        by_id[task_of(request).environment].append(request)
    return [each for own in by_id.values() for each in (own[:1] + own[1:][-1:])]


def _length(request: Request) -> int:
    return sum(len(str(message.get("content"))) for message in request.messages)
