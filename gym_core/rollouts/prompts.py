"""From a task to its request, with the held-out prompts kept apart from those for training."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.dataset import Dataset, question_key
from gym_core.contracts.environment import Environments, spread
from gym_core.contracts.rollout import Refusal, Request, identity_of, prompt_of, task_of
from gym_core.contracts.task import Task, derive_seed
from gym_core.errors import InputError, RunError, under
from gym_core.rollouts.ahead import Ahead
from gym_core.rollouts.decks import Deck, held_out_tasks

log = logging.getLogger(__name__)

# A replacement for a held-out prompt takes an index that no run counts up to.
_INDEX_STRIDE = 2**40
_NAMED = 5
ATTEMPTS = 100
"""A level has no more problems once this many in a row are repeats."""
FAILURES = 3
"""A generator is given up on once it fails this many times in a row."""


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
    messages = environment._chat(problem, question, scope.config.chat.system)
    seed = derive_seed(scope.config.seed, "sampling", split, task.environment, index)
    tools = episode.tools if episode else ()
    return Request(tuple(messages), seed, task, problem, episode=episode, tools=tools)


def as_stored(scope: Scope, line: Mapping[str, Any], index: int) -> Request:
    """The request for a logged problem, which today's generator may no longer draw."""
    task = Task(line["id"], line["difficulty"], line["params"], index, line["seed"])
    problem = scope.all_environments[task.environment].load(line["problem"])
    request = request_for(scope, task, problem, "stored", index)
    return replace(request, seed=line.get("sampling", request.seed))


