"""Whether a candidate's levels rise: by the size of its problems, or by a policy's results."""

import zlib
from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean

from gym_core.contracts.environment import AnyEnvironment
from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Request
from gym_core.errors import RunError
from gym_core.writing.problems import Posed, Problems
from gym_core.writing.requests import Refusal, Unanswered

GROWTH = 1.2
POLICY_LEVELS, POLICY_PROBLEMS = (0, 2, 4, 8, 16), 16
_ONE_SIDED_95 = 1.645


def by_size(problems: Problems) -> Refusal | None:
    low, high = min(problems), max(problems)
    if (growth := _content(problems[high]) / max(_content(problems[low]), 1)) >= GROWTH:
        return None
    reason = f"problems hold {growth:.2f} times as much data at level {high} as at level {low}"
    return Refusal("flat", f"{reason}, and must hold at least {GROWTH} times")


def _content(posed: Sequence[Posed]) -> int:
    """Count the compressed bytes that later problems add to the first, and so not the template."""
    texts = [f"{each.prompt}{each.reference}".encode(errors="replace") for each in posed]
    return len(zlib.compress(b"".join(texts), 9)) - len(zlib.compress(texts[0], 9))


def by_policy(environment: AnyEnvironment, policy: Policy) -> Refusal | None:
    levels = sorted({min(level, environment.highest_level) for level in POLICY_LEVELS})
    results = {level: own for level in levels if (own := _results(environment, level, policy))}
    counts = ", ".join(f"{sum(own)} of {len(own)} at level {n}" for n, own in results.items())
    if not any(map(any, results.values())):
        return Refusal("too_hard", f"the policy solves {counts or 'none'}; level 0 must be easier")
    if falling(results) < _ONE_SIDED_95:
        return Refusal("flat", f"the policy solves {counts}, and must solve fewer as levels rise")
    return None


def falling(results: Mapping[int, Sequence[bool]]) -> float:
    """Return Cochran and Armitage's z for a falling share, with the levels' ranks as scores."""
    pairs = [(rank, right) for rank, own in enumerate(results.values()) for right in own]
    middle, share = fmean(rank for rank, _ in pairs), fmean(right for _, right in pairs)
    variance = share * (1 - share) * sum((rank - middle) ** 2 for rank, _ in pairs)
    return sum(middle - rank for rank, right in pairs if right) / sqrt(variance) if variance else 0


def _results(environment: AnyEnvironment, level: int, policy: Policy) -> list[bool]:
    """Say which problems the policy solves, of those that fit its context."""
    posed = [Posed(environment, level, index) for index in range(POLICY_PROBLEMS)]
    asked = [
        Request(
            tuple(each.messages),
            each.task.seed or 0,
            episode=environment.episode(each.problem) if environment.in_steps else None,
        )
        for each in posed
    ]
    results = []
    try:
        plays = policy.play(asked, temperature=1.0)
    except RunError as error:
        raise Unanswered(f"the policy failed: {error}", lasting=True) from None
    for each, (play,) in zip(posed, plays, strict=True):
        if (last := play.turns[-1]).error and not last.too_long:
            raise Unanswered(f"the policy gave no reply: {last.error}")
        if not last.too_long:
            results.append(
                (play.verdict or environment.score(each.problem, play.answer or "")).correct
            )
    return results
