"""How an environment's rollouts are spent: the size of a group, and what a failure counts for."""

from collections.abc import Mapping, Sequence
from math import fsum, log2

from gym_core import Group

Means = Mapping[str, float]
"""Of recent rollouts: `prompt` and `response` tokens, and `accuracy`. `rollouts` counts them."""

_NAMES = ("prompt", "response", "accuracy")
_HALF_LIFE = 256  # of the environment's own rollouts
_SMALLEST, _LARGEST = 2, 8
_FEW_SUCCESSES = 0.1


def measured(group: Group) -> list[list[float]]:
    """Return each rollout's figures. Only the first prompt is shared, so later ones are its own."""
    return [
        [
            each.turns[0].prompt_tokens,
            each.tokens + sum(turn.prompt_tokens for turn in each.turns[1:]),
            each.correct and not each.cut_off,
        ]
        for each in group.rollouts
    ]


def updated(means: Means, rollouts: Sequence[Sequence[float]]) -> dict[str, float]:
    old = means.get("rollouts", 0) * 0.5 ** (len(rollouts) / _HALF_LIFE)
    count = old + len(rollouts)
    new = {
        name: (old * means.get(name, 0) + fsum(column)) / count
        for name, column in zip(_NAMES, zip(*rollouts, strict=True), strict=True)
    }
    return {**new, "rollouts": count}


def size(means: Means) -> int:
    """Grow with the root of a prompt's cost over a response's, as the best size of a cluster does.

    It is a power of two, since groups of one size are generated together.
    """
    if not (means.get("prompt") and means.get("response")):
        return _SMALLEST
    power = round(log2(2 * means["prompt"] / means["response"]) / 2)
    return max(_SMALLEST, min(1 << max(power, 0), _LARGEST))


def failure_weight(means: Means) -> float:
    """Failures count only as successes become too few to learn from."""
    return max(0.0, 1 - means.get("accuracy", 0) / _FEW_SUCCESSES)
