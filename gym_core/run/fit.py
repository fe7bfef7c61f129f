"""Whether a run's prompts fit its model: held-out ones, benchmarks, and those to train on."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

from gym_core.config.plan import Plan
from gym_core.config.schema import BenchmarkEntry
from gym_core.contracts.rollout import Refusal, Request, task_of
from gym_core.contracts.task import Task
from gym_core.errors import InputError, Obstacles
from gym_core.rollouts.prompts import Prompts, Unmade

_NAMED = 5
_TRIES = 20
Sets = list[tuple[BenchmarkEntry, list[Request]]]


def benchmark_sets(plan: Plan, prompts: Prompts) -> Sets:
    """Each benchmark's requests. With a limit of its own, a prompt need fit only the model."""
    sets = []
    for entry in plan.config.eval.benchmarks:
        limit = entry.max_tokens or plan.trainer_settings.max_response_tokens
        own = (each for each in prompts.benchmarks if task_of(each).environment == entry.id)
        sets.append((entry, [replace(request, max_tokens=limit) for request in own]))
    return sets


def check_benchmarks(sets: Sets, refusal: Refusal) -> None:
    """Refuse the benchmarks that cannot be scored whole."""
    found = Obstacles()
    for entry, requests in sets:
        if reasons := [reason for each in requests if (reason := refusal(each))]:
            fault = f"{len(reasons)} of its {len(requests)} prompts do not fit: {reasons[0]}"
            found.add(InputError(f"the benchmark {entry.id} is scored whole, and {fault}"))
    found.raise_any()


def left_out(
    plan: Plan, held_out: Sequence[Request], earlier: Collection[int] | None, refusal: Refusal
) -> list[int]:
    """The seeds of the held-out prompts that do not fit.

    `earlier` has those of the run's start. No more may be left out later, or its evaluations would
    not compare.
    """
    skipped = set(earlier or ())
    kept = [request for request in held_out if request.seed not in skipped]
    unfit = [(request, reason) for request in kept if (reason := refusal(request))]
    if not unfit:
        return sorted(skipped)
    ids = list(dict.fromkeys(task_of(request).environment for request, _ in unfit))
    names = ", ".join(ids[:_NAMED]) + (", …" if ids[_NAMED:] else "")
    fault = f"{len(unfit)} of the {len(kept)} held-out prompts do not fit ({names})"
    if earlier is not None or plan.config.eval.benchmark or len(unfit) == len(kept):
        raise InputError(f"{fault}: {unfit[0][1]}")
    logging.getLogger(__name__).warning(
        "%s, so every evaluation of this run leaves them out: %s", fault, unfit[0][1]
    )
    return sorted(request.seed for request, _ in unfit)


def check_training(plan: Plan, prompts: Prompts, refusal: Refusal) -> None:
    """Refuse a run that has nothing to train on. Where some prompts fit, it keeps to those."""
    reason = None
    for index in range(_TRIES):
        for id in plan.environments:
            try:
                reason = refusal(prompts.build(Task(id, 0), "trial", index))
            except Unmade:  # the run counts these, and stops if they are many
                return
            if not reason:
                return
    if reason:
        raise InputError(f"no prompt to train on fits, even at the lowest level: {reason}")
