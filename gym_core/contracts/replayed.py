"""Dynamics for an outside `reset`/`step` environment, whose own state cannot be copied."""

import weakref
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from gym_core.contracts.dynamics import Dynamics
from gym_core.contracts.episode import Episode
from gym_core.contracts.live import Held
from gym_core.contracts.simulator import Simulator
from gym_core.contracts.verdict import Verdict
from gym_core.errors import DeadEnd, Illegal, OutOfBudget, RunError

ProblemT = TypeVar("ProblemT")
_SEARCHED_LIVE = 64  # outside environments that a search keeps open


class _Open:
    """An outside environment, which is closed when no state holds it any more."""

    def __init__(self, env: Any) -> None:
        self.env, self.close = env, weakref.finalize(self, getattr(env, "close", type(None)))


@dataclass(frozen=True)
class Played:
    """A problem and the actions taken in it, with what they led to."""

    problem: Any
    actions: tuple[str, ...]
    seen: tuple[str, ...] = field(compare=False)
    choices: Mapping[str, Any] = field(compare=False)
    won: bool = field(compare=False)
    reward: float = field(default=0.0, compare=False)
    """The sum of the outside environment's own."""
    ended: bool = field(default=False, compare=False)
    held: Any = field(default_factory=Held, compare=False, repr=False)
    """The outside environment, until an action takes it on to the next state."""


class Replayed(Dynamics[ProblemT, Played]):
    """A state is reached again by resetting with the problem's seed and repeating the actions.

    `step` may return Gymnasium's five values, or the older four. With `verbatim`, text that is not
    among the `choices` is sent as it is.
    """

    partly_observed = True
    memory = 0
    """How many earlier actions and observations a prompt shows."""
    search_budget = 5000
    """How many steps the default expert, a breadth-first search, may try."""

    def __init__(self) -> None:
        self._plans: dict[Played, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plans": {}}

    @abstractmethod
    def reset(self, problem: ProblemT) -> tuple[Any, Any, Any]:
        """A new outside environment, reset by the problem's seed, its observation and its info."""

    @abstractmethod
    def describe(self, env: Any, observation: Any, info: Any) -> str: ...

    @abstractmethod
    def choices(self, env: Any, observation: Any, info: Any) -> Mapping[str, Any]:
        """Each admissible action's text, with what `env.step` takes for it."""

    @abstractmethod
    def won(self, env: Any, observation: Any, info: Any) -> bool:
        """Asked when the outside environment has terminated."""

    def credit(self, state: Played) -> float:
        """The score of an episode that was not won, from 0 to below 1, as from `state.reward`."""
        return 0.0

    def start(self, problem: ProblemT) -> Played:
        env, observation, info = self.reset(problem)
        held: Any = Held()
        held.append(_Open(env))
        text, choices = self.describe(env, observation, info), self.choices(env, observation, info)
        return Played(problem, (), (text,), choices, False, held=held)

    def observe(self, state: Played) -> str:
        past = list(zip(state.seen, state.actions, strict=False))
        earlier = [
            f"{text}\n> {action}" for text, action in past[max(0, len(past) - self.memory) :]
        ]
        return "\n".join([*earlier, state.seen[-1]])

    def actions(self, state: Played) -> Iterable[str]:
        return state.choices

    def step(self, state: Played, action: str) -> Played:
        name = next((name for name in state.choices if name.lower() == action.lower()), None)
        if name is None and not self.verbatim:
            raise Illegal("it is not one of the admissible actions")
        return self._advance(state.held.take() or self._replay(state), state, name or action)

    def solved(self, state: Played) -> bool:
        return state.won

    def expert(self, state: Played) -> str:
        """It takes two states that read alike for one. Override it where it would see too much."""
        if (action := self._plans.get(state)) is None:
            actions = self._search(replace(state, held=Held())).actions
            steps = range(len(state.actions), len(actions))
            self._plans = {
                Played(state.problem, actions[:n], (), {}, False): actions[n] for n in steps
            }
            action = actions[len(state.actions)]
        return action

    def _stuck(self, state: Played) -> bool:
        return state.ended if self.verbatim else super()._stuck(state)

    def _amended(self, state: Played, verdict: Verdict) -> Verdict:
        score = verdict.score if state.won else self.credit(state)
        metrics = {**verdict.metrics, "outside_reward": state.reward}
        return replace(verdict, score=score, metrics=metrics)

    def _search(self, start: Played) -> Played:
        waiting, seen, tried = deque([start]), {start.seen[-1]}, 0
        while waiting:
            state = waiting.popleft()
            for action in state.choices:
                if (tried := tried + 1) > self.search_budget:
                    raise OutOfBudget(f"no plan was found in {self.search_budget} steps")
                after = self.step(state, action)
                if after.won:
                    return after
                if after.seen[-1] not in seen:
                    seen.add(after.seen[-1])
                    waiting.append(after)
                    if len(waiting) > _SEARCHED_LIVE:
                        after.held.clear()
        if self.partly_observed:
            raise OutOfBudget("no plan was found among the states that read differently")
        raise DeadEnd("no sequence of actions wins")

    def _advance(self, opened: _Open, state: Played, action: str) -> Played:
        env = opened.env
        try:
            observation, reward, terminated, *cut, info = env.step(
                state.choices.get(action, action)
            )
            ended = bool(terminated or any(cut))
            after = Played(
                state.problem,
                (*state.actions, action),
                (*state.seen, self.describe(env, observation, info)),
                {} if ended else self.choices(env, observation, info),
                bool(terminated) and self.won(env, observation, info),
                state.reward + float(reward or 0),
                ended,
            )
        except Exception:
            opened.close()
            raise
        if ended:
            opened.close()
        else:
            after.held.append(opened)
        return after

    def _replay(self, wanted: Played) -> _Open:
        state = self.start(wanted.problem)
        for action in wanted.actions:
            if state.held and (self.verbatim or action in state.choices):
                state = self._advance(state.held.take(), state, action)
        if state.seen != wanted.seen or not state.held:
            raise RunError(f"{type(self).__name__} is not deterministic: a replay went another way")
        opened: _Open = state.held.take()
        return opened


class Outside(Simulator[Any]):
    """It keeps an episode of `Replayed` dynamics in one worker, where its environment is."""

    def __init__(self, dynamics: Replayed[Any]) -> None:
        self._dynamics = dynamics

    def reset(self, problem: Any) -> str:
        dynamics = self._dynamics
        terms = dynamics.goal(problem), dynamics.start(problem), dynamics.turns(problem)
        self._episode = Episode(dynamics, *terms)
        return self._observed()

    def goal(self) -> str:
        return self._episode.goal

    def turns(self) -> int:
        return self._episode.limit

    def step(self, action: str) -> str:
        self._episode = self._episode.act(action)
        if self._episode.refusal:
            raise Illegal(self._episode.refusal)
        return self._observed()

    def verdict(self) -> Verdict:
        return self._episode.verdict()

    def actions(self) -> Iterable[str]:
        return self._dynamics.actions(self._episode.state)

    def expert(self) -> str:
        return self._dynamics.expert(self._episode.state)

    def unseen(self) -> Iterable[tuple[str, ...]]:
        return self._dynamics.unseen(self._episode.state)

    def close(self) -> None:
        state = hasattr(self, "_episode") and self._episode.state
        if isinstance(state, Played) and (opened := state.held.take()):
            opened.close()

    def _observed(self) -> str:
        self.done = self._episode.solved or self._episode.stuck
        return self._dynamics.observe(self._episode.state)

    def _is_verbatim(self) -> bool:
        return self._dynamics.verbatim

    def _has_expert(self) -> bool:
        return True