class Prompts:
    """A run's prompts. The held-out set depends on the seed and the `eval` block alone."""

    def __init__(
        self, scope: Scope, validation: Sequence[Sequence[Task]] = (), unmade: Iterable[int] = ()
    ) -> None:
        """`unmade` holds the seeds of tasks that failed before a resume, and are passed over."""
        self._scope, self._config = scope, scope.config
        self._environments = scope.all_environments
        self._validation = validation
        self._too_small: set[tuple[str, int | None]] = set()
        self._unmade = set(unmade)
        self._failures: list[Unmade] = []
        self.ahead = Ahead(self._environments, self._config.limits)

    @cached_property
    def held_out(self) -> list[Request]:
        environments = self._scope.eval_environments
        if self._config.eval.benchmark:
            return self._whole(environments)
        ids = list(environments)
        if len(ids) >= self._config.limits.pool_size:
            choices = spread(lambda id: self._choose(id, spreading=False), ids, environments.get)
        else:
            choices = [self._choose(id, spreading=True) for id in ids]
        for id, choice in zip(ids, choices, strict=True):
            if choice.exhausted:
                log.warning(
                    "%s has too few distinct problems at level %s: evaluating on %d, not %d",
                    id,
                    ", ".join(map(str, choice.exhausted)),
                    len(choice.requests),
                    self._config.eval.problems,
                )
        requests = [request for choice in choices for request in choice.requests.values()]
        failures = [failure for choice in choices for failure in choice.failures]
        if not requests:
            raise failures[0]
        if new := [failure for failure in failures if self._note(failure)]:
            log.warning("%d held-out problems could not be made. First, %s", len(new), new[0])
        return requests

    @cached_property
    def benchmarks(self) -> list[Request]:
        """Of every set in `eval.benchmarks`."""
        return self._whole(self._scope.benchmarks)

    @cached_property
    def decks(self) -> dict[str, Deck]:
        """For each data set that is trained on."""
        trained = {id: e for id, e in self._scope.environments.items() if isinstance(e, Dataset)}
        evaluated = (*self.held_out, *self.benchmarks) if trained else ()
        keys = {key for request in evaluated for key in self._question_keys(request)}
        return {id: Deck(dataset, keys) for id, dataset in trained.items()}

    @cached_property
    def reserved(self) -> set[str]:
        """The prompts that are not for training."""
        validation = (each for tasks in self._validation for each in self.for_validation(tasks))
        return self._held_out_prompts | set(map(identity_of, validation))

    def keep_held_out(
        self, stored: Sequence[Mapping[str, Any]], unfit: Collection[int], ids: Collection[str]
    ) -> None:
        """Go on with these environments' stored problems, should they now be drawn otherwise.

        `unfit` has the seeds of the requests that no evaluation asks.
        """
        try:
            drawn = [*self.held_out, *self.benchmarks]
        except (InputError, RunError):
            if set(ids) != {*self._scope.eval_environments, *self._scope.benchmarks}:
                raise
            drawn = []
        now: defaultdict[str, list[Request]] = defaultdict(list)
        for request in drawn:
            now[task_of(request).environment].append(request)
        then: defaultdict[str, list[Mapping[str, Any]]] = defaultdict(list)
        for line in stored:
            then[line["id"]].append(line)
        changed = []
        for id in ids:
            dump = self._environments[id].dump
            new = [dump(each.problem) for each in now[id] if each.seed not in unfit]
            old = [line["problem"] for line in then[id] if line.get("sampling") not in unfit]
            if json.dumps(new) != json.dumps(old):
                with under(id):
                    now[id] = [as_stored(self._scope, line, n) for n, line in enumerate(then[id])]
                changed.append(id)
        if changed:
            self.held_out = [each for id in self._scope.eval_environments for each in now[id]]
            self.benchmarks = [each for id in self._scope.benchmarks for each in now[id]]
            self._failures = [f for f in self._failures if f.task.environment not in changed]
            log.warning(
                "%s would now give other held-out problems, so the run keeps those that it stored",
                ", ".join(changed[:_NAMED]) + (", …" if changed[_NAMED:] else ""),
            )

    def take_failures(self) -> list[Unmade]:
        """Those that were passed over since the last call."""
        failures, self._failures = self._failures, []
        return failures

    def whole(self, task: Task, split: str, index: int) -> Task:
        return self._environments[task.environment].task(
            task.level, task.params, seed=self._config.seed, split=split, index=index
        )

    def build(self, task: Task, split: str, index: int) -> Request:
        whole = self.whole(task, split, index)
        if whole.seed in self._unmade:
            raise Unmade(f"the generator failed earlier on {whole}", whole)
        return made(self._scope, whole, split, self.ahead if split == "train" else None)

    def for_validation(self, tasks: Sequence[Task]) -> list[Request]:
        """Prompts outside the held-out set, and distinct where the tasks have enough."""
        requests, seen = [], set()
        for place, task in enumerate(tasks):
            chosen = None
            index = place if task.index is None else task.index
            for request in self._tries(task, "validation", index, FAILURES):
                if not self.is_held_out(request):
                    chosen = request
                    if identity_of(request) not in seen:
                        break
            if chosen is None:
                raise RunError(f"every problem of {_place(task)} is in the evaluation set")
            seen.add(identity_of(chosen))
            requests.append(chosen)
        return requests

    def for_training(self, task: Task, split: str, index: int, patience: int = 1) -> Request:
        """Raises `Unmade` once the generator has failed `patience` times."""
        if deck := self.decks.get(task.environment):
            if "row" not in task.params:
                task = deck.task(task.level or 0, index, self._config.seed, split)
            return self.build(task, split, index)
        fallback = None
        for request in self._tries(task, split, index, patience):
            if identity_of(request) not in self.reserved:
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
        return identity_of(request) in self._held_out_prompts

    def indexed(self, task: Task, split: str, refusal: Refusal | None = None) -> Request:
        """A data set's row that is refused, as for its length, gives way to another."""
        if task.index is None:
            raise RunError("a task to demonstrate needs an index")
        for attempt in range(ATTEMPTS):
            request = self.for_training(task, split, task.index + attempt * _INDEX_STRIDE, FAILURES)
            if not (task.environment in self.decks and refusal and refusal(request)):
                break
        return request

    def pose(self, id: str, problem: Any) -> Request | None:
        request = request_for(self._scope, Task(id, 0), problem, "given", 0)
        request = replace(request, seed=derive_seed(request.seed, prompt_of(request)))
        return None if identity_of(request) in self.reserved else request

    @cached_property
    def _held_out_prompts(self) -> set[str]:
        """A data set's rows are kept from those of other data sets, by `decks`."""
        generated = any(not isinstance(each, Dataset) for each in self._scope.benchmarks.values())
        return set(map(identity_of, (*self.held_out, *(self.benchmarks if generated else ()))))

    def _whole(self, environments: Environments) -> list[Request]:
        return [
            request_for(self._scope, *each, "benchmark", index)
            for environment in environments.values()
            for index, each in enumerate(environment.benchmark())
        ]

    def _question_keys(self, request: Request) -> tuple[int, ...]:
        environment = self._environments[task_of(request).environment]
        if isinstance(environment, Dataset):
            return environment.question_keys(request.problem)
        return (question_key(prompt_of(request).removesuffix(environment.instruction)),)

    def _tries(self, task: Task, split: str, index: int, patience: int) -> Iterator[Request]:
        for attempt in range(ATTEMPTS):
            try:
                yield self.build(task, split, index + attempt * _INDEX_STRIDE)
            except Unmade as failure:
                if not (patience := patience - 1):
                    raise
                self._note(failure)

    def _note(self, failure: Unmade) -> bool:
        """Keep a failure for the run's log, and say whether it is new."""
        seed = failure.task.seed or 0
        if new := seed not in self._unmade:
            self._unmade.add(seed)
            self._failures.append(failure)
        return new

    def _choose(self, id: str, *, spreading: bool) -> "Choice":
        environment = self._scope.eval_environments[id]

        def make(level: int, indices: range) -> list[Request | Unmade]:
            def attempt(index: int) -> Request | Unmade:
                try:
                    return self.build(Task(id, level), "eval", index)
                except Unmade as failure:
                    return failure

            return spread(attempt, indices, lambda _: environment if spreading else None)

        levels = environment.levels(*self._config.eval.levels)
        if isinstance(environment, Dataset):
            terms = (levels, self._config.eval.problems, self._config.seed)
            tasks = held_out_tasks(environment, *terms, trained=id in self._scope.environments)
            return Choice({str(t.index): self.build(t, "eval", t.index or 0) for t in tasks})
        return choose(levels, self._config.eval.problems, make)


