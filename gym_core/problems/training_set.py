"""The problems that may be trained on: all but the held-out ones and those kept for validation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from gym_core.contracts.dataset import Dataset
from gym_core.contracts.rollout import Refusal, Request, prompt_of
from gym_core.contracts.task import Task, derive_seed
from gym_core.errors import RunError
from gym_core.problems.held_out import HeldOut
from gym_core.problems.requests import ATTEMPTS, FAILURES, INDEX_STRIDE, Unmade, request_for
from gym_core.problems.rows import Deck


class Reserved(RunError):
    """The task has no problem that is free for training."""


class TrainingSet:
    def __init__(self, held_out: HeldOut) -> None:
        self._held_out, self._streams, self._scope = held_out, held_out.streams, held_out.scope

    @cached_property
    def decks(self) -> dict[str, Deck]:
        """The rows to deal, for each data set that is trained on."""
        trained = self._scope.environments.items()
        return {id: Deck(e, self._held_out.keys) for id, e in trained if isinstance(e, Dataset)}

    @cached_property
    def reserved(self) -> set[int]:
        """The keys of the held-out problems, and of those that a curriculum validates on."""
        scope = self._scope
        tasks = (each.validation_tasks(scope.seed_of(n)) for n, each in enumerate(scope.curricula))
        validation = (request for own in tasks for request in self.for_validation(own))
        return self._held_out.keys | set(map(self._held_out.key, validation))

    def note(self, requests: Sequence[Request]) -> None:
        """Record these as trained on."""
        self._held_out.trained.add(map(self._held_out.key, requests))

    def request(self, task: Task, split: str, index: int, patience: int = 1) -> Request:
        """Make a problem of the task. Raise `Unmade` at the generator's `patience`th failure."""
        deck = self.decks.get(task.environment)
        if deck and "row" not in task.params:
            task = deck.task(task.level or 0, index, self._scope.config.seed, split)
        barred = self._held_out.keys if deck else self.reserved
        for request in self._tries(task, split, index, patience, 1 if deck else ATTEMPTS):
            if self._held_out.key(request) not in barred:
                return request
        raise Reserved(
            f"every problem of {_place(task)} is held out or kept for validation; use fewer"
        )

    def to_imitate(self, task: Task, split: str, refusal: Refusal | None = None) -> Request:
        """Make the problem at the task's index. A row that is refused gives way to another."""
        if task.index is None:
            raise RunError("a task to demonstrate needs an index")
        for attempt in range(ATTEMPTS):
            request = self.request(task, split, task.index + attempt * INDEX_STRIDE, FAILURES)
            if not (task.environment in self.decks and refusal and refusal(request)):
                break
        self.note([request])
        return request

    def pose(self, id: str, problem: Any) -> Request | None:
        """Return the request for a given problem, or None if it is reserved."""
        request = request_for(self._scope, Task(id, 0), problem, "given", 0)
        if self._held_out.key(request) in self.reserved:
            return None
        self.note([request])
        return replace(request, seed=derive_seed(request.seed, prompt_of(request)))

    def for_validation(self, tasks: Sequence[Task]) -> list[Request]:
        """Make problems that are not held out, and are distinct where the tasks have enough."""
        requests, seen = [], set()
        for place, task in enumerate(tasks):
            chosen, index = None, place if task.index is None else task.index
            for request in self._tries(task, "validation", index, FAILURES, ATTEMPTS):
                if (key := self._held_out.key(request)) not in self._held_out.keys:
                    chosen = key, request
                    if key not in seen:
                        break
            if chosen is None:
                raise RunError(f"every problem of {_place(task)} is in the evaluation set")
            seen.add(chosen[0])
            requests.append(chosen[1])
        return requests

    def _tries(
        self, task: Task, split: str, index: int, patience: int, attempts: int
    ) -> Iterator[Request]:
        for attempt in range(attempts):
            try:
                yield self._streams.build(task, split, index + attempt * INDEX_STRIDE)
            except Unmade as failure:
                if not (patience := patience - 1):
                    raise
                self._streams.pass_over(failure)


def _place(task: Task) -> str:
    where = dict(task.params) if task.level is None else f"level {task.level}"
    return f"{task.environment} at {where}"
