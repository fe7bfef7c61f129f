"""Choose one environment's held-out problems, spread over its levels."""

from collections.abc import Callable, Collection, Container
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, zip_longest
from typing import Any

from gym_core.contracts.dataset import Dataset
from gym_core.contracts.rollout import Request, task_of
from gym_core.contracts.task import Task
from gym_core.problems.requests import ATTEMPTS, FAILURES, Streams, Unmade
from gym_core.problems.rows import dealt
from gym_core.problems.trained import aliases_of, key_of
from gym_core.workers.isolation import spread

HELD_OUT_ONE_IN = 5
"""At most this share of a data set, or of a small level, is held out if it is trained on."""
_PLENTIFUL = 10  # so many draws without a repeat show that a level has more
_TRIES, _FREE = 20, 2  # a level has room for training if 2 of 20 draws are not held out


@dataclass
class Choice:
    requests: dict[int, Request] = field(default_factory=dict)
    """By key."""
    failures: list[Unmade] = field(default_factory=list)
    small: list[int] = field(default_factory=list)
    """The levels that have too few problems."""


def choose(
    streams: Streams, id: str, barred: set[int], *, threads: bool, on_draw: Callable[[], None]
) -> Choice:
    """Choose distinct problems, none with a `barred` key. Repeats would narrow the intervals."""
    scope, choice, index = streams.scope, Choice(), 0
    environment, wanted = scope.eval_environments[id], scope.config.eval.problems
    levels, trained = environment.levels(*scope.config.eval.levels), id in scope.environments
    if isinstance(environment, Dataset):
        for task in _rows(environment, levels, wanted, scope.config.seed, barred, trained=trained):
            choice.requests[task.index or 0] = streams.build(task, "eval", task.index or 0)
        return choice

    def attempt(place: tuple[int, int]) -> Request | Unmade:
        try:
            return streams.build(Task(id, place[0]), "eval", place[1])
        except Unmade as failure:
            return failure
        finally:
            on_draw()

    doubtful = []
    for level, slots in groupby(levels[slot * len(levels) // wanted] for slot in range(wanted)):
        first, count = index, len(list(slots))
        missing, repeats, failures = count, 0, 0
        while missing and repeats < ATTEMPTS and failures < FAILURES:
            # The first few alone, since each one that hangs costs a whole time limit.
            size = missing if choice.requests else min(missing, FAILURES)
            places = [(level, each) for each in range(index, index + size)]
            for request in spread(attempt, places, lambda _: environment if threads else None):
                index += 1
                if isinstance(request, Unmade):
                    choice.failures.append(request)
                    failures += 1
                elif (not barred or barred.isdisjoint(aliases_of(environment, request))) and (
                    choice.requests.setdefault(key_of(environment, request), request) is request
                ):
                    missing, repeats, failures = missing - 1, 0, 0
                else:
                    repeats, failures = repeats + 1, 0
                if repeats == ATTEMPTS or failures == FAILURES:
                    break
        choice.small += [level] * (repeats == ATTEMPTS)
        if trained and failures < FAILURES and (count < _PLENTIFUL or index - first > count):
            doubtful.append(level)
    for level in doubtful:
        if is_crowded(streams, id, level, choice.requests):
            keys = [key for key, each in choice.requests.items() if task_of(each).level == level]
            for key in keys[max(len(keys) // HELD_OUT_ONE_IN, len(keys) > 1) :]:
                del choice.requests[key]
            choice.small = sorted({*choice.small, level})
    return choice


def is_crowded(streams: Streams, id: str, level: int, held_out: Container[int]) -> bool:
    """Whether nearly every problem of the level is held out, which would leave none to train on."""
    environment = streams.scope.all_environments[id]
    drawn = (streams.build(Task(id, level), "room", index) for index in range(_TRIES))
    free = (key_of(environment, request) not in held_out for request in drawn)
    with suppress(Unmade):
        return not next(free) and sum(islice(filter(None, free), _FREE)) < _FREE
    return False


def _rows(
    dataset: Dataset[Any],
    levels: range,
    wanted: int,
    seed: int,
    barred: Collection[int],
    *,
    trained: bool,
) -> list[Task]:
    """Return rows with distinct questions, from each level in turn."""
    table, seen = dataset.table, set[int]()

    def of_level(level: int) -> list[Task]:
        rows, tasks = table.levels[level + dataset.span[0]], list[Task]()
        most = min(wanted, len(rows) // HELD_OUT_ONE_IN if trained else len(rows))
        most = max(most, level == levels[0])
        for index in range(len(rows)):
            if len(tasks) >= most:
                break
            row = dealt(rows, index, seed, "eval", dataset.id, level)
            if table.keys[row] not in seen and table.keys[row] not in barred:
                seen.add(table.keys[row])
                tasks.append(Task(dataset.id, level, {"row": row}, row))
        return tasks

    turns = chain.from_iterable(zip_longest(*map(of_level, levels)))
    return sorted(islice(filter(None, turns), wanted), key=lambda task: task.level or 0)
