"""An environment's generator, verifier and dynamics, run in worker processes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any, TypeVar

from gym_core.contracts.dynamics import Dynamics
from gym_core.contracts.verdict import Verdict, verdict_of_error
from gym_core.errors import OverLimit, Overrun, RunError, Stopped, Unsolved
from gym_core.workers.hosts import HostedDriver
from gym_core.workers.pool import Remote, each

T = TypeVar("T")
R = TypeVar("R")

_FIRST_ACTIONS = 64
_STAND_IN = "0"  # where there is no reference, any short answer shows that the verifier can finish


@dataclass(frozen=True)
class InWorkers:
    """The `Isolation` of an environment that has a copy in each worker."""

    remote: Remote

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return each(function, items, self.remote.limits.pool_size)

    def call(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.remote.call(seconds, function, *arguments)

    def make(self, occasion: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """A call that no model text reaches, so that a failure is the environment's."""
        try:
            return self.remote.call(self.remote.limits.generate_seconds, function, *arguments)
        except Stopped as error:
            raise RunError(f"{self.remote.name} {error} {occasion}") from None

    def solve(self, problem: Any) -> str | None:
        try:
            answer: str | None = self.remote.call(
                self.remote.limits.generate_seconds, solve, problem
            )
        except Overrun as error:
            raise Unsolved(f"the solver {error}") from None
        except Stopped as error:
            raise RunError(f"the solver of {self.remote.name} {error}") from None
        return answer

    def verify(self, problem: Any, answer: str, more: float) -> Verdict:
        def control() -> None:
            reference = self.solve(problem) or _STAND_IN
            verdict = self.remote.call(seconds, judge, problem, reference, fresh=True)
            if verdict.status == "error":
                raise RunError(f"it raised {verdict.message}")

        seconds = self.remote.limits.verify_seconds + more
        try:
            verdict: Verdict = self.judged(control, seconds, judge, problem, answer)
        except RunError as error:
            return Verdict("error", message=str(error))
        return verdict

    def judged(
        self,
        control: Callable[[], object],
        seconds: float,
        function: Callable[..., Any],
        *arguments: Any,
    ) -> Any:
        """A call on model text. An overrun is the text's fault if `control` has none."""
        try:
            return self.remote.call(seconds, function, *arguments)
        except Overrun as overrun:
            try:
                control()
            except (RunError, Unsolved) as error:
                raise RunError(
                    f"the verifier {overrun}, and the reference did not clear it: {error}"
                ) from None
            raise OverLimit(f"verifying this answer {overrun}, unlike the reference") from None
        except Stopped as error:
            raise RunError(f"the verifier {error}") from None

    def dynamics(self, like: Dynamics[Any, Any]) -> Dynamics[Any, Any]:
        return _IsolatedDynamics(self, like.partly_observed, like.verbatim)

    def driver(self) -> Any:
        return HostedDriver(self.remote)


def judge(environment: Any, problem: Any, answer: str) -> Verdict:
    """In a worker, where running out of memory or stack is left for the parent to weigh."""
    try:
        verdict: Verdict = environment._judge(problem, answer)
        return verdict
    except (MemoryError, RecursionError):
        raise
    except Exception as error:
        return verdict_of_error(error)


@dataclass
class _IsolatedDynamics(Dynamics[Any, Any]):
    isolation: InWorkers
    partly_observed: bool
    verbatim: bool
    _waits = True

    def start(self, problem: Any) -> Any:
        return self._ask("start", problem)

    def goal(self, problem: Any) -> Any:
        return self._ask("goal", problem)

    def observe(self, state: Any) -> Any:
        return self._ask("observe", state)

    def actions(self, state: Any) -> Iterator[str]:
        start, stop = 0, _FIRST_ACTIONS
        while True:
            some = self.isolation.make("in actions", _actions, state, start, stop)
            yield from some
            if len(some) < stop - start:
                return
            start, stop = stop, 8 * stop

    def step(self, state: Any, action: str) -> Any:
        def control() -> None:
            remote, admissible = self.isolation.remote, next(self.actions(state), "")
            remote.call(seconds, _play, "step", state, admissible, fresh=True)

        seconds = self.isolation.remote.limits.verify_seconds
        return self.isolation.judged(control, seconds, _play, "step", state, action)

    def solved(self, state: Any) -> bool:
        return bool(self._ask("solved", state))

    def turns(self, problem: Any) -> int:
        return int(self._ask("turns", problem))

    def outcome(self, state: Any) -> Any:
        return self._ask("outcome", state)

    def expert(self, state: Any) -> str:
        return str(self._ask("expert", state))

    def random_action(self, state: Any, rng: Random) -> str:
        action, after = self.isolation.make("in random_action", _random_action, state, rng)
        rng.setstate(after)
        return str(action)

    def unseen(self, state: Any) -> Iterable[tuple[str, ...]]:
        return list(self.isolation.make("in unseen", _unseen, state))

    def _ask(self, method: str, argument: Any) -> Any:
        return self.isolation.make(f"in {method}", _play, method, argument)


def solve(environment: Any, problem: Any) -> Any:
    return environment.solve(problem)


def _play(environment: Any, method: str, *arguments: Any) -> Any:
    return getattr(environment.dynamics, method)(*arguments)


def _actions(environment: Any, state: Any, start: int, stop: int) -> list[str]:
    return list(islice(environment.dynamics.actions(state), start, stop))


def _random_action(environment: Any, state: Any, rng: Random) -> tuple[str, Any]:
    return environment.dynamics.random_action(state, rng), rng.getstate()


def _unseen(environment: Any, state: Any) -> list[tuple[str, ...]]:
    return list(environment.dynamics.unseen(state))
