"""Turn tasks into requests, keeping the held-out prompts out of training."""

import logging
from itertools import count, islice
from typing import Any

from gym_core import seeds
from gym_core.config.plan import Plan
from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Demonstration, Request
from gym_core.contracts.task import Task
from gym_core.errors import RunError, Unsolved

log = logging.getLogger(__name__)

_ATTEMPTS = 100
# A replacement for a held-out prompt takes an index that no run counts up to.
_INDEX_STRIDE = 2**40


class Requests:
    """A run's prompts. The held-out set depends on the seed and the `eval` block alone."""

    def __init__(self, plan: Plan) -> None:
        self._config = plan.config
        self._environments = plan.all_environments
        self._too_small: set[tuple[str, int | None]] = set()
        self.held_out = [
            request
            for environment in plan.eval_environments.values()
            for request in self._hold_out(environment)
        ]
        self._held_out_prompts = {prompt_of(request) for request in self.held_out}

    def build(self, task: Task, split: str, index: int) -> Request:
        environment = self._environments[task.environment]
        whole = environment.task(
            task.level, task.params, seed=self._config.seed, split=split, index=index
        )
        return self._request(whole, environment.problem(whole), split, index)

    def _request(self, task: Task, problem: Any, split: str, index: int) -> Request:
        environment = self._environments[task.environment]
        system = self._config.chat.system
        messages = [] if system is None else [{"role": "system", "content": system}]
        messages.append({"role": "user", "content": environment.question(problem)})
        seed = seeds.derive(self._config.seed, "sampling", split, environment.id, index)
        return Request(tuple(messages), seed, task, problem)

    def for_training(self, task: Task, split: str, index: int) -> Request:
        for attempt in range(_ATTEMPTS):
            request = self.build(task, split, index + attempt * _INDEX_STRIDE)
            if prompt_of(request) not in self._held_out_prompts:
                return request
        if (task.environment, task.level) not in self._too_small:
            self._too_small.add((task.environment, task.level))
            log.warning(
                "%s at %s has too few problems to keep training apart from evaluation, so its "
                "accuracy there is not held out; lower eval.problems or widen the level",
                task.environment,
                dict(task.params) if task.level is None else f"level {task.level}",
            )
        return request

    def is_held_out(self, request: Request) -> bool:
        return prompt_of(request) in self._held_out_prompts

    def demonstrate(self, task: Task, split: str) -> Demonstration:
        if task.index is None:
            raise RunError("a task to demonstrate needs an index")
        request = self.for_training(task, split, task.index)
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

    def _hold_out(self, environment: Environment[Any, Any]) -> list[Request]:
        """Distinct prompts, spread evenly over the levels. Repeats would narrow the intervals."""
        if self._config.eval.benchmark:
            instances = enumerate(environment.benchmark())
            return [self._request(*instance, "benchmark", index) for index, instance in instances]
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


def prompt_of(request: Request) -> str:
    return request.messages[-1]["content"]
