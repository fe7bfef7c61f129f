"""An episode of a simulator. Its states are values, and the latest one holds the simulator.

Acting on a state hands that on to the next. Acting on it again needs a copy, or a checked replay.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Any, Self

from gym_core.contracts.dynamics import Dynamics
from gym_core.contracts.episode import MAX_VERBATIM_CHARS, Episode, Message
from gym_core.contracts.simulator import Driver, Opening, Seen
from gym_core.contracts.verdict import Verdict
from gym_core.errors import OutOfBudget, OverLimit, RunError
from gym_core.parse import answers, calls
from gym_core.parse.reasoning import outside_reasoning


class Held(list[Driver]):
    """The simulators that stand at a state. None of them goes to another process."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Held, ()

    def take(self) -> Driver | None:
        with suppress(IndexError):  # the rollouts of a group ask from their own threads
            return self.pop()
        return None


@dataclass(frozen=True)
class Moment:
    """Two are equal if the agent has seen the same."""

    problem: Any
    seen: tuple[Seen, ...]
    actions: tuple[str, ...] = field(default=(), compare=False)
    held: Held = field(default_factory=Held, compare=False, repr=False)


class Live(Dynamics[Any, Moment]):
    """It has the methods of dynamics, so that whatever plays a game can play a simulator."""

    partly_observed = True
    opening: Opening

    def __init__(self, new: Callable[[], Driver] | None = None, *, waits: bool = False) -> None:
        """With no `new`, it only marks an environment's class as played in steps."""
        self._new, self._waits = new, waits

    def start(self, problem: Any) -> Moment:
        """The simulator is closed again, since many a drawn problem waits long for its turn."""
        driver, self.opening = self._opened(problem)
        driver.close()
        self.verbatim = self.opening.verbatim
        return Moment(problem, (self.opening.seen,))

    def goal(self, problem: Any) -> str:
        return self.opening.goal

    def turns(self, problem: Any) -> int:
        return self.opening.turns

    def observe(self, state: Moment) -> str:
        return next(each.text for each in reversed(state.seen) if each.results or not each.refusal)

    def solved(self, state: Moment) -> bool:
        return bool((verdict := state.seen[-1].verdict) and verdict.valid)

    def step(self, state: Moment, action: str) -> Moment:
        following = Held()
        with self._at(state, following) as driver:
            seen = driver.step(action)
        after = Moment(state.problem, (*state.seen, seen), (*state.actions, action), following)
        if seen.verdict:
            self.close(after)
        return after

    def outcome(self, state: Moment) -> Verdict:
        return state.seen[-1].verdict or self._ask(state, "verdict")

    def actions(self, state: Moment) -> list[str]:
        return [] if state.seen[-1].verdict else self._ask(state, "actions")

    def expert(self, state: Moment) -> str:
        return str(self._ask(state, "expert"))

    def random_action(self, state: Moment, rng: Random) -> str:
        if not (actions := self.actions(state)):
            raise OutOfBudget("the simulator lists no admissible action")
        return rng.choice(actions)

    def unseen(self, state: Moment) -> list[tuple[str, ...]]:
        return list(self._ask(state, "unseen"))

    def branch(self, state: Moment) -> Moment:
        return replace(state, held=Held([self._ask(state, "copy")] if self.opening.copies else []))

    def close(self, state: Moment) -> None:
        while driver := state.held.take():
            driver.close()

    def _stuck(self, state: Moment) -> bool:
        return state.seen[-1].verdict is not None

    def _has_expert(self) -> bool:
        return self.opening.has_expert

    def _ask(self, state: Moment, method: str) -> Any:
        with self._at(state, state.held) as driver:
            return getattr(driver, method)()

    @contextmanager
    def _at(self, state: Moment, afterwards: Held) -> Iterator[Driver]:
        """One that has failed is in no known state."""
        driver = state.held.take() or self._replayed(state)
        with _closed_on_failure(driver):
            yield driver
        afterwards.append(driver)

    def _opened(self, problem: Any) -> tuple[Driver, Opening]:
        assert self._new
        with _closed_on_failure(driver := self._new()):
            return driver, driver.reset(problem)

    def _replayed(self, state: Moment) -> Driver:
        driver, opening = self._opened(state.problem)
        with _closed_on_failure(driver):
            steps = zip(map(driver.step, state.actions), state.seen[1:], strict=True)
            if opening != self.opening or any(now != then for now, then in steps):
                raise RunError("the simulator is not deterministic: a replay went another way")
        return driver


@contextmanager
def _closed_on_failure(driver: Driver) -> Iterator[None]:
    try:
        yield
    except Exception:
        with suppress(Exception):
            driver.close()
        raise


class LiveEpisode(Episode):
    dynamics: Live
    state: Moment

    def act(self, action: str) -> Self:
        if len(action) > MAX_VERBATIM_CHARS:
            raise OverLimit(f"an action has at most {MAX_VERBATIM_CHARS:,} characters")
        state = self.dynamics.step(self.state, action)
        return self._moved(action, state, state.seen[-1].refusal)

    def branch(self) -> Self:
        return replace(self, state=self.dynamics.branch(self.state))

    def close(self) -> None:
        self.dynamics.close(self.state)

    def action_in(self, response: str) -> str:
        """With tools, all that follows the reasoning."""
        if not self.tools:
            return super().action_in(response)
        answers.check_length(response)
        return outside_reasoning(response).strip()

    def response_for(self, action: str) -> str:
        return action if self.tools else super().response_for(action)

    def _is_cheap_to_branch(self) -> bool:
        return self.dynamics.opening.copies

    def _lines(self) -> list[str]:
        seen = self.state.seen[-1]
        if seen.results:
            return [seen.text]
        lines = super()._lines()
        return lines[:1] if seen.refusal and self.history != 0 else [*filter(None, lines)]

    def _first_actions(self) -> list[str]:
        return list(self.state.seen[-1].listed)

    def _exchange(self, response: str) -> tuple[Message, ...]:
        if not (results := self.state.seen[-1].results):
            return super()._exchange(response)
        action = self.state.actions[-1]
        made = [
            {
                "id": f"call{self.turns:03}{place:02}",
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for place, call in enumerate(calls.calls_in(action))
        ]
        said = response[: response.rfind(action)] + calls.before_calls(action)
        return (
            {"role": "assistant", "content": said.strip(), "tool_calls": made},
            *(
                {"role": "tool", "tool_call_id": call["id"], "content": result}
                for call, result in zip(made, results, strict=True)
            ),
        )

    def _outcome(self) -> Verdict:
        return self._final

    @cached_property
    def _final(self) -> Verdict:
        verdict = self.dynamics.outcome(self.state)
        self.close()
        if verdict.status == "wrong" and not self.stuck:
            return replace(self._out_of_turns(), score=verdict.score, metrics=verdict.metrics)
        return verdict
