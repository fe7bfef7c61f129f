"""The most that a run may generate and store, worked out before it starts."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gym_core.config.plan import Plan
from gym_core.contracts.curriculum import Forecast
from gym_core.contracts.rollout import Request
from gym_core.contracts.trainer import Inspection
from gym_core.training.evaluation import TestSet

_GIB = 2**30


def of_curricula(plan: Plan, held_out: Sequence[Request]) -> list[Forecast]:
    return [
        each.forecast(plan.steps_of(place), plan.trainer_settings, _most_turns(held_out))
        for place, each in enumerate(plan.curricula)
    ]


def work(plan: Plan, held_out: Sequence[Request], sets: Sequence[TestSet]) -> dict[str, int]:
    """Count steps, evaluations and tokens, if each step refills and each response is cut off."""
    settings, block = plan.trainer_settings, plan.config.eval
    forecasts, length = of_curricula(plan, held_out), settings.max_response_tokens
    in_a_step = settings.most_groups * settings.rollouts * _most_turns(held_out) * length
    reinforced = in_a_step * sum(each.reinforced_steps for each in forecasts)
    if settings.tokens:
        reinforced = min(reinforced, settings.tokens - 1 + in_a_step)

    def tokens(requests: Sequence[Request], samples: int | None) -> int:
        return (samples or 1) * sum(_most_turns([r]) * (r.max_tokens or length) for r in requests)

    steps = sum(each.steps for each in forecasts)
    periodic = steps // block.every if block.every else 0
    # The last stage's end needs no evaluation of its own if it falls on the period.
    ends = sum(each.stages for each in forecasts) - bool(periodic and steps % block.every == 0)
    evaluations = 1 + min(steps, periodic + ends)
    in_one = tokens(held_out, block.samples) + sum(tokens(own, e.samples) for _, own, e in sets)
    return {
        "steps": steps,
        "training_tokens": reinforced + sum(each.tokens for each in forecasts),
        "evaluations": evaluations,
        "evaluation_tokens": evaluations * in_one,
    }


def disk(plan: Plan, inspection: Inspection, folder: Path) -> dict[str, Any]:
    """Estimate the disk that the weights take. A checkpoint is written before one is removed."""
    keep = plan.trainer_settings.keep
    kept = (keep.last + keep.best) * inspection.checkpoint_bytes
    sizes = {
        "checkpoint_gib": inspection.checkpoint_bytes,
        "model_gib": inspection.model_bytes,
        "peak_gib": kept + max(inspection.checkpoint_bytes, inspection.model_bytes),
        "free_gib": shutil.disk_usage(nearest_existing(folder)).free,
    }
    return {name: round(size / _GIB, 2) for name, size in sizes.items()}


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path.absolute(), *path.absolute().parents) if each.exists())


def _most_turns(requests: Sequence[Request]) -> int:
    return max((each.episode.limit for each in requests if each.episode), default=1)
