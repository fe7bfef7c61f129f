"""What is held out. Runs, branches, sessions, `eval` and `export` all ask this one object."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any

from gym_core.config.plan import Scope
from gym_core.contracts.dataset import Dataset
from gym_core.contracts.environment import Environments
from gym_core.contracts.rollout import Request, task_of
from gym_core.errors import InputError, RunError, first_few, under
from gym_core.problems.choosing import Choice, choose
from gym_core.problems.requests import Streams, as_stored, request_for
from gym_core.problems.trained import Trained, aliases_of, key_of
from gym_core.workers.activities import activity
from gym_core.workers.isolation import spread

log = logging.getLogger(__name__)


class HeldOut:
    """The problems that are scored, and the record of those that were trained on.

    The first are chosen by the seed and the `eval` block, from those that are not among the second.
    """

    def __init__(
        self, scope: Scope, trained: Trained | None = None, unmade: Iterable[int] = ()
    ) -> None:
        self.scope, self.streams = scope, Streams(scope, unmade)
        self.trained = trained or Trained.of_model(scope.config.model)

    @cached_property
    def problems(self) -> list[Request]:
        """The requests of the `eval` block, without its `benchmarks`."""
        environments = self.scope.eval_environments
        if self.scope.config.eval.benchmark:
            return self.untrained(every_problem(self.scope, environments))
        ids = list(environments)
        many = len(ids) >= self.scope.config.limits.pool_size
        drawn, wanted = count(1), len(ids) * self.scope.config.eval.problems
        with activity("making the held-out problems") as report:

            def on_draw() -> None:
                report(min(next(drawn), wanted), wanted)  # a repeat takes a further draw

            choices = spread(
                partial(self._choose, threads=not many, on_draw=on_draw),
                ids,
                lambda id: environments[id] if many else None,
            )
        for id, choice in zip(ids, choices, strict=True):
            if choice.small:
                log.warning(
                    "%s has too few distinct problems at level %s: evaluating on %d, not %d",
                    *(id, ", ".join(map(str, choice.small))),
                    *(len(choice.requests), self.scope.config.eval.problems),
                )
        requests = [request for choice in choices for request in choice.requests.values()]
        failures = [failure for choice in choices for failure in choice.failures]
        if not requests and failures:
            raise failures[0]
        if new := [failure for failure in failures if self.streams.pass_over(failure)]:
            log.warning("%d held-out problems could not be made. First, %s", len(new), new[0])
        return self.untrained(requests)

    @cached_property
    def benchmarks(self) -> list[Request]:
        """The requests of every set in `eval.benchmarks`."""
        return self.untrained(every_problem(self.scope, self.scope.benchmarks))

    @cached_property
    def keys(self) -> set[int]:
        """The keys that must not be trained on."""
        try:
            benchmarks = self.benchmarks
        except InputError:  # a session that scores no benchmark can do without its file
            if any(isinstance(each, Dataset) for each in self.scope.environments.values()):
                raise
            benchmarks = []
        return {key for each in (*self.problems, *benchmarks) for key in self.aliases(each)}

    def key(self, request: Request) -> int:
        return key_of(self.scope.all_environments[task_of(request).environment], request)

    def aliases(self, request: Request) -> tuple[int, ...]:
        return aliases_of(self.scope.all_environments[task_of(request).environment], request)

    def was_trained(self, request: Request) -> bool:
        before = self.trained.before
        return bool(before) and not before.isdisjoint(self.aliases(request))

    def untrained(self, requests: Sequence[Request]) -> list[Request]:
        """Leave out the problems that were trained on, and say so."""
        kept = [request for request in requests if not self.was_trained(request)]
        if lost := len(requests) - len(kept):
            log.warning(
                "%d of %d problems to score were trained on, and are left out", lost, len(requests)
            )
        return kept

    def withdraw(self, requests: Sequence[Request]) -> None:
        """Record that these held-out problems were trained on after all, and score them no more."""
        self.trained.add(keys := [*map(self.key, requests)])
        self.trained.before.update(keys)
        self.problems, self.benchmarks = map(self.untrained, (self.problems, self.benchmarks))

    def keep(
        self, stored: Sequence[Mapping[str, Any]], unfit: Collection[int], ids: Collection[str]
    ) -> list[str]:
        """Go on with these environments' stored problems. Return those now drawn otherwise.

        `unfit` has the seeds of the requests that no evaluation asks.
        """
        try:
            drawn = [*self.problems, *self.benchmarks]
        except (InputError, RunError):
            if set(ids) != {*self.scope.eval_environments, *self.scope.benchmarks}:
                raise
            drawn = []
        now: defaultdict[str, list[Request]] = defaultdict(list)
        for request in drawn:
            now[task_of(request).environment].append(request)
        then: defaultdict[str, list[Mapping[str, Any]]] = defaultdict(list)
        for line in stored:
            then[line["id"]].append(line)
        changed = []
        for id in ids:
            dump = self.scope.all_environments[id].dump
            new = [dump(each.problem) for each in now[id] if each.seed not in unfit]
            old = [line["problem"] for line in then[id] if line.get("sampling") not in unfit]
            if json.dumps(new) != json.dumps(old):
                with under(id):
                    now[id] = [as_stored(self.scope, line, n) for n, line in enumerate(then[id])]
                changed.append(id)
        if changed:
            self.problems, self.benchmarks = (
                self.untrained([each for id in environments for each in now[id]])
                for environments in (self.scope.eval_environments, self.scope.benchmarks)
            )
            failures = self.streams.failures
            failures[:] = [each for each in failures if each.task.environment not in changed]
            log.warning(
                "%s would now give other held-out problems, so the run keeps those that it stored",
                first_few(changed),
            )
        return changed

    def _choose(self, id: str, *, threads: bool, on_draw: Callable[[], None]) -> Choice:
        """Choose by the config alone, so that a resume gets the same, unless that leaks."""
        without = partial(choose, self.streams, id, threads=threads, on_draw=on_draw)
        choice = without(set())
        if seen := sum(map(self.was_trained, choice.requests.values())):
            choice = without(self.trained.before)
            log.warning(
                "%d problems that %s would hold out were trained on, so it takes %d that were not",
                *(seen, id, len(choice.requests)),
            )
        return choice


def every_problem(scope: Scope, environments: Environments) -> list[Request]:
    """Return the requests of these environments' benchmarks."""
    return [
        request_for(scope, *each, "benchmark", index)
        for environment in environments.values()
        for index, each in enumerate(environment.benchmark())
    ]
