"""What the policy got right and wrong on the validation set, for each row."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from gym_core import Group
from gym_core_engineer.space import Space

Evidence = list[dict[str, Any]]


def gather(space: Space, groups: Sequence[Group]) -> Evidence:
    """A problem on which the verifier failed counts nowhere."""
    evidence = []
    for value in space.values:
        own = [g for g in groups if g.task.params[space.axis] == value and not g.failed]
        rollouts = [rollout for group in own for rollout in group.rollouts]
        failures = Counter(name for rollout in rollouts for name in rollout.verdict.failures)
        failures.update("cut_off" for rollout in rollouts if rollout.cut_off)
        evidence.append(
            {
                "value": value,
                "problems": len(rollouts),
                "valid": sum(rollout.verdict.valid for rollout in rollouts),
                "optimal": sum(rollout.correct for rollout in rollouts),
                "failures": dict(failures.most_common()),
            }
        )
    return evidence


def rates(rows: Evidence) -> str:
    total = sum(row["problems"] for row in rows)
    if not total:
        return "no results"
    valid, optimal = (sum(row[name] for row in rows) / total for name in ("valid", "optimal"))
    return f"{valid:.0%} valid, {optimal:.0%} optimal"
