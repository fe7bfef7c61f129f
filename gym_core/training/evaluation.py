"""Rollouts outside training: which problems an evaluation asks, and how they are played."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from gym_core.config.plan import Scope
from gym_core.config.schema import BenchmarkEntry, Eval
from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Group, Refusal, Reply, Request, Rollout, task_of
from gym_core.episodes.batches import Slot, play
from gym_core.errors import InputError, Obstacles, first_few
from gym_core.problems.held_out import HeldOut
from gym_core.training.scoring import score_all
from gym_core.workers.pool import WAITING_AT_ONCE, each as in_threads

_STREAMED = 1024  # episodes move a turn at a time, so an interruption may lose this many


class TestSet(NamedTuple):
    id: str | None
    """A benchmark's id, or None for the held-out problems."""
    requests: Sequence[Request]
    sampling: Eval | BenchmarkEntry


def benchmark_sets(held_out: HeldOut) -> list[TestSet]:
    """Give each benchmark a limit of its own, with which a prompt need fit only the model."""
    config, sets = held_out.scope.config, []
    for entry in config.eval.benchmarks:
        limit = entry.max_tokens or config.trainer["max_response_tokens"]
        own = (each for each in held_out.benchmarks if task_of(each).environment == entry.id)
        sets.append(TestSet(entry.id, [replace(each, max_tokens=limit) for each in own], entry))
    return sets


def check_benchmarks(sets: Sequence[TestSet], refusal: Refusal) -> None:
    """Refuse the benchmarks that cannot be scored whole."""
    found = Obstacles()
    for id, requests, _ in sets:
        if not requests:
            found.add(InputError(f"every problem of the benchmark {id} was trained on"))
        if reasons := [reason for each in requests if (reason := refusal(each))]:
            fault = f"{len(reasons)} of its {len(requests)} prompts do not fit: {reasons[0]}"
            found.add(InputError(f"the benchmark {id} is scored whole, and {fault}"))
    found.raise_any()


def unfit_seeds(held_out: HeldOut, earlier: Collection[int] | None, refusal: Refusal) -> list[int]:
    """Return the seeds of the held-out prompts that do not fit.

    `earlier` has those of the run's start. No more may be left out later, or its evaluations would
    not compare.
    """
    skipped = set(earlier or ())
    if not (kept := [request for request in held_out.problems if request.seed not in skipped]):
        raise InputError(
            "no problem is left to hold out, since all are trained on. Change eval.levels, or "
            "evaluate on other environments with eval.environments"
        )
    unfit = [(request, reason) for request in kept if (reason := refusal(request))]
    if not unfit:
        return sorted(skipped)
    ids = list(dict.fromkeys(task_of(request).environment for request, _ in unfit))
    fault = f"{len(unfit)} of the {len(kept)} held-out prompts do not fit ({first_few(ids)})"
    if earlier is not None or held_out.scope.config.eval.benchmark or len(unfit) == len(kept):
        raise InputError(f"{fault}: {unfit[0][1]}")
    logging.getLogger(__name__).warning(
        "%s, so every evaluation of this run leaves them out: %s", fault, unfit[0][1]
    )
    return sorted(request.seed for request, _ in unfit)


def evaluate(scope: Scope, policy: Policy, test: TestSet, reward_state: Any) -> list[Group]:
    """Play and score a whole set at once."""
    requests, sampling = test.requests, test.sampling
    if sampling.top_p and sampling.top_p < 1:
        requests = [replace(request, top_p=sampling.top_p) for request in requests]
    samples, temperature = sampling.samples or 1, sampling.temperature or 0.0
    plays = policy.play(requests, samples=samples, temperature=temperature)
    return score_all(scope, requests, plays, reward_state)


def stream(
    scope: Scope,
    policy: Policy,
    requests: Iterable[Request],
    temperature: float,
    refusal: Refusal = lambda request: None,
) -> Iterator[tuple[int, Rollout]]:
    """Yield one scored rollout for each request, with its place, as soon as it ends."""

    def ask(asked: Sequence[Request], samples: int) -> Iterator[tuple[int, list[Reply]]]:
        return ((row, [reply]) for row, reply in policy.stream(asked, temperature=temperature))

    def scored(slot: Slot) -> tuple[int, Rollout]:
        (group,) = score_all(scope, [batch[slot.place]], [[slot.play]])
        return done + slot.place, group.rollouts[0]

    judged = any(environment.waits_to_verify for environment in scope.all_environments.values())
    threads = WAITING_AT_ONCE if judged or (scope.reward and scope.reward.waits) else 1
    waiting, done = iter(requests), 0
    while batch := list(islice(waiting, _STREAMED)):
        yield from in_threads(scored, play(batch, 1, ask, refusal), threads)
        done += len(batch)
