"""Failures of verifiers, generators and gradients: warnings, and when they stop the run."""

import logging
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gym_core.config.plan import Plan
from gym_core.contracts.policy import Request
from gym_core.contracts.rollout import Group
from gym_core.run.folder import CONFIG, ERRORS, GENERATOR_ERRORS, RunFolder
from gym_core.run.lines import group_lines, task_fields
from gym_core.run.making import Unmade
from gym_core.run.state import RunState

log = logging.getLogger(__name__)

RECENT = 200
"""How many groups the share is taken over, rounded up to whole steps."""
FEWEST = 50
"""Fewer groups count as this many, so that bad luck in the first steps stops nothing."""
_BROKEN_AFTER = 5
_NAMED = 5
_NON_FINITE_STEPS = 3


class Faults:
    def __init__(self, plan: Plan, folder: RunFolder, state: RunState) -> None:
        self._plan, self._folder, self._state = plan, folder, state
        self._limit = plan.config.limits.error_share
        self._last = ""
        self._since_start: Counter[str] = Counter()

    def log_groups(self, pairs: Iterable[tuple[Request, Group]]) -> int:
        """Log the responses on which a verifier failed, and count their groups."""
        failed = 0
        for request, group in pairs:
            id = group.task.environment
            if not group.failed:
                self._state.errors_in_a_row.pop(id, None)
                continue
            failed += 1
            settings = self._plan.all_environments[id].settings.model_dump(mode="json")
            lines = group_lines(self._plan, self._state.step, [(request, group)])
            errors = [{**line, "settings": settings} for line in lines if line["status"] == "error"]
            self._folder.append(ERRORS, errors)
            self._count(id, f"the verifier of {id} failed: {errors[0]['message']}")
        return failed

    def log_passed_over(self, failures: Sequence[Unmade]) -> int:
        """Problems to evaluate or imitate that could not be made. A resume does not try again."""
        for failure in failures:
            self._state.unmade.append(failure.task.seed or 0)
            self.generator_failed(failure)
        return len(failures)

    def generator_failed(self, failure: Unmade) -> None:
        fields = task_fields(self._plan, failure.task)
        line = {"step": self._state.step, **fields, "status": "error", "message": str(failure)}
        self._folder.append(GENERATOR_ERRORS, [line])
        self._count(failure.task.environment, str(failure))

    def in_training(self, errors: int, groups: int) -> str | None:
        """Why the run must stop, if it must, with these groups after the recent ones."""
        recent = self._state.recent
        errors += sum(each for each, _ in recent)
        groups += sum(each for _, each in recent)
        if errors <= self._limit * max(groups, FEWEST):
            return None
        recent.clear()  # or a mended verifier would be stopped for the old one's errors
        return self._cause(f"{errors} of the last {groups} groups")

    def end_step(self, errors: int, groups: int) -> str | None:
        if cause := self.in_training(errors, groups):
            return cause
        recent = self._state.recent
        recent.append([errors, groups])
        while sum(each for _, each in recent[1:]) >= RECENT:
            del recent[0]
        return None

    def in_evaluation(self, errors: int, problems: int) -> str | None:
        nothing_left = errors == problems and self._limit < 1
        if errors and (nothing_left or errors > self._limit * max(problems, FEWEST)):
            return self._cause(f"{errors} of an evaluation's {problems} problems")
        return None

    def in_update(self, metrics: Mapping[str, Any]) -> str | None:
        """A trainer skips an update whose gradient is not finite, and counts it in its metrics."""
        state = self._state
        if not metrics.get("non_finite_updates"):
            if "grad_norm" in metrics:
                state.non_finite_steps = 0
            return None
        log.warning("step %d: a gradient was not finite, so its update was skipped", state.step)
        state.non_finite_steps += 1
        if state.non_finite_steps < _NON_FINITE_STEPS:
            return None
        state.non_finite_steps = 0
        return (
            f"the gradient was not finite in {_NON_FINITE_STEPS} steps in a row. Those updates "
            "were skipped, and the run is saved, so the same command goes on. If it comes again, "
            "start a run with a lower trainer.learning_rate, or with trainer.precision fp32"
        )

    def _count(self, id: str, message: str) -> None:
        state, self._last = self._state, message
        self._since_start[id] += 1
        total = state.errors[id] = state.errors.get(id, 0) + 1
        in_a_row = state.errors_in_a_row[id] = state.errors_in_a_row.get(id, 0) + 1
        if _tenfold(in_a_row, _BROKEN_AFTER):
            news = f"{id} looks broken: its last {in_a_row} groups all had an error"
        elif _tenfold(total, 1) and (total == 1 or in_a_row < _BROKEN_AFTER):
            news = f"{id} has had an error in {total} of its groups"
        else:
            return
        log.warning("%s. Such groups are left out. Last, %s. %s", news, message, self._command())

    def _cause(self, share: str) -> str:
        worst = ", ".join(f"{id} {n}" for id, n in self._since_start.most_common(_NAMED))
        last = f" Errors by environment: {worst}. Last, {self._last}." if worst else ""
        return (
            f"{share} had an error, and limits.error_share is {self._limit:g}.{last} Mend it, or "
            f"raise that share, and the same command goes on. {self._command()}"
        )

    def _command(self) -> str:
        path = self._folder.path
        words = ["gym-core", "train", str(path / CONFIG), "--out", str(path), "--reproduce"]
        return f"To reproduce: {shlex.join(words)}"


def _tenfold(count: int, first: int) -> bool:
    """It is `first`, ten times that, a hundred times, and so on."""
    return str(count).rstrip("0") == str(first)
