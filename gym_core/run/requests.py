"""Turn tasks into requests, keeping the held-out prompts out of training."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count, islice
from random import Random
from typing import Any

from gym_core import seeds
from gym_core.config.plan import Scope
from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Demonstration, Request
from gym_core.contracts.task import Task
from gym_core.errors import RunError, Unsolved
from gym_core.experience import Trajectory

log = logging.getLogger(__name__)

_ATTEMPTS = 100
# A replacement for a held-out prompt takes an index that no run counts up to.
_INDEX_STRIDE = 2**40


class Requests:
    """A run's prompts. The held-out set depends on the seed and the `eval` block alone."""

    def __init__(self, scope: Scope, validation: Sequence[Sequence[Task]] = ()) -> None:
        self._scope, self._config = scope, scope.config
        self._environments = scope.all_environments
        self._validation = validation
        self._too_small: set[tuple[str, int | None]] = set()

    @cached_property
    def held_out(self) -> list[Request]:
        environments = self._scope.eval_environments.values()
        return [request for each in environments for request in self._hold_out(each)]

    def build(self, task: Task, split: str, index: int) -> Request:
        environment = self._environments[task.environment]
        whole = environment.task(
            task.level, task.params, seed=self._config.seed, split=split, index=index
        )
        return request_for(self._scope, whole, environment.problem(whole), split, index)

    def for_validation(self, tasks: Sequence[Task]) -> list[Request]:
        """Prompts outside the held-out set, and distinct where the tasks have enough."""
        requests, seen = [], set()
        for place, task in enumerate(tasks):
            chosen = None
            for request in self._tries(
                task, "validation", place if task.index is None else task.index
            ):
                if not self.is_held_out(request):
                    chosen = request
                    if prompt_of(request) not in seen:
                        break
            if chosen is None:
                raise RunError(f"every problem of {_place(task)} is in the evaluation set")
            seen.add(prompt_of(chosen))
            requests.append(chosen)
        return requests

    def for_training(self, task: Task, split: str, index: int) -> Request:
        fallback = None
        for request in self._tries(task, split, index):
            if not (self.is_held_out(request) or prompt_of(request) in self._validation_prompts):
                return request
            if self.is_held_out(request):
                fallback = request
        if fallback is None:
            raise RunError(f"every problem of {_place(task)} is kept for validation; use fewer")
        if (task.environment, task.level) not in self._too_small:
            self._too_small.add((task.environment, task.level))
            log.warning(
                "%s has too few problems to keep training apart from evaluation, so its "
                "accuracy there is not held out; lower eval.problems or widen the level",
                _place(task),
            )
        return fallback

    def is_held_out(self, request: Request) -> bool:
        return prompt_of(request) in self._held_out_prompts

    def indexed(self, task: Task, split: str) -> Request:
        if task.index is None:
            raise RunError("a task to demonstrate needs an index")
        return self.for_training(task, split, task.index)

    def pose(self, id: str, problem: Any) -> Request | None:
        request = request_for(self._scope, Task(id, 0), problem, "given", 0)
        request = replace(request, seed=seeds.derive(request.seed, prompt_of(request)))
        kept = self.is_held_out(request) or prompt_of(request) in self._validation_prompts
        return None if kept else request

    def demonstrate(self, task: Task, split: str) -> Demonstration:
        request = self.indexed(task, split)
        if request.episode:
            return Random(request.seed).choice(Trajectory.of_expert(request).demonstrations())
        environment = self._environments[task.environment]
        try:
            response = environment.reference(request.problem)
        except Unsolved as error:
            raise RunError(f"no reference to imitate for {request.task}: {error}") from None
        if response is None:
            raise RunError(f"no reference to imitate for {request.task}")
        verdict = environment.score(request.problem, response)
        if verdict.status != "correct":
            raise RunError(
                f"the reference for {request.task} is {verdict.status}: {verdict.message}"
            )
        return Demonstration(request, response)

    @cached_property
    def _held_out_prompts(self) -> set[str]:
        return set(map(prompt_of, self.held_out))

    @cached_property
    def _validation_prompts(self) -> set[str]:
        return {
            prompt_of(each) for tasks in self._validation for each in self.for_validation(tasks)
        }

    def _tries(self, task: Task, split: str, index: int) -> Iterator[Request]:
        return (self.build(task, split, index + n * _INDEX_STRIDE) for n in range(_ATTEMPTS))

    def _hold_out(self, environment: Environment[Any, Any]) -> list[Request]:
        """Distinct prompts, spread evenly over the levels. Repeats would narrow the intervals."""
        if self._config.eval.benchmark:
            instances = enumerate(environment.benchmark())
            return [
                request_for(self._scope, *each, "benchmark", index) for index, each in instances
            ]
        wanted = self._config.eval.problems
        levels = environment.levels(*self._config.eval.levels)
        chosen: dict[str, Request] = {}
        indices, exhausted = count(), set()
        for slot in range(wanted):
            level = levels[slot * len(levels) // wanted]
            if level in exhausted:
                continue
            for index in islice(indices, _ATTEMPTS):
                request = self.build(Task(environment.id, level), "eval", index)
                if chosen.setdefault(prompt_of(request), request) is request:
                    break
            else:
                exhausted.add(level)
        if exhausted:
            log.warning(
                "%s has too few distinct problems at level %s: evaluating on %d, not %d",
                environment.id,
                ", ".join(map(str, sorted(exhausted))),
                len(chosen),
                wanted,
            )
        return list(chosen.values())


def request_for(scope: Scope, task: Task, problem: Any, split: str, index: int) -> Request:
    system = scope.config.chat.system
    environment = scope.all_environments[task.environment]
    episode = environment.episode(problem) if environment.in_steps else None
    question = episode.prompt if episode else environment.question(problem)
    messages = [] if system is None else [{"role": "system", "content": system}]
    messages.append({"role": "user", "content": question})
    seed = seeds.derive(scope.config.seed, "sampling", split, task.environment, index)
    return Request(tuple(messages), seed, task, problem, episode=episode)


def task_of(request: Request) -> Task:
    if request.task is None:
        raise RunError("only a request that came from the run can be scored")
    return request.task


def _place(task: Task) -> str:
    where = dict(task.params) if task.level is None else f"level {task.level}"
    return f"{task.environment} at {where}"


def prompt_of(request: Request) -> str:
    return request.messages[-1]["content"]
