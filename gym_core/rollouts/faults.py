"""Failures of verifiers, generators and requests: warnings, and when they stop training."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from gym_core.contracts.rollout import FAILED_REQUEST, Group
from gym_core.rollouts.prompts import Unmade
from gym_core.rollouts.state import SessionState
from gym_core.workers.limits import Limits

log = logging.getLogger(__name__)

RECENT = 200
"""How many groups the share is taken over, rounded up to whole steps."""
FEWEST = 50
"""Fewer groups count as this many, so that bad luck in the first steps stops nothing."""
_BROKEN_AFTER = 5
_NAMED = 5


class Faults:
    def __init__(
        self,
        limits: Limits,
        state: SessionState,
        keep: Callable[[Group | Unmade], None] = lambda fault: None,
        to_reproduce: str | None = None,
    ) -> None:
        """`keep` is given each plugin's failure, which the command `to_reproduce` repeats."""
        self._limit, self._state, self._keep = limits.error_share, state, keep
        self._hint = f" To reproduce: {to_reproduce}" if to_reproduce else ""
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
                self._count(id, f"the verifier of {id} failed: {own[0].message}", self._hint)
            else:
                self._count(id, f"a request to the model failed: {errors[0].message}", "")
        return failed

    def passed_over(self, failures: Sequence[Unmade]) -> int:
        """Problems to evaluate or imitate that could not be made. A resume does not try again."""
        for failure in failures:
            self._state.unmade.append(failure.task.seed or 0)
            self.generator_failed(failure)
        return len(failures)

    def generator_failed(self, failure: Unmade) -> None:
        self._keep(failure)
        self._count(failure.task.environment, str(failure), self._hint)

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
        worst = ", ".join(f"{id} {n}" for id, n in self._since_start.most_common(_NAMED))
        last = f" Errors by environment: {worst}. Last, {self._last}." if worst else ""
        return (
            f"{share} had an error, and limits.error_share is {self._limit:g}.{last} Mend it, or "
            f"raise that share, and the run can go on.{self._last_hint}"
        )


def _tenfold(count: int, first: int) -> bool:
    """It is `first`, ten times that, a hundred times, and so on."""
    return str(count).rstrip("0") == str(first)
