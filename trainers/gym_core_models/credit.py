"""What each rollout counts for in an update: its advantage, and the weight of each token."""

import logging
from collections.abc import Sequence
from functools import cache
from math import fsum, isfinite, sqrt
from random import Random
from statistics import fmean
from typing import NamedTuple

from gym_core import Advantage, Group, Rollout, RunError, TrainerSettings

_STD_FLOOR = 1e-6  # verl's
_SURE = 1e-3  # is added to a surprisal, which may round to 0


class Credit(NamedTuple):
    group: int
    sample: int
    advantage: float
    weight: float

    @property
    def hint_weight(self) -> float:
        """The weight of the cross-entropy of each token of its hint, if it has one.

        A good rollout teaches its hint too. Or else nothing would teach a reply's first token.
        """
        return max(0.0, self.advantage) * self.weight


def updates(
    groups: Sequence[Group], settings: TrainerSettings, plugin: Advantage | None = None
) -> list[list[Credit]]:
    """Return each update's share of the groups. A share with no gradient is left out.

    So is such a rollout, which still counts in the average: the loss is that of the whole share.
    """
    values = _thinned(advantages(groups, settings, plugin), groups)
    averaging = settings.objective.averaging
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
        values = [_asked(plugin, *pair) for pair in zip(rewards, groups, strict=True)]
    else:
        values = _against_baseline(rewards, groups, settings)
    return [_weighed(*pair, settings) for pair in zip(values, groups, strict=True)]


def _against_baseline(
    rewards: Sequence[list[float]], groups: Sequence[Group], settings: TrainerSettings
) -> list[list[float]]:
    baseline, scale = settings.objective.baseline, settings.objective.scale
    every = [each for own in rewards for each in own]
    shared = _deviation(every) if scale == "batch" else 1.0
    common = {"batch": fmean(every or [0.0]), "none": 0.0}.get(baseline)

    def of_group(own: list[float], group: Group) -> list[float]:
        if group.baseline is not None:
            return _gaps(own, group.baseline, settings)
        if min(own) == max(own) and (common is None or scale in ("group", "mean")):
            return [0.0] * len(own)
        mean, spread = fmean(own), _deviation(own) if scale == "group" else shared
        if scale == "mean":  # MaxRL's is of rewards of 0 and 1, where the lowest is 0
            spread = mean - min(own) + _STD_FLOOR
        if common is not None:
            return [gap / spread for gap in _gaps(own, common, settings)]
        stretch = len(own) / (len(own) - 1) if baseline == "leave_one_out" else 1
        return [stretch * (reward - mean) / spread for reward in own]

    return list(map(of_group, rewards, groups))


def _gaps(rewards: Sequence[float], baseline: float, settings: TrainerSettings) -> list[float]:
    gaps = (reward - baseline for reward in rewards)
    return [gap if abs(gap) > settings.reward_floor else 0.0 for gap in gaps]


def _weighed(values: Sequence[float], group: Group, settings: TrainerSettings) -> list[float]:
    """Multiply the advantages of failures by the trainer's weight, or else the curriculum's.

    For a curriculum, a cut-off is a failure too: to imitate one would teach the model not to stop.
    """
    own, allotment = settings.objective.failure_weight, group.request.allotment

    def weight(rollout: Rollout) -> float:
        if own is not None:
            return 1 if rollout.correct else own
        succeeded = rollout.correct and not rollout.cut_off
        return allotment.failure_weight if allotment and not succeeded else 1

    return [value * weight(each) for value, each in zip(values, group.rollouts, strict=True)]


def _thinned(values: list[list[float]], groups: Sequence[Group]) -> list[list[float]]:
    """Keep a rollout whose gradient is below the mean only by lot, and let it count for more.

    The update stays unbiased. A gradient's size is taken to be the advantage times the surprisal:
    a response that the model was sure of teaches it almost nothing.
    """
    sizes = {
        (g, n): abs(value) * (_SURE + (1 if rollout.surprisal is None else rollout.surprisal))
        for g, group in enumerate(groups)
        if group.request.allotment and group.request.allotment.thinned
        for n, (value, rollout) in enumerate(zip(values[g], group.rollouts, strict=True))
        if value
    }
    mean = fmean(sizes.values()) if sizes else 0
    for (g, n), size in sizes.items():
        if (chance := size / mean) < 1:
            # A group shares one draw, so that its prompt is seldom read for a single rollout.
            draw = Random(f"{groups[g].request.seed}:thinning").random()
            values[g][n] = values[g][n] / chance if draw < chance else 0.0
    return values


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
