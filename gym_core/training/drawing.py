"""From a curriculum's tasks to requests that can be trained on."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from math import inf
from random import Random

from gym_core.contracts.curriculum import Curriculum, weights_of
from gym_core.contracts.rollout import Allotment, Group, Refusal, Request, task_of
from gym_core.contracts.task import Task, derive_seed
from gym_core.episodes.play import PROMPT_LIMIT, Play, is_equipped
from gym_core.errors import InputError, RunError, Unsolved
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import Unmade, made
from gym_core.problems.training_set import Reserved, TrainingSet
from gym_core.training.faults import Faults
from gym_core.training.hints import Hints
from gym_core.training.state import SessionState
from gym_core.workers.isolation import spread

log = logging.getLogger(__name__)

_MAX_LOST_IN_A_ROW = _MOST_SKIPPED = 1000
_TRIES_FOR_EACH = 50  # environment, in case a curriculum draws only the light ones


class Drawing:
    """Draws requests, replacing tasks that fail or do not fit, and capping levels too long."""

    def __init__(self, held_out: HeldOut, state: SessionState, faults: Faults) -> None:
        self._scope, self._streams = held_out.scope, held_out.streams
        self._state, self._faults = state, faults
        self.problems = TrainingSet(held_out)
        self.refusal: Refusal = lambda request: None
        self.allots = True
        """False under a trainer that sizes its own groups."""
        self.hints: Hints | None = None
        self._weights = weights_of(self._scope.environments)
        self._heaviest = max(self._weights.values(), default=1)
        self.next_id = sum(state.drawn.values())
        self.drawn = self.unmade = self.unfit = 0
        """In this step: the requests given, and the tasks lost to a generator or to length."""
        self._to_repeat, self._expected = list(state.carried), 0

    @property
    def curriculum(self) -> Curriculum:
        return self._scope.curricula[self._state.position]

    def fill(self, count: int, usual: int | None) -> list[Request]:
        """Draw the rollouts of `count` groups of the `usual` size, or else `count` groups."""
        if count < 0:
            raise InputError(f"cannot draw {count} requests")

        def size(allotment: Allotment | None) -> int:
            return allotment.rollouts if usual and allotment else usual or 1

        room = count * (usual or 1)
        requests = self._repeated(room, size)
        lost = 0
        _ = self.problems.reserved, self.problems.decks  # or threads would race to make them
        # Tasks are chosen, and their results weighed, in order: workers change only the speed.
        while (missing := room - sum(size(each.allotment) for each in requests)) > 0:
            jobs = []
            while missing > 0:
                jobs.append(self._choose())
                missing -= size(self._allotment(jobs[-1][0]))
            results = spread(
                self._make, jobs, lambda job: self._scope.environments.get(job[0].environment)
            )
            for (task, _index, _id), request in zip(jobs, results, strict=True):
                if isinstance(request, Unmade):
                    self._generator_failed(request, max(count, len(jobs)))
                    loss = str(request)
                elif isinstance(request, Reserved):
                    self._faults.warn_once((task.environment, "reserved"), loss := str(request))
                elif reason := self.refusal(request := self._fitted(request)):
                    self.unfit, loss = self.unfit + 1, reason
                    self._cap(task, reason)
                else:
                    requests.append(request)
                    lost = 0
                    continue
                if (lost := lost + 1) == _MAX_LOST_IN_A_ROW + count:
                    raise RunError(f"none of the last {lost} tasks could be used: {loss}")
            if self._state.caps:
                requests = [each for each in requests if not self._above_cap(task_of(each))]
        self.drawn, self._expected = self.drawn + len(requests), len(requests)
        self.problems.note(requests)
        self.look_ahead(moved=False)
        return requests

    def carry(self, requests: Sequence[Request]) -> None:
        """Keep these in the state, which a checkpoint holds without their rollouts."""
        own = ({"id": each.id, **vars(task_of(each))} for each in requests)
        self._state.carried = [*own, *self._to_repeat]

    def _choose(self) -> tuple[Task, int, int]:
        """Return the next task, its index among its environment's, and the request's id."""
        id, drawn = self.next_id, self._state.drawn
        task = self._sampled(self.curriculum, id)
        chosen = task.index is not None or "row" in task.params
        if task.environment in self.problems.decks and not chosen:
            task = self._deal(task, Random(derive_seed(self._scope.config.seed, "rows", id)))
        index = drawn.get(task.environment, 0)
        drawn[task.environment], self.next_id = index + 1, id + 1
        return task, index if task.index is None else task.index, id

    def _sampled(self, curriculum: Curriculum, id: int) -> Task:
        """Ask for a task, and keep it by its environment's weight, or else ask again."""
        rng = Random(derive_seed(self._scope.config.seed, "curriculum", id))
        task = curriculum.sample(rng)
        for _ in range(_TRIES_FOR_EACH * len(self._weights)):
            if rng.random() * self._heaviest < self._weights.get(task.environment, inf):
                break
            task = curriculum.sample(rng)
        if self._above_cap(task):
            return replace(task, level=self._state.caps[task.environment])
        return task

    def look_ahead(self, *, moved: bool) -> None:
        """Have workers make what a copy of the curriculum draws next, now or after this step."""
        if not (self._streams.ahead.wanted and self.curriculum.rehearsable):
            return
        twin, drawn, tasks = copy(self.curriculum), dict(self._state.drawn), []
        twin.state = deepcopy(twin.state)
        if moved:
            twin.end_step()
        for id in range(self.next_id, self.next_id + self._expected):
            task = self._sampled(twin, id)
            drawn[task.environment] = (index := drawn.get(task.environment, 0)) + 1
            if task.environment not in self.problems.decks:
                index = index if task.index is None else task.index
                tasks.append(self._streams.whole(task, "train", index))
        self._streams.ahead.expect(tasks)

    def _repeated(self, room: int, size: Callable[[Allotment | None], int]) -> list[Request]:
        """Make again the requests that were unfinished when the state was saved."""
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
        again = (self._drawn_as(made(self._scope, task, "train"), id) for id, task in due.items())
        return list(map(self._fitted, again))

    def _drawn_as(self, request: Request, id: int) -> Request:
        """Seed the request by its draw, so that a repeated task does not repeat its rollouts."""
        block = self._scope.config.trainer
        seed = derive_seed(self._scope.config.seed, "sampling", id)
        narrowing = {key: block[key] for key in ("top_p", "top_k") if key in block}
        allotment = self._allotment(task_of(request))
        request = replace(request, seed=seed, id=id, allotment=allotment, **narrowing)
        return self.hints.added(request) if self.hints else request

    def _fitted(self, request: Request) -> Request:
        """Drop a hint that does not fit the limits on tokens, which says nothing of the level."""
        return replace(request, hint=None) if request.hint and self.refusal(request) else request

    def _allotment(self, task: Task) -> Allotment | None:
        return self.curriculum.allot(task) if self.allots else None

    def _deal(self, task: Task, rng: Random) -> Task:
        """Return the level's next row that the curriculum keeps."""
        deck = self.problems.decks[task.environment]
        level = deck.level_near(task.level or task.params.get("level", 0))
        counts = self._state.dealt.setdefault(task.environment, {})
        for _ in range(_MOST_SKIPPED):
            index = counts.get(str(level), 0)
            counts[str(level)] = index + 1
            task = replace(deck.task(level, index, self._scope.config.seed, "train"), index=None)
            if (self.hints and self.hints.has_row(task)) or self.curriculum.keeps(task, rng):
                break
        return task

    def _make(self, job: tuple[Task, int, int]) -> Request | Unmade | Reserved:
        task, index, id = job
        try:
            request = self.problems.request(task, "train", index)
        except (Unmade, Reserved) as failure:
            return failure
        return self._drawn_as(request, id)

    def _generator_failed(self, failure: Unmade, wanted: int) -> None:
        self.unmade += 1
        self._faults.generator_failed(failure)
        # Tasks that are still to be drawn get the benefit of the doubt.
        if cause := self._faults.in_training(self.unmade, self.drawn + self.unmade + wanted):
            raise RunError(cause)

    def cap_outgrown(self, groups: Sequence[Group]) -> None:
        """Cap a level whose episodes outgrow the limit on prompts even as its expert plays them.

        A rollout that is only wordy is lost, and says nothing of its level.
        """
        outgrown = (g for g in groups for r in g.rollouts if PROMPT_LIMIT in r.verdict.failures)
        for group in {(each.task.environment, each.task.level): each for each in outgrown}.values():
            play, has_expert = Play(group.request), not is_equipped(group.request)
            with suppress(Unsolved, RunError):
                while has_expert and play.request and (episode := play.request.episode):
                    play.take(episode.response_for(episode.expert()), self.refusal)
            if play.verdict and PROMPT_LIMIT in play.verdict.failures:
                self._cap(group.task, f"in a later turn, {play.verdict.message}")
            else:
                news = "an episode outgrew trainer.max_prompt_tokens, and counts as lost"
                self._faults.warn_once(PROMPT_LIMIT, news)

    def _cap(self, task: Task, reason: str) -> None:
        """Keep the environment below the task's level, if that made the prompt too long."""
        id, caps = task.environment, self._state.caps
        rung = self._scope.all_environments[id].task(task.level).params
        # One long row says nothing of the others of its level.
        if (
            task.level
            and id not in self.problems.decks
            and all(rung.get(knob) == value for knob, value in task.params.items())
        ):
            caps[id] = min(caps.get(id, task.level), task.level - 1)
            news = f"is capped at level {task.level - 1}, and lower if need be"
            self._faults.warn_once((id, "capped"), f"{id} {news}: {reason}")
        else:
            news = "has prompts that do not fit and no level to go down to, so loses such tasks"
            self._faults.warn_once((id, "lost"), f"{id} {news}: {reason}")

    def _above_cap(self, task: Task) -> bool:
        cap = self._state.caps.get(task.environment)
        return cap is not None and (task.level or 0) > cap
