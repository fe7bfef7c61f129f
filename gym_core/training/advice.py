"""Warnings for a run that works but is not learning, with the likely fix."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from gym_core.contracts.rollout import Group

log = logging.getLogger(__name__)

_NEARLY_ALL = 0.9
_FEWEST_ROLLOUTS = 64
_STEPS_WITHOUT_SIGNAL = 5
_FIRST_PAUSE = 50

_CUT_OFF = (
    "nearly all responses are cut off. Raise trainer.max_response_tokens, or turn thinking off "
    "with chat.template_kwargs; either needs a new run"
)
_MALFORMED = (
    "nearly all responses are malformed: they hold no readable <answer></answer>. Read "
    "rollouts.jsonl; an `imitation` stage before this one teaches the format"
)
_EASY = "nearly all are right. Raise the levels, or use an adaptive curriculum"
_HARD = "nearly none is right. Lower the levels, or start with an `imitation` stage"
_HARDEST = (
    "nearly none is right, and there is no lower level. Read rollouts.jsonl, and then start with "
    "an `imitation` stage, make the params easier, or take a stronger model"
)
_ALIKE = "each is all right or all wrong. Raise trainer.temperature or trainer.rollouts"


class Adviser:
    """Gives each piece of advice once, and again after 50 steps, then 100 more, and so on."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._without_signal = 0
        self._quiet_until: dict[str, tuple[int, int]] = {}
        self._unreadable = False

    def see(self, step: int, figures: Mapping[str, Any]) -> None:
        if figures["accuracy"] is None:
            return
        counts, rollouts = self._counts, sum(figures["statuses"].values())
        counts["rollouts"] += rollouts
        counts[_CUT_OFF] += round(figures["cut_off"] * rollouts)
        counts[_MALFORMED] += figures["statuses"].get("malformed", 0)
        if counts["rollouts"] >= _FEWEST_ROLLOUTS:
            most = _NEARLY_ALL * counts["rollouts"]
            causes = [cause for cause in (_CUT_OFF, _MALFORMED) if counts[cause] >= most]
            self._unreadable = bool(causes)
            counts.clear()
            if causes:
                self._say(step, causes[0])
        self._without_signal = 0 if figures["effective_prompt_ratio"] else self._without_signal + 1
        if self._without_signal >= _STEPS_WITHOUT_SIGNAL and not self._unreadable:
            self._say(step, without_signal(figures, _STEPS_WITHOUT_SIGNAL))

    def _say(self, step: int, advice: str) -> None:
        until, pause = self._quiet_until.get(advice, (0, _FIRST_PAUSE))
        if step >= until:
            self._quiet_until[advice] = (step + pause, 2 * pause)
            log.warning("step %d: %s", step, advice)


def is_mastered(figures: Mapping[str, Any]) -> bool:
    return bool((figures["accuracy"] or 0) >= _NEARLY_ALL)


def without_signal(figures: Mapping[str, Any], steps: int) -> str:
    """Say what to try, by the figures of the last of so many steps without signal."""
    if is_mastered(figures):
        advice = _EASY
    elif 1 - (figures["accuracy"] or 0) < _NEARLY_ALL:
        advice = _ALIKE
    elif (figures["cut_off"] or 0) >= _NEARLY_ALL:
        advice = _CUT_OFF
    elif figures["statuses"].keys() == {"malformed"}:
        advice = _MALFORMED
    else:
        lows = [
            figures["envs"].get(id, {}).get("low", {"0", "none"}.isdisjoint(levels))
            for id, levels in figures["levels"].items()
        ]
        advice = _HARD if any(lows) else _HARDEST
    return f"no group has carried signal for {steps} steps: {advice}"


def why_no_signal(groups: Sequence[Group]) -> str:
    rollouts = [rollout for group in groups if not group.failed for rollout in group.rollouts]
    if not rollouts:
        return "a verifier or a request failed in every group"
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
