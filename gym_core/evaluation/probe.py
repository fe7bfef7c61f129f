"""`probe`: find each environment's frontier, spending rollouts where it is likeliest to lie."""

from collections.abc import Callable, Iterator
from math import floor
from pathlib import Path
from typing import Any

from gym_core.contracts import start_levels
from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Request
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import Verdict
from gym_core.evaluation.playing import play
from gym_core.evaluation.subject import Subject
from gym_core.evaluation.success_curve import SuccessCurve
from gym_core.intervals import share_interval
from gym_core.run.lines import grade
from gym_core.run.requests import Requests, task_of

ROUND = 4
"""An environment's rollouts between two choices of level."""


class _Search:
    def __init__(self, environment: Environment[Any, Any]) -> None:
        self.counts: dict[int, list[int]] = {}
        self.failed: list[str] = []
        self._curve = SuccessCurve(environment.highest_level)
        self._top = environment.highest_level
        self._reach = 0

    def levels(self) -> list[int]:
        """Around the frontier, and never past twice a solved level, where prompts may be vast."""
        wanted = self._curve.quantiles(*((2 * n + 1) / (2 * ROUND) for n in range(ROUND)))
        top = min(self._top, self._reach)
        return [max(0, min(round(level), top)) for level in wanted] if top >= 0 else []

    def add(self, level: int, verdict: Verdict) -> None:
        if verdict.status == "error":
            self.failed.append(verdict.message)
            return
        right = verdict.status == "correct"
        counts = self.counts.setdefault(level, [0, 0])
        counts[:] = counts[0] + right, counts[1] + 1
        self._curve.add(level, right, 1)
        self._reach = max(self._reach, 2 * level + 2 if right else 0)

    def rule_out(self, level: int) -> None:
        """The model cannot be asked at this level, and so not above it."""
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
    builder = Requests(scope)

    def usable(first: int) -> Iterator[Request]:
        for id, search in searches.items():
            for index, level in enumerate(search.levels()[: rollouts - first], first):
                request = builder.build(Task(id, level), "probe", index)
                if reason := policy.refusal(request):
                    search.rule_out(level)
                    search.failed += [reason] * (level == 0)
                else:
                    yield request

    progress(0, rollouts * len(searches))
    with subject.policy(folder) as policy:
        for first in range(0, rollouts, ROUND):
            requests = list(usable(first))
            for place, turns in play(policy, requests, temperature):
                request, task = requests[place], task_of(requests[place])
                if error := turns[-1].error:
                    searches[task.environment].failed.append(error)
                else:
                    verdict = grade(scope, request, [turn.text for turn in turns])
                    searches[task.environment].add(task.level or 0, verdict)
            progress(min(first + ROUND, rollouts) * len(searches), rollouts * len(searches))
    found = {
        "format": start_levels.FORMAT,
        "model": scope.config.model,
        "simulated": subject.simulated,
        "temperature": temperature,
        "environments": {id: search.result() for id, search in searches.items()},
    }
    return subject.as_sent(found)
