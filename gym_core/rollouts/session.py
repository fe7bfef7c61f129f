"""The loop as one object: draw requests, score their rollouts, record the groups, end a step."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from itertools import islice
from math import isfinite
from random import Random
from typing import Any, NamedTuple, Self

from gym_core.config.plan import Scope, without_a_trainer
from gym_core.config.source import ConfigLike, open_source
from gym_core.contracts.curriculum import Curriculum
from gym_core.contracts.environment import Environment, spread
from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import (
    PROMPT_LIMIT,
    REWARD_FLOOR,
    Allotment,
    Group,
    Play,
    Played,
    Refusal,
    Reply,
    Request,
    Rollout,
    play,
    task_of,
)
from gym_core.contracts.task import Task, derive_seed
from gym_core.contracts.verdict import Verdict, plain_number
from gym_core.errors import InputError, RunError
from gym_core.plugins.reward_sum import Sum
from gym_core.records.rates import step_measures
from gym_core.rollouts.faults import Faults
from gym_core.rollouts.prompts import Prompts, Unmade, made
from gym_core.rollouts.state import FORMAT, SessionState, restored
from gym_core.workers.hosts import release_idle_hosts
from gym_core.workers.pool import release_idle_workers

log = logging.getLogger(__name__)

_MAX_LOST_IN_A_ROW = _MOST_SKIPPED = 1000
_STREAMED = 1024  # episodes move a turn at a time, so an interruption may lose this many


class Step(NamedTuple):
    figures: dict[str, Any]
    groups: list[Group]
    stop: str | None
    """Why training must not go on, if so."""


class Session:
    """A config's environments, curricula and reward. Open one with `gym_core.session`.

    Public are `draw`, `score`, `score_all`, `record`, `end_step`, `state` and `held_out`.
    """

    def __init__(
        self, scope: Scope, state: SessionState | None = None, faults: Faults | None = None
    ) -> None:
        self._scope, self._state = scope, state or SessionState()
        self._faults = faults or Faults(scope.config.limits, self._state)
        validation = [
            each.validation_tasks(scope.seed_of(n)) for n, each in enumerate(scope.curricula)
        ]
        self.prompts = Prompts(scope, validation, self._state.unmade)
        self.refusal: Refusal = lambda request: None
        self._next_id = sum(self._state.drawn.values())
        self._groups: list[Group] = []
        self._drawn = self._unmade = self._unfit = 0
        self._warned: set[object] = set()
        self._floor = scope.config.trainer.get("reward_floor", REWARD_FLOOR)
        self._to_repeat = list(self._state.carried)
        self._expected = 0
        for curriculum in scope.curricula:
            curriculum.caps = self._state.caps
        if self._state.curriculum is not None:
            self.curriculum.state = self._state.curriculum

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.prompts.ahead.close()
        release_idle_workers()
        release_idle_hosts()

    @property
    def curriculum(self) -> Curriculum:
        return self._scope.curricula[self._state.position]

    @property
    def held_out(self) -> list[Request]:
        """The problems of the config's `eval` block. `draw` gives none of their prompts."""
        return list(self.prompts.held_out)

    def draw(self, count: int) -> list[Request]:
        """The curriculum's next tasks. One that cannot be made, or does not fit, is replaced."""
        return self.fill(count, None)

    def fill(self, count: int, usual: int | None) -> list[Request]:
        """As many rollouts as `count` groups of the `usual` size have; or else `count` groups."""
        if count < 0:
            raise InputError(f"cannot draw {count} requests")

        def size(allotment: Allotment | None) -> int:
            return allotment.rollouts if usual and allotment else usual or 1

        room = count * (usual or 1)
        requests = self._repeated(room, size)
        lost = 0
        _ = (
            self.prompts.reserved,
            self.prompts.decks,
        )  # made here, rather than by several threads at once
        # Tasks are chosen, and their results weighed, in order: workers change only the speed.
        while (missing := room - sum(size(each.allotment) for each in requests)) > 0:
            jobs = []
            while missing > 0:
                jobs.append(self._choose())
                missing -= size(self._allotment(jobs[-1][0]))
            results = spread(self._make, jobs, lambda job: self._environment(job[0]))
            for (task, _index, _id), request in zip(jobs, results, strict=True):
                if isinstance(request, Unmade):
                    self._generator_failed(request, max(count, len(jobs)))
                    loss = str(request)
                elif reason := self.refusal(request):
                    self._unfit, loss = self._unfit + 1, reason
                    self._cap(task, reason)
                else:
                    requests.append(request)
                    lost = 0
                    continue
                if (lost := lost + 1) == _MAX_LOST_IN_A_ROW + count:
                    raise RunError(f"none of the last {lost} tasks could be used: {loss}")
            if self._state.caps:
                requests = [each for each in requests if not self._above_cap(task_of(each))]
        self._drawn, self._expected = self._drawn + len(requests), len(requests)
        self._look_ahead(moved=False)
        return requests

    def score(self, request: Request, replies: Played) -> Group:
        """Verify and reward a request's rollouts. Each is a text, a `Reply` or a `Play`."""
        return self.score_all([request], [replies])[0]

    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        """`score` for many requests at once, which keeps every worker process busy."""
        if len(requests) != len(replies):
            raise InputError(f"there are {len(requests)} requests, and replies to {len(replies)}")
        played = [self._finished(*pair) for pair in zip(requests, replies, strict=True)]
        environments = [self._environment(task_of(request)) for request in requests]
        # Each distinct answer is verified once. An episode brings its verdict with it.
        answers = dict.fromkeys(
            (place, p[0].text) for place, plays in enumerate(played) for p in plays if not p.verdict
        )
        graded = spread(
            lambda job: environments[job[0]].score(requests[job[0]].problem, job[1]),
            list(answers),
            lambda job: environments[job[0]],
        )
        verdicts, groups = dict(zip(answers, graded, strict=True)), []
        for place, (request, plays) in enumerate(zip(requests, played, strict=True)):
            rollouts = [self._rewarded(p, p.verdict or verdicts[place, p[0].text]) for p in plays]
            groups.append(Group(task_of(request), tuple(rollouts), request, self._floor))
        return groups

    def record(self, groups: Iterable[Group]) -> None:
        """Take every group once, before any filtering. It may be from an earlier step's draw."""
        before = len(self._groups)
        for group in groups:
            request = group.request or made(self._scope, group.task, "train")
            self._groups.append(group if group.request else replace(group, request=request))
            self._state.tokens += sum(rollout.tokens for rollout in group.rollouts)
            own = request.id is None or request.id >= self._state.first_draw
            if own and not group.failed:
                self.curriculum.observe(group)
        if before < self._drawn <= len(self._groups):
            self._look_ahead(moved=True)

    def carry(self, requests: Sequence[Request]) -> None:
        """Keep these in the state, which a checkpoint holds without their rollouts."""
        own = ({"id": each.id, **vars(task_of(each))} for each in requests)
        self._state.carried = [*own, *self._to_repeat]

    def end_step(self) -> dict[str, Any]:
        """Let the curriculum move, and give the step's figures. Raises if errors are too many."""
        state = self._state
        figures, _, stop = self.close_step()
        event = {"event": "step", "step": state.step, "stage": state.stage, **figures}
        last = state.position + 1 == len(self._scope.curricula)
        if not last and state.stage_step >= self._scope.steps_of(state.position):
            self.next_curriculum()
            state.stage, state.stage_step = state.stage + 1, 0
        if stop:
            raise RunError(stop)
        return event

    def state(self) -> dict[str, Any]:
        """JSON, from which `gym_core.session` makes a session that draws what this one would."""
        state = {**vars(self._state), "curriculum": self.curriculum.state}
        whole = {"format": FORMAT, "of": self._scope.outline, "state": state}
        copy: dict[str, Any] = json.loads(json.dumps(whole, default=plain_number))
        return copy

    def close_step(self, *, supervised: bool = False) -> Step:
        """`end_step`, for a caller that keeps the stages itself."""
        state = self._state
        state.step, state.stage_step = state.step + 1, state.stage_step + 1
        self._faults.passed_over(self.prompts.take_failures())
        step = Step({"kind": "imitate"}, [], None) if supervised else self._close_groups()
        self.curriculum.end_step()
        return step

    def take_stock(self) -> None:
        """Note each data set's rows, and refuse one whose rows are not those that were dealt."""
        for id, deck in self.prompts.decks.items():
            now = {"rows": deck.rows, "digest": deck.digest}
            was = self._state.data.get(id, now)
            if was["digest"] != deck.digest:
                counts = f"it had {was['rows']:,} rows, and has {deck.rows:,}"
                cause = "rows were edited or moved" if was["rows"] == deck.rows else counts
                raise InputError(
                    f"the file of {id} has changed since training began: {cause}. Put it back, or "
                    "go on in a branch, with --from"
                )
            held_out = sum(task_of(each).environment == id for each in self.prompts.held_out)
            matched = max(0, deck.left_out - held_out)
            if matched and was is now:
                log.warning("%s: %d rows match an evaluation set, and are left out", id, matched)
            apart = {"held_out": held_out, "left_out": matched, "bad_rows": deck.bad_rows}
            self._state.data[id] = {**now, **apart}

    def next_curriculum(self) -> None:
        self._state.position, self._state.first_draw = self._state.position + 1, self._next_id

    def stream(
        self, policy: Policy, requests: Iterable[Request], temperature: float
    ) -> Iterator[tuple[int, Rollout]]:
        """One scored rollout for each request, with its place, as soon as it ends."""

        def ask(asked: Sequence[Request], samples: int) -> Iterator[tuple[int, list[Reply]]]:
            return ((row, [reply]) for row, reply in policy.stream(asked, temperature=temperature))

        waiting, done = iter(requests), 0
        while batch := list(islice(waiting, _STREAMED)):
            for place, _, turns in play(batch, 1, ask, self.refusal):
                yield done + place, self.score(batch[place], [turns]).rollouts[0]
            done += len(batch)

    def _choose(self) -> tuple[Task, int, int]:
        """The next task, its index among its environment's, and the request's id."""
        id, drawn = self._next_id, self._state.drawn
        task = self._sampled(self.curriculum, id)
        if (
            task.environment in self.prompts.decks
            and task.index is None
            and "row" not in task.params
        ):
            task = self._deal(task, Random(derive_seed(self._scope.config.seed, "rows", id)))
        index = drawn.get(task.environment, 0)
        drawn[task.environment], self._next_id = index + 1, id + 1
        return task, index if task.index is None else task.index, id

    def _sampled(self, curriculum: Curriculum, id: int) -> Task:
        task = curriculum.sample(Random(derive_seed(self._scope.config.seed, "curriculum", id)))
        if self._above_cap(task):
            return replace(task, level=self._state.caps[task.environment])
        return task

    def _look_ahead(self, *, moved: bool) -> None:
        """Have workers make what a copy of the curriculum draws next, now or after this step."""
        if not (self.prompts.ahead.wanted and self.curriculum.rehearsable):
            return
        twin, drawn, tasks = copy(self.curriculum), dict(self._state.drawn), []
        twin.state = deepcopy(twin.state)
        if moved:
            twin.end_step()
        for id in range(self._next_id, self._next_id + self._expected):
            task = self._sampled(twin, id)
            drawn[task.environment] = (index := drawn.get(task.environment, 0)) + 1
            if task.environment not in self.prompts.decks:
                index = index if task.index is None else task.index
                tasks.append(self.prompts.whole(task, "train", index))
        self.prompts.ahead.expect(tasks)

    def _repeated(self, room: int, size: Callable[[Allotment | None], int]) -> list[Request]:
        """Requests that were unfinished when the state was saved."""
        due = {}
        while self._to_repeat and room > 0:
            fields = dict(self._to_repeat.pop(0))
            id = fields.pop("id")
            due[id] = Task(**fields)
            room -= size(self._allotment(due[id]))
        if not due:
            return []
        log.warning("%d groups were unfinished at the checkpoint, and start again", len(due))
        self._state.carried = list(self._to_repeat)
        return [self._drawn_as(made(self._scope, task, "train"), id) for id, task in due.items()]

    def _drawn_as(self, request: Request, id: int) -> Request:
        """A curriculum may repeat a task, and its rollouts must not repeat with it."""
        seed, block = (
            derive_seed(self._scope.config.seed, "sampling", id),
            self._scope.config.trainer,
        )
        narrowing = {key: block[key] for key in ("top_p", "top_k") if key in block}
        allotment = self._allotment(task_of(request))
        return replace(request, seed=seed, id=id, allotment=allotment, **narrowing)

    def _allotment(self, task: Task) -> Allotment | None:
        return self.curriculum.allot(task)

    def _deal(self, task: Task, rng: Random) -> Task:
        """The level's next row that the curriculum keeps."""
        deck = self.prompts.decks[task.environment]
        level = deck.level_near(task.level or task.params.get("level", 0))
        counts = self._state.dealt.setdefault(task.environment, {})
        for _ in range(_MOST_SKIPPED):
            index = counts.get(str(level), 0)
            counts[str(level)] = index + 1
            task = replace(deck.task(level, index, self._scope.config.seed, "train"), index=None)
            if self.curriculum.keeps(task, rng):
                break
        return task

    def _make(self, job: tuple[Task, int, int]) -> Request | Unmade:
        task, index, id = job
        try:
            request = self.prompts.for_training(task, "train", index)
        except Unmade as failure:
            return failure
        return self._drawn_as(request, id)

    def _generator_failed(self, failure: Unmade, wanted: int) -> None:
        self._unmade += 1
        self._faults.generator_failed(failure)
        # Tasks that are still to be drawn get the benefit of the doubt.
        if cause := self._faults.in_training(self._unmade, self._drawn + self._unmade + wanted):
            raise RunError(cause)

    def _finished(self, request: Request, replies: Played) -> list[Play]:
        if isinstance(replies, str) or not replies:
            raise InputError("a request is scored on a list of one reply or more, as in [text]")
        plays = [each if isinstance(each, Play) else self._play(request, each) for each in replies]
        for each in plays:
            if not each:
                raise InputError("a rollout has no reply")
            if each.request:
                self._warn(
                    "unfinished",
                    f"an episode of {task_of(request).environment} was scored before its end, and "
                    "counts as lost. Play its turns with gym_core.Play",
                )
                each.stop()
        return plays

    def _play(self, request: Request, turns: Any) -> Play:
        """A rollout that comes as bare replies. Any that follow its end are dropped."""
        rollout = Play(request)
        for reply in turns if isinstance(turns, list | tuple) else [turns]:
            if rollout.request is None:
                if not request.episode:
                    raise InputError("a rollout of a request that is no episode has one reply")
                break
            refused = rollout and getattr(reply, "error", None) and self.refusal(rollout.request)
            if refused:
                rollout.stop(refused)
            else:
                rollout.take(reply)
        return rollout

    def _rewarded(self, played: Play, verdict: Verdict) -> Rollout:
        turns, seen, reward = tuple(played), tuple(played.observations), self._scope.reward
        rollout = Rollout(turns, verdict, 0.0, seen)
        if verdict.status == "error" or reward is None:
            return rollout
        if isinstance(reward, Sum):
            value = reward.total(parts := reward.parts(rollout, self._state.reward))
        else:
            value, parts = float(reward.value(rollout, self._state.reward)), {}
        if not isfinite(value):
            raise RunError(f"the reward gave {value} for {verdict}")
        return Rollout(turns, verdict, value, seen, parts)

    def _close_groups(self) -> Step:
        state, groups, unmade, unfit = self._state, self._groups, self._unmade, self._unfit
        self._groups, self._drawn, self._unmade, self._unfit = [], 0, 0, 0
        errors = self._faults.in_groups(groups) + unmade
        sound = [group for group in groups if not group.failed]
        if self._scope.reward:
            state.reward = self._scope.reward.update(state.reward, sound)
        requests = (group.request for group in groups if group.request)
        figures = {
            "kind": "reinforce",
            **step_measures(groups),
            **{name: n for name, n in (("generator_errors", unmade), ("unfit", unfit)) if n},
            "held_out_overlap": sum(map(self.prompts.is_held_out, requests)),
            "tokens": state.tokens,
            "envs": self.curriculum.describe(),
        }
        for group in sound:
            for rollout in group.rollouts:
                if PROMPT_LIMIT in rollout.verdict.failures:
                    self._cap(group.task, f"in a later turn, {rollout.verdict.message}")
        return Step(figures, groups, self._faults.end_step(errors, len(groups) + unmade))

    def _cap(self, task: Task, reason: str) -> None:
        """Keep the environment below the task's level, if that made the prompt too long."""
        id, caps = task.environment, self._state.caps
        rung = self._environment(task).task(task.level).params
        # One long row says nothing of the others of its level.
        if (
            task.level
            and id not in self.prompts.decks
            and all(rung.get(knob) == value for knob, value in task.params.items())
        ):
            caps[id] = min(caps.get(id, task.level), task.level - 1)
            news = f"is capped at level {task.level - 1}, and lower if need be"
            self._warn((id, "capped"), f"{id} {news}: {reason}")
        else:
            news = "has prompts that do not fit and no level to go down to, so loses such tasks"
            self._warn((id, "lost"), f"{id} {news}: {reason}")

    def _above_cap(self, task: Task) -> bool:
        cap = self._state.caps.get(task.environment)
        return cap is not None and (task.level or 0) > cap

    def _environment(self, task: Task) -> Environment[Any, Any]:
        return self._scope.all_environments[task.environment]

    def _warn(self, kind: object, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            log.warning("%s", message)


def session(config: ConfigLike, state: Mapping[str, Any] | None = None) -> Session:
    """A config's loop, for your own trainer to drive. It needs no model, folder or torch.

    `config` is a YAML file, a bundled example's name or a mapping. `state` is from `state()`.
    """
    source = open_source(config, {})
    with source.located():
        scope = without_a_trainer(source.data)
    opened = Session(scope, None if state is None else restored(state, scope.outline))
    opened.take_stock()
    return opened
