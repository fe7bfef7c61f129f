"""From a task to the request that a model is given."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.rollout import Request
from gym_core.contracts.task import Task, derive_seed
from gym_core.errors import InputError, RunError
from gym_core.problems import seeding
from gym_core.problems.ahead import Ahead

ATTEMPTS = 100
"""A level has no more problems once this many in a row are repeats."""
FAILURES = 3
"""A generator is given up on once it fails this many times in a row."""
INDEX_STRIDE = 2**40
"""A problem that replaces another takes an index that no stream counts up to."""


class Unmade(RunError):
    """The generator, or the prompt's template, failed on this task."""

    def __init__(self, message: str, task: Task) -> None:
        super().__init__(message)
        self.task = task


def made(scope: Scope, task: Task, split: str, ahead: Ahead | None = None) -> Request:
    try:
        problem = (ahead or scope.all_environments[task.environment]).problem(task)
        return request_for(scope, task, problem, split, task.index or 0)
    except InputError:
        raise
    except RunError as error:
        raise Unmade(str(error), task) from None
    except Exception as error:
        raise Unmade(f"{task.environment} raised {error!r:.500} on {task}", task) from None


def request_for(scope: Scope, task: Task, problem: Any, split: str, index: int) -> Request:
    environment = scope.all_environments[task.environment]
    episode = environment.episode(problem) if environment.in_steps else None
    question = episode.prompt if episode else environment.question(problem)
    messages = seeding.messages(environment, problem, question, scope.config.chat.system)
    if episode:  # its turn may be far off, and each rollout starts a simulator of its own
        episode.close()
    request = Request(
        tuple(messages),
        tools=episode.tools if episode else (),
        opens_think=scope.config.chat.opens_think,
        seed=derive_seed(scope.config.seed, "sampling", split, task.environment, index),
        task=task,
        problem=problem,
        episode=episode,
    )
    return environment._equip(request) if environment._equip else request


def as_stored(scope: Scope, line: Mapping[str, Any], index: int) -> Request:
    """Return the request for a logged problem, which today's generator may no longer draw."""
    task = Task(line["id"], line["difficulty"], line["params"], index, line["seed"])
    problem = scope.all_environments[task.environment].load(line["problem"])
    request = request_for(scope, task, problem, "stored", index)
    return replace(request, seed=line.get("sampling", request.seed))


class Streams:
    """The request at any place in an environment's seeded streams, such as `train` and `eval`."""

    def __init__(self, scope: Scope, unmade: Iterable[int] = ()) -> None:
        """`unmade` holds the seeds of tasks that failed before a resume, and are passed over."""
        self.scope, self._unmade = scope, set(unmade)
        self.failures: list[Unmade] = []
        """Those that were passed over, and are not yet in the run's log."""
        self.ahead = Ahead(scope.all_environments, scope.config.limits)

    def whole(self, task: Task, split: str, index: int) -> Task:
        return self.scope.all_environments[task.environment].task(
            task.level, task.params, seed=self.scope.config.seed, split=split, index=index
        )

    def build(self, task: Task, split: str, index: int) -> Request:
        whole = self.whole(task, split, index)
        if whole.seed in self._unmade:
            raise Unmade(f"the generator failed earlier on {whole}", whole)
        return made(self.scope, whole, split, self.ahead if split == "train" else None)

    def pass_over(self, failure: Unmade) -> bool:
        """Keep a failure for the run's log, and say whether it is new."""
        seed = failure.task.seed or 0
        if new := seed not in self._unmade:
            self._unmade.add(seed)
            self.failures.append(failure)
        return new
