"""The stream of an export's rows.

A prompt's hash decides its split. So no train row has the prompt of an eval row, whatever the
seeds and counts of the two exports, and nothing has to be remembered.
"""

import json
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from gym_core.config.plan import Scope, build_entry
from gym_core.contracts.environment import Environment
from gym_core.contracts.rollout import Reply, Reward, Rollout
from gym_core.contracts.task import Task, derive_seed
from gym_core.contracts.verdict import Verdict
from gym_core.episodes.starting import is_partly_observed
from gym_core.errors import InputError, RunError, Unsolved, under
from gym_core.plugins import loader, registry
from gym_core.plugins.rewards import Sum
from gym_core.problems import seeding
from gym_core.problems.requests import INDEX_STRIDE
from gym_core.workers import pool

log = logging.getLogger(__name__)

Record = dict[str, Any]

EVAL_ONE_IN = 8
_DRAWS = 200  # where prompts are plentiful, (7/8)^200 of eval rows would find none: 3 in 10^12
_ROWS_IN_A_JOB = 8
_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True)
class Order:
    count: int
    """For each environment."""
    seed: int
    split: str
    system: str | None
    references: bool
    threads: int
    grading: Mapping[str, Any]
    """What the config says of the `reward` and of `opens_think`, where that is not the default."""
    is_held_out: Callable[[Task, Any], bool]


@dataclass(frozen=True)
class Source:
    name: str
    family: str
    environment: Environment[Any, Any]
    levels: range


class _Drawn(NamedTuple):
    place: tuple[str, int]
    """The environment's id, and the level."""
    row: Record | None
    failures: list[str]


def split_of(prompt: str) -> str:
    return "train" if derive_seed("export", prompt) % EVAL_ONE_IN else "eval"


def rows(
    sources: Sequence[Source], order: Order, progress: Callable[[int, int], None]
) -> Iterator[Record]:
    """Yield the rows. Environments and levels take turns, so any stretch is a fair sample."""
    barren: set[tuple[str, int]] = set()
    slots = (
        (source, source.levels[index % len(source.levels)], index)
        for index in range(order.count)
        for source in sources
    )
    jobs = iter(lambda: list(islice(slots, _ROWS_IN_A_JOB)), [])
    # Threads only slow the environments that run in this process.
    threads = order.threads if any(each.environment.isolation for each in sources) else 1
    made = pool.each(partial(_job, order, barren), jobs, threads)
    failed: Counter[str] = Counter()
    for done, (place, row, failures) in enumerate(chain.from_iterable(made), 1):
        progress(done, order.count * len(sources))
        # Threads may have run ahead of `barren`. Deciding here keeps the file free of their timing.
        if place in barren:
            continue
        if failures:
            if not failed[place[0]]:
                log.warning("%s; another problem is drawn in its place", failures[0])
            failed[place[0]] += len(failures)
        if row:
            yield row
        else:
            barren.add(place)
            log.warning(
                "%s has too few prompts at level %d: %d draws gave none for the %s split, so the "
                "rest of that level is left out",
                *place,
                _DRAWS,
                order.split,
            )
    if failed:
        counts = ", ".join(f"{count:,} of {id}" for id, count in failed.most_common())
        log.warning("problems that could not be made, and were replaced: %s", counts)


def _job(
    order: Order, barren: set[tuple[str, int]], slots: list[tuple[Source, int, int]]
) -> list[_Drawn]:
    results = []
    for source, level, index in slots:
        place, failures = (source.environment.id, level), list[str]()
        row = None if place in barren else _draw(order, source, level, index, failures)
        results.append(_Drawn(place, row, failures))
    return results


def _draw(
    order: Order, source: Source, level: int, index: int, failures: list[str]
) -> Record | None:
    environment, in_a_row = source.environment, 0
    for draw in range(_DRAWS):
        place = index + draw * INDEX_STRIDE
        task = environment.task(level, seed=order.seed, split=order.split, index=place)
        try:
            problem = environment.problem(task)
            question = environment.question(problem)
        except RunError as error:
            # Among hundreds of environments, some generator fails on some seed.
            failures.append(str(error))
            if (in_a_row := in_a_row + 1) == _FAILURES_IN_A_ROW:
                raise RunError(f"{in_a_row} draws in a row failed; the last: {error}") from None
            continue
        in_a_row = 0
        if split_of(question) == order.split and not order.is_held_out(task, problem):
            return _row(order, source, task, problem, question)
    return None


def _row(order: Order, source: Source, task: Task, problem: Any, question: str) -> Record:
    environment = source.environment
    # What differs in shape between environments is JSON text: Arrow needs one type for a column,
    # and would round an integer of more than 64 bits.
    row = {
        "env": source.name,
        "id": environment.id,
        "family": source.family,
        "split": order.split,
        "difficulty": task.level,
        "params": json.dumps(task.params),
        "seed": task.seed,
        "settings": json.dumps(environment.settings.model_dump(mode="json", exclude_defaults=True)),
        "problem": json.dumps(environment.dump(problem)),
        "prompt": seeding.messages(environment, problem, question, order.system),
        **({"grading": json.dumps(order.grading)} if order.grading else {}),
    }
    if order.references:
        try:
            row["reference"] = environment.reference(problem) or ""
        except Unsolved:
            row["reference"] = ""
    return row


def sources(
    scope: Scope, split: str, levels: tuple[int, int], patterns: Collection[str]
) -> Iterator[Source]:
    """Yield what to export. Of the user's `patterns`, only a glob or a suite may lose any."""
    config = scope.config
    entries = (split == "eval" and config.eval.environments) or config.environments
    for entry in entries:
        spec = registry.find("environment", entry.name)
        environment = scope.all_environments[entry.id or entry.name]
        if entry.tools or entry.agent:
            raise InputError(f"{environment.id} has tools or an agent, but a row is a single turn")
        if environment.in_steps:
            if environment.settings.mode == "steps":
                raise InputError(f"{environment.id} has mode=steps, but a row is a single turn")
            if is_partly_observed(environment):
                reason = f"{environment.id} is played only in steps, but a row is a single turn"
                if spec.name.lower() in (pattern.strip().lower() for pattern in patterns):
                    raise InputError(f"{reason}; see `gym-core experience`")
                log.warning("%s, so it is left out", reason)
                continue
            one_shot = entry.model_copy(update={"settings": {**entry.settings, "mode": "one_shot"}})
            environment = build_entry(one_shot, config.limits, drawing=False)
        yield Source(spec.name, spec.family or "other", environment, environment.levels(*levels))


def grading_of(scope: Scope) -> dict[str, Any]:
    """Return what the rows must carry to be rewarded as the config says, or refuse its reward."""
    with under("reward"):
        plugin, settings, block = loader.configured("reward", scope.config.reward)
        reward = plugin(settings)
        if reward.waits:
            raise InputError(
                "asks a judge about a transcript, which a stock trainer cannot give it"
            )
        short, long = (Rollout((Reply("", tokens),), Verdict.correct()) for tokens in (1, 2**20))
        parts = reward.rewards.values() if isinstance(reward, Sum) else [reward]
        keeps_state = any(type(each).update is not Reward.update for each in parts)
        if keeps_state or reward.value(short, None) != reward.value(long, None):
            raise InputError("keeps a state or counts tokens, which a stock trainer cannot give it")
    grading = {} if block["kind"] == "rlve" else {"reward": block}
    return grading | scope.config.chat.model_dump(include={"opens_think"}, exclude_none=True)
