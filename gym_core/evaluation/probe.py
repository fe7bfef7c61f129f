"""`probe`: find each environment's frontier, spending rollouts where it is likeliest to lie."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate
from math import exp, floor, log
from operator import add
from pathlib import Path
from typing import Any

from gym_core.config.levels import PROBE_FORMAT
from gym_core.contracts.environment import Environment
from gym_core.contracts.rollout import Request, Rollout, task_of
from gym_core.contracts.task import Task
from gym_core.endpoint.policy import Endpoint
from gym_core.episodes.play import PROMPT_LIMIT
from gym_core.evaluation.subject import Subject
from gym_core.problems.requests import Streams
from gym_core.records.rates import share_interval
from gym_core.training.evaluation import stream

ROUND = 4
"""An environment's rollouts between two choices of level."""
_WIDTHS = (0.3, 0.6, 1.0, 1.7, 3.0, 6.0, 12.0)
_CEILINGS = (0.99, 0.85)
_FLOOR = 0.005  # a lucky guess
_BELOW = 3.0  # how far past either end of the ladder the frontier may lie


class _Search:
    def __init__(self, environment: Environment[Any, Any]) -> None:
        self.counts: dict[int, list[int]] = {}
        self.failed: list[str] = []
        self._curve = SuccessCurve(environment.highest_level)
        self._top = environment.highest_level
        self._reach = 0

    def levels(self) -> list[int]:
        """Choose levels near the frontier, never past twice a solved one, lest prompts be vast."""
        wanted = self._curve.quantiles(*((2 * n + 1) / (2 * ROUND) for n in range(ROUND)))
        top = min(self._top, self._reach)
        return [max(0, min(round(level), top)) for level in wanted] if top >= 0 else []

    def add(self, level: int, rollout: Rollout) -> None:
        verdict = rollout.verdict
        if PROMPT_LIMIT in verdict.failures or rollout.turns[-1].too_long:
            self.rule_out(level, verdict.message)
            return
        if verdict.status == "error":
            self.failed.append(verdict.message)
            return
        right = verdict.status == "correct"
        counts = self.counts.setdefault(level, [0, 0])
        counts[:] = counts[0] + right, counts[1] + 1
        self._curve.add(level, right)
        self._reach = max(self._reach, 2 * level + 2 if right else 0)

    def rule_out(self, level: int, reason: str) -> None:
        """Note that the model cannot be asked at this level, and so not above it."""
        self.failed += [reason] * (level == 0)
        self._top = min(self._top, level - 1)

    def result(self) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "rollouts": sum(total for _, total in self.counts.values()),
            "failed_requests": len(self.failed),
            "error": self.failed[0] if self.failed else None,
            "highest_usable": self._top,
            "outside": None,
            "levels": {
                str(level): {"correct": r, "rollouts": n, "interval": list(share_interval(r, n))}
                for level, (r, n) in sorted(self.counts.items())
            },
        }
        if not self.counts:
            return {"start": None, "frontier": None, "interval": None, **facts}
        estimates = sorted([*self._curve.interval(), *self._curve.quantiles(0.5)])
        low, middle, high = (round(max(0.0, min(level, self._top)), 1) for level in estimates)
        facts["outside"] = (
            "below" if estimates[1] < 0 else "above" if estimates[1] > self._top else None
        )
        # A window never comes down, so it starts at the cautious end.
        solved = max((level for level, (right, _) in self.counts.items() if right), default=0)
        start = min(floor(low), solved)
        return {"start": start, "frontier": middle, "interval": [low, high], **facts}


def probe(
    subject: Subject, rollouts: int, folder: Path, progress: Callable[[int, int], None]
) -> dict[str, Any]:
    scope, temperature = subject.scope, subject.settings.temperature
    searches = {id: _Search(environment) for id, environment in scope.environments.items()}
    streams = Streams(scope)

    def usable(first: int) -> Iterator[Request]:
        for id, search in searches.items():
            for index, level in enumerate(search.levels()[: rollouts - first], first):
                request = streams.build(Task(id, level), "probe", index)
                if reason := policy.refusal(request):
                    search.rule_out(level, reason)
                else:
                    yield request

    progress(0, rollouts * len(searches))
    with subject.policy(folder) as policy:
        if isinstance(policy, Endpoint):
            policy._seek_the_limit()
        for first in range(0, rollouts, ROUND):
            requests = list(usable(first))
            for place, rollout in stream(scope, policy, requests, temperature, policy.refusal):
                task = task_of(requests[place])
                searches[task.environment].add(task.level or 0, rollout)
            progress(min(first + ROUND, rollouts) * len(searches), rollouts * len(searches))
    found = {
        "format": PROBE_FORMAT,
        "model": subject.model,
        "simulated": subject.simulated,
        "temperature": temperature,
        "environments": {id: search.result() for id, search in searches.items()},
    }
    return subject.as_sent(found)


class SuccessCurve:
    def __init__(self, highest: int) -> None:
        self._highest, self._curves = highest, _curves(highest)
        self._log_weights = [0.0] * len(self._curves)

    def add(self, level: int, right: bool) -> None:
        likelihoods = _log_likelihoods(self._highest, level, right)
        self._log_weights = list(map(add, self._log_weights, likelihoods))

    def quantiles(self, *shares: float) -> list[float]:
        """Return quantiles of the frontier, the level at which half of the rollouts are right."""
        peak = max(self._log_weights)
        mass = list(accumulate(exp(weight - peak) for weight in self._log_weights))
        return [self._curves[bisect_left(mass, share * mass[-1])][0] for share in shares]

    def interval(self) -> tuple[float, float]:
        """Return the frontier's 95% interval, out to the edges of the grid's cells."""
        low, high = self.quantiles(0.025, 0.975)
        return low - _step(low) / 2, high + _step(high) / 2


@lru_cache(maxsize=8)
def _curves(highest: int) -> list[tuple[float, float, float]]:
    # Even steps in the logarithm: a level matters less, the higher it is.
    middles = [-_BELOW]
    while middles[-1] < highest + _BELOW:
        middles.append(middles[-1] + _step(middles[-1]))
    return [(m, w, c) for m in middles for w in _WIDTHS for c in _CEILINGS]


@lru_cache(maxsize=128)
def _log_likelihoods(highest: int, level: int, right: bool) -> list[float]:
    found = []
    for middle, width, ceiling in _curves(highest):
        # Shifted so that the curve passes a half at `middle`, whatever its ceiling.
        odds = (2 * ceiling - 1) * exp(min((level - middle) / width, 50))
        chance = max(_FLOOR, ceiling / (1 + odds))
        found.append(log(chance if right else 1 - chance))
    return found


def _step(level: float) -> float:
    return 0.2 + max(0.0, level) / 100
