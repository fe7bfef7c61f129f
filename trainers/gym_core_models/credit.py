"""What each rollout counts for in an update: its advantage, and the weight of each token."""

import logging
from collections.abc import Sequence
from functools import cache
from math import fsum, isfinite, sqrt
from statistics import fmean
from typing import NamedTuple

from gym_core import Advantage, Group, Rollout, RunError, TrainerSettings

_STD_FLOOR = 1e-6  # verl's


class Credit(NamedTuple):
    group: int
    sample: int
    advantage: float
    weight: float


def updates(
    groups: Sequence[Group], settings: TrainerSettings, plugin: Advantage | None = None
) -> list[list[Credit]]:
    """Return each update's share of the groups. A share with no gradient is left out.

    So is such a rollout, which still counts in the average: the loss is that of the whole share.
    """
    values, averaging = advantages(groups, settings, plugin), settings.objective.averaging
    always = settings.kl or settings.entropy_bonus or settings.loss or settings.observation_loss
    found = []
    for start in range(settings.updates_per_step):
        share = range(start, len(groups), settings.updates_per_step)
        rollouts = {(g, n): each for g in share for n, each in enumerate(groups[g].rollouts)}
        kept = {at: each for at, each in rollouts.items() if _counts(each, settings)}
        divisor = {
            "tokens": sum(each.tokens for each in kept.values()),
            "constant": len(rollouts) * settings.max_response_tokens,
        }.get(averaging)
        found.append(
            [
                Credit(g, n, values[g][n], 1 / (divisor or each.tokens * len(rollouts)))
                for (g, n), each in kept.items()
                if always or values[g][n]
            ]
        )
    return [credits for credits in found if credits]


def observation_weight(tokens: int, settings: TrainerSettings) -> float:
    """Return the weight of each of an update's observed tokens, given how many there are."""
    if settings.observation_loss and not tokens:
        _warn_of_no_observations()
    return settings.observation_loss / max(1, tokens)


@cache
def _warn_of_no_observations() -> None:
    logging.getLogger(__name__).warning(
        "observation_loss found nothing to train on in an update: its episodes had one turn, or "
        "the chat template rewrites earlier turns, as by dropping their reasoning"
    )


def advantages(
    groups: Sequence[Group], settings: TrainerSettings, plugin: Advantage | None = None
) -> list[list[float]]:
    rewards = [levelled(group, settings) for group in groups]
    if plugin:
        return [_asked(plugin, *pair) for pair in zip(rewards, groups, strict=True)]
    baseline, scale = settings.objective.baseline, settings.objective.scale
    shared = _deviation([each for own in rewards for each in own]) if scale == "batch" else 1.0

    def of_group(own: list[float], group: Group) -> list[float]:
        if group.baseline is not None:
            gaps = (reward - group.baseline for reward in own)
            return [gap if abs(gap) > settings.reward_floor else 0.0 for gap in gaps]
        if min(own) == max(own):
            return [0.0] * len(own)
        mean, spread = fmean(own), _deviation(own) if scale == "group" else shared
        stretch = len(own) / (len(own) - 1) if baseline == "leave_one_out" else 1
        return [stretch * (reward - mean) / spread for reward in own]

    return list(map(of_group, rewards, groups))


def levelled(group: Group, settings: TrainerSettings) -> list[float]:
    """Return the shaped rewards, made equal where they differ by no more than the floor."""
    rewards = [settings.shaped_reward(rollout) for rollout in group.rollouts]
    uniform = max(rewards) - min(rewards) <= settings.reward_floor
    return rewards[:1] * len(rewards) if uniform else rewards


def _counts(rollout: Rollout, settings: TrainerSettings) -> bool:
    return not (settings.mask_cut_off and rollout.cut_off)


def _deviation(rewards: Sequence[float]) -> float:
    mean, others = fmean(rewards), max(1, len(rewards) - 1)
    return sqrt(fsum((each - mean) ** 2 for each in rewards) / others) + _STD_FLOOR


def _asked(plugin: Advantage, rewards: list[float], group: Group) -> list[float]:
    values = [float(each) for each in plugin.values(rewards, group)]
    if len(values) != len(rewards) or not all(map(isfinite, values)):
        raise RunError(
            f"the advantage {type(plugin).__name__} must give a finite number for each rollout, "
            f"and gave {values!s:.200} for the rewards {rewards!s:.200}"
        )
    return values
