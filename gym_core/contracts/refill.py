"""Which groups a step trains on: all of GRPO's, or those that DAPO's dynamic sampling finds."""

from collections.abc import Callable, Sequence
from typing import Any

from gym_core.contracts.rollout import Group
from gym_core.contracts.trainer_settings import TrainerSettings

RollOut = Callable[[int], Sequence[Group]]
"""Draws that many tasks, and gives their groups, scored and recorded."""


def fill(settings: TrainerSettings, roll_out: RollOut) -> tuple[list[Group], dict[str, Any]]:
    drawn: list[Group] = []
    if settings.algorithm == "dapo":
        for _ in range(1 + settings.max_refills):
            drawn += roll_out(settings.draw_prompts or settings.prompts)
            kept = [group for group in drawn if group.informative][: settings.prompts]
            if len(kept) == settings.prompts:
                break
    else:
        drawn += roll_out(settings.prompts)
        kept = [group for group in drawn if not group.failed]
    if not any(group.informative for group in kept):
        return [], {"trained_groups": 0, "skipped": _why_no_signal(drawn)}
    return kept, {"trained_groups": len(kept)}


def _why_no_signal(groups: Sequence[Group]) -> str:
    rollouts = [rollout for group in groups if not group.failed for rollout in group.rollouts]
    if not rollouts:
        return "the verifier failed in every group"
    if all(rollout.correct for rollout in rollouts):
        cause = "all right, so the problems are too easy"
    elif any(rollout.correct for rollout in rollouts):
        cause = "each all right or all wrong"
    elif all(rollout.cut_off for rollout in rollouts):
        cause = "all cut off; raise trainer.max_response_tokens, or warm-start with imitation"
    elif all(rollout.verdict.status == "malformed" for rollout in rollouts):
        cause = "no readable answer; warm-start with imitation"
    else:
        cause = "none right, so the problems are too hard"
    return f"every group was uniform: {cause}"
