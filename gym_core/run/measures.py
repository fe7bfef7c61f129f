"""The figures that a step or an evaluation logs, from its groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from gym_core.contracts.environment import Environments
from gym_core.contracts.rollout import Group, Rollout
from gym_core.run.breakdown import Breakdown


def step_measures(groups: Sequence[Group]) -> dict[str, Any]:
    """Over every drawn group, trained on or not. A failed group counts only in `errors`."""
    sound = [group for group in groups if not group.failed]
    rollouts = [rollout for group in sound for rollout in group.rollouts]
    return {
        "accuracy": _mean(rollout.correct for rollout in rollouts),
        "reward": _mean(rollout.reward for rollout in rollouts),
        "effective_prompt_ratio": _mean(group.informative for group in sound),
        "groups": len(groups),
        **_details(groups),
    }


def eval_measures(groups: Sequence[Group], environments: Environments) -> dict[str, Any]:
    """For groups of one rollout. A failed one counts only in `errors`."""
    overall = Breakdown(())
    breakdowns = {
        id: Breakdown(environment.breakdown)
        for id, environment in environments.items()
        if environment.breakdown
    }
    for group in groups:
        params, verdict = group.task.params, group.rollouts[0].verdict
        overall.add(params, verdict)
        if breakdown := breakdowns.get(group.task.environment):
            breakdown.add(params, verdict)
    return {
        **overall.whole(),
        **_details(groups),
        "breakdown": {id: breakdown.rows() for id, breakdown in breakdowns.items()},
    }


def _details(groups: Sequence[Group]) -> dict[str, Any]:
    levels: defaultdict[str, dict[str, dict[str, int]]] = defaultdict(dict)
    rollouts: list[Rollout] = []
    for group in groups:
        if not group.failed:
            level = "none" if group.task.level is None else str(group.task.level)
            cell = levels[group.task.environment].setdefault(level, {"correct": 0, "rollouts": 0})
            cell["correct"] += sum(rollout.correct for rollout in group.rollouts)
            cell["rollouts"] += len(group.rollouts)
            rollouts += group.rollouts
    return {
        "errors": sum(group.failed for group in groups),
        "cut_off": _mean(rollout.cut_off for rollout in rollouts),
        "statuses": dict(Counter(rollout.verdict.status for rollout in rollouts)),
        "failures": dict(Counter(name for each in rollouts for name in each.verdict.failures)),
        "levels": dict(levels),
    }


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
