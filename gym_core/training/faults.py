"""Failures of verifiers, generators and requests: warnings, and when they stop training."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from gym_core.config.plan import Plan, Scope
from gym_core.contracts.rollout import Group
from gym_core.episodes.play import FAILED_REQUEST, is_equipped
from gym_core.errors import RunError, commonest
from gym_core.problems.requests import Unmade
from gym_core.records.reader import ERRORS, GENERATOR_ERRORS
from gym_core.records.writer import RunFolder, group_lines, task_fields
from gym_core.training.state import SessionState

log = logging.getLogger(__name__)

RECENT = 200
"""How many groups the share is taken over, rounded up to whole steps."""
FEWEST = 50
"""Fewer groups count as this many, so that bad luck in the first steps stops nothing."""
_BROKEN_AFTER = 5


class TooManyErrors(RunError):
    """An evaluation lost more than `limits.error_share` to errors."""


class Faults:
    def __init__(self, scope: Scope, state: SessionState, folder: RunFolder | None) -> None:
        self._scope, self._state, self._folder = scope, state, folder
        self._limit, self._hint, self._warned = scope.config.limits.error_share, "", set[object]()
        if folder and isinstance(scope, Plan):
            self._hint = f" To reproduce: {folder.command} --reproduce"
        self._last, self._last_hint = "", self._hint
        self._since_start: Counter[str] = Counter()

    def in_groups(self, groups: Iterable[Group]) -> int:
        """Note the groups in which a verifier or a request failed, and count them."""
        failed = 0
        for group in groups:
            id = group.task.environment
            if not group.failed:
                self._state.errors_in_a_row.pop(id, None)
                continue
            failed += 1
            errors = [each.verdict for each in group.rollouts if each.verdict.status == "error"]
            if own := [verdict for verdict in errors if FAILED_REQUEST not in verdict.failures]:
                self._keep(group)
                self._count(id, f"{_culprit(group)} of {id} failed: {own[0].message}", self._hint)
            else:
                self._count(id, f"a request to the model failed: {errors[0].message}", "")
        return failed

    def warn_once(self, kind: object, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            log.warning("%s", message)

    def passed_over(self, failures: list[Unmade]) -> int:
        """Take the problems to evaluate or imitate that were not made. A resume skips them too."""
        count = len(failures)
        while failures:
            self._state.unmade.append(failures[0].task.seed or 0)
            self.generator_failed(failures.pop(0))
        return count

    def generator_failed(self, failure: Unmade) -> None:
        if self._folder:
            line = {"step": self._state.step, **task_fields(self._scope, failure.task)}
            line |= {"status": "error", "message": str(failure)}
            self._folder.append(GENERATOR_ERRORS, [line])
        self._count(failure.task.environment, str(failure), self._hint)

    def in_training(self, errors: int, groups: int) -> str | None:
        """Return the cause to stop, if these groups and the recent ones have too many errors."""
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

    def in_evaluation(self, groups: Sequence[Group], unmade: int) -> None:
        """Raise if the evaluation has lost too many of its responses."""
        self.in_groups(groups)
        statuses = [each.verdict.status for group in groups for each in group.rollouts]
        errors, total = statuses.count("error") + unmade, len(statuses) + unmade
        nothing_left = errors == total and self._limit < 1
        if errors and (nothing_left or errors > self._limit * max(total, FEWEST)):
            raise TooManyErrors(self._cause(f"{errors} of an evaluation's {total} responses"))

    def _keep(self, group: Group) -> None:
        if self._folder:
            environment = self._scope.all_environments[group.task.environment]
            settings = {"settings": environment.settings.model_dump(mode="json")}
            lines = group_lines(self._scope, self._state.step, [group])
            failed = (line | settings for line in lines if line["status"] == "error")
            self._folder.append(ERRORS, (e for e in failed if FAILED_REQUEST not in e["failures"]))

    def _count(self, id: str, message: str, hint: str) -> None:
        state, self._last, self._last_hint = self._state, message, hint
        self._since_start[id] += 1
        total = state.errors[id] = state.errors.get(id, 0) + 1
        in_a_row = state.errors_in_a_row[id] = state.errors_in_a_row.get(id, 0) + 1
        if _tenfold(in_a_row, _BROKEN_AFTER):
            news = f"{id} looks broken: its last {in_a_row} groups all had an error"
        elif _tenfold(total, 1) and (total == 1 or in_a_row < _BROKEN_AFTER):
            news = f"{id} has had an error in {total} of its groups"
        else:
            return
        log.warning("%s. Such groups are left out. Last, %s.%s", news, message, hint)

    def _cause(self, share: str) -> str:
        worst = commonest(self._since_start, 5)
        last = f" Errors by environment: {worst}. Last, {self._last}." if worst else ""
        return (
            f"{share} had an error, and limits.error_share is {self._limit:g}.{last} Mend it, or "
            f"raise that share, and the run can go on.{self._last_hint}"
        )


def _culprit(group: Group) -> str:
    unanswered = any(
        each.verdict.status == "error" and each.answer is None for each in group.rollouts
    )
    return "a rollout" if unanswered and is_equipped(group.request) else "the verifier"


def _tenfold(count: int, first: int) -> bool:
    """Whether the count is `first`, ten times that, a hundred times, and so on."""
    return str(count).rstrip("0") == str(first)
