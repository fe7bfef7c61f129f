"""The gate: every test that a candidate must pass, from the cheapest, all in the sandbox."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from threading import Semaphore

from gym_core.checking import Checker, Finding, Result, Subject, remembered
from gym_core.checking.trial import Fault
from gym_core.contracts.environment import AnyEnvironment
from gym_core.contracts.policy import Policy
from gym_core.errors import InputError, RunError, Unsolved
from gym_core.plugins import loader
from gym_core.plugins.registry import PluginSpec
from gym_core.workers.confinement import Confinement
from gym_core.workers.hosts import close_hosts_of
from gym_core.workers.limits import Limits
from gym_core.workers.pool import close_pools_of
from gym_core.writing import ladder, shortcuts, solver
from gym_core.writing.library import Library, Likeness
from gym_core.writing.problems import problems_of
from gym_core.writing.requests import Ask, Refusal, TooLong, Unanswered

_SHOWN_CHARS = 600
_places = cache(Semaphore)  # for all gates together
_RULED: tuple[Fault, ...] = ("shortcut",)


class Gate:
    """Any number of threads may use it. As many work at once as there are cores for."""

    def __init__(self, library: Library, limits: Limits) -> None:
        self._library, self._limits = library, limits
        self._working = _places(limits.pool_size)
        Confinement().require()

    def refusals(
        self, spec: PluginSpec, code: str, ask: Ask, rules: list[str], policy: Policy | None = None
    ) -> list[Refusal]:
        """Return why a candidate is refused, or else add it to the library.

        `rules` has the code of the cheap rules from its earlier attempts, and gains this one's.
        """
        assert spec.sandbox
        try:
            with _alone() as owner:
                subject = Subject(spec, owner=owner)
                with self._working:
                    result = self._check(subject)
                if result.status != "passed":
                    unchecked = Refusal("reference", "`solve` gives no answer")
                    return [*map(_refusal, result.findings)] or [unchecked]
                recipe = loader.Recipe(spec, {}, {}, spec.name, limits=self._limits, owner=owner)
                found = self._beyond_check(subject, recipe(), code, ask, rules, policy)
        except InputError as error:
            return [Refusal("load", str(error))]
        except shortcuts.NoRules as error:
            return [Refusal("no_rules", str(error))]
        except (RunError, Unsolved) as error:
            return [Refusal("raises", str(error))]
        except (OSError, TooLong, Unanswered):
            raise
        except Exception as error:  # the sandbox may send any value in place of any other
            return [Refusal("raises", f"it returned a value of the wrong kind: {error!r:.300}")]
        if not found:
            remembered.remember(subject, result)
        return list(found)

    def _beyond_check(
        self,
        subject: Subject,
        environment: AnyEnvironment,
        code: str,
        ask: Ask,
        rules: list[str],
        policy: Policy | None,
    ) -> Sequence[Refusal]:
        limits, problems = self._limits, problems_of(environment)
        with self._working:
            likeness = Likeness.of(subject.spec.name, environment, code)
            found = self._library.copy_of(likeness)
            if found := found or (None if policy else ladder.by_size(problems)):
                return [found]
        if not environment.in_steps:  # a game's guesses are those of `check`
            rules.append(shortcuts.propose(problems, ask, limits, self._working))
            with self._working, shortcuts.running(rules, limits) as more_rules:
                ruled = self._check(replace(subject, faults=_RULED, more_rules=more_rules))
            if ruled.findings:
                return [*map(_refusal, ruled.findings)]
        found = solver.refusal(problems, ask, limits, self._working)
        found = found or (ladder.by_policy(environment, policy) if policy else None)
        found = found or self._library.admit(likeness, ask)
        return [found] if found else []

    def _check(self, subject: Subject) -> Result:
        with closing(Checker(self._limits)) as checker:
            return checker.check(subject)


@contextmanager
def _alone() -> Iterator[str]:
    """Give the name of an owner whose workers no other candidate can spoil, and end them after."""
    owner = os.urandom(8).hex()
    try:
        yield owner
    finally:
        close_pools_of(Confinement(owner=owner))
        close_hosts_of(Confinement(owner=owner))


def _refusal(finding: Finding) -> Refusal:
    example = f"; the problem: {json.dumps(finding.example['problem'])}" if finding.example else ""
    message = f"at level {finding.level}, {finding.message}{example[:_SHOWN_CHARS]}"
    return Refusal(finding.fault, message)