def _place(task: Task) -> str:
    where = dict(task.params) if task.level is None else f"level {task.level}"
    return f"{task.environment} at {where}"


Make = Callable[[int, range], Sequence[Request | Unmade]]
"""The requests for a level and some indices."""


@dataclass
class Choice:
    requests: dict[str, Request] = field(default_factory=dict)
    failures: list[Unmade] = field(default_factory=list)
    exhausted: list[int] = field(default_factory=list)


def choose(levels: range, wanted: int, make: Make) -> Choice:
    """Distinct prompts, spread evenly over the levels. Repeats would narrow the intervals."""
    choice, index = Choice(), 0
    for level, slots in groupby(levels[slot * len(levels) // wanted] for slot in range(wanted)):
        missing, repeats, failures = len(list(slots)), 0, 0
        while missing and repeats < ATTEMPTS and failures < FAILURES:
            # The first few alone, since each one that hangs costs a whole time limit.
            size = missing if choice.requests else min(missing, FAILURES)
            for request in make(level, range(index, index + size)):
                index += 1
                if isinstance(request, Unmade):
                    choice.failures.append(request)
                    failures += 1
                elif choice.requests.setdefault(identity_of(request), request) is request:
                    missing, repeats, failures = missing - 1, 0, 0
                else:
                    repeats, failures = repeats + 1, 0
                if repeats == ATTEMPTS or failures == FAILURES:
                    break
        if repeats == ATTEMPTS:
            choice.exhausted.append(level)
    return choice
