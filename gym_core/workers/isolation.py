"""An environment's generator, verifier and simulators, run in worker processes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

from gym_core.contracts.environment import Environment
from gym_core.contracts.verdict import Verdict
from gym_core.errors import OverLimit, Overrun, RunError, Stopped, Unsolved
from gym_core.workers.hosts import Hosted, limited
from gym_core.workers.pool import WAITING_AT_ONCE, Remote, each

T = TypeVar("T")
R = TypeVar("R")

_STAND_IN = "0"  # where there is no reference, any short answer shows that the verifier can finish


@dataclass(frozen=True)
class InWorkers:
    """Calls on an environment that has a copy in each worker."""

    remote: Remote

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return each(function, items, self.remote.limits.pool_size)

    def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.remote.call(seconds, function, *arguments)

    def make(self, occasion: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Make a call that no model text reaches, so that any failure is the environment's."""
        try:
            return self.remote.call(self.remote.limits.generate_seconds, function, *arguments)
        except Stopped as error:
            raise RunError(f"{self.remote.name} {error} {occasion}") from None

    def solve(self, problem: Any) -> str | None:
        try:
            answer: str | None = self.call(self.remote.limits.generate_seconds, solve, problem)
        except Overrun as error:
            raise Unsolved(f"the solver {error}") from None
        except Stopped as error:
            raise RunError(f"the solver of {self.remote.name} {error}") from None
        return answer

    def verify(
        self, judge: Callable[..., Verdict], problem: Any, answer: str, more: float
    ) -> Verdict:
        """Grade an answer. It is blamed for an overrun that recurs, if the reference has none."""
        seconds = self.remote.limits.verify_seconds + more
        attempt: Callable[[], Verdict] = partial(self.remote.call, seconds, judge, problem, answer)
        try:
            with suppress(Overrun):  # the machine, or a service that it asks, may have stalled
                return attempt()
            return attempt()
        except Overrun as overrun:
            try:
                reference = self.solve(problem) or _STAND_IN
                verdict = self.remote.call(seconds, judge, problem, reference, fresh=True)
                if verdict.status == "error":
                    raise RunError(f"it raised {verdict.message}")
            except (RunError, Unsolved) as error:
                message = f"the verifier {overrun}, and the reference did not clear it: {error}"
                return Verdict("error", message=message)
            raise OverLimit(f"verifying this answer {overrun}, unlike the reference") from None
        except RunError as error:
            subject = "the verifier " if isinstance(error, Stopped) else ""
            return Verdict("error", message=f"{subject}{error}")

    def simulator(self, new: Callable[[Any], Any], *, pure: bool, alone: bool = False) -> Any:
        """Return a handle on the simulator that `new` makes of the environment in a worker."""
        return _Carried(self.remote, new, alone) if pure else Hosted(self.remote, new, alone=alone)


@dataclass
class _Carried:
    """The handle on pure dynamics. Their state goes to a worker and back with each call."""

    remote: Remote
    new: Callable[[Any], Any]
    alone: bool
    state: Any = None

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with limited(self.remote, function.__name__, self.remote.limits.verify_seconds) as seconds:
            result, self.state = self.remote.call(
                seconds, _on_state, self.new, self.state, function, *arguments, fresh=self.alone
            )
        return result

    def copy(self) -> Self:
        return replace(self, alone=False)

    def close(self) -> None: ...


def _on_state(
    environment: Any, new: Callable[..., Any], state: Any, function: Callable[..., Any], *given: Any
) -> tuple[Any, Any]:
    (simulator := new(environment)).state = state
    return function(simulator, *given), simulator.state


def solve(environment: Any, problem: Any) -> Any:
    return environment.solve(problem)


def spread(
    function: Callable[[T], R],
    items: Sequence[T],
    environment_of: Callable[[T], Environment[Any, Any] | None],
    *,
    waiting: bool = False,
) -> list[R]:
    """Map, on threads for isolated environments. A bounded one's code stays in this thread.

    With `waiting`, some wait on a service, so there are many more threads than workers.
    """
    if waiting:
        return list(each(function, items, WAITING_AT_ONCE))
    isolations = [each.isolation if each else None for each in map(environment_of, items)]
    away = [item for item, isolation in zip(items, isolations, strict=True) if isolation]
    if len(away) < 2:
        return [function(item) for item in items]
    results = next(filter(None, isolations)).each(function, away)
    return [
        next(results) if isolation else function(item)
        for item, isolation in zip(items, isolations, strict=True)
    ]
