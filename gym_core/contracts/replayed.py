"""Dynamics for an outside `reset`/`step` environment, whose own state cannot be copied."""

from abc import abstractmethod
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gym_core.contracts.dynamics import Dynamics
from gym_core.errors import DeadEnd, Illegal, OutOfBudget, RunError

ProblemT = TypeVar("ProblemT")
_LIVE = 64  # outside environments kept at their states, so that going on needs no replay


@dataclass(frozen=True)
class Played:
    """A problem and the actions taken in it, with what they led to."""

    problem: Any
    actions: tuple[str, ...]
    seen: tuple[str, ...] = field(compare=False)
    choices: Mapping[str, Any] = field(compare=False)
    won: bool = field(compare=False)


class Replayed(Dynamics[ProblemT, Played]):
    """A state is reached again by resetting with the problem's seed and repeating the actions.

    `step` may return Gymnasium's five values, or the older four.
    """

    partly_observed = True
    memory = 0
    """How many earlier actions and observations a prompt shows."""
    search_budget = 5000
    """How many steps the default expert, a breadth-first search, may try."""

    def __init__(self) -> None:
        self._live: OrderedDict[Played, Any] = OrderedDict()
        self._plans: dict[Played, str] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_live": OrderedDict(), "_plans": {}}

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

    def start(self, problem: ProblemT) -> Played:
        env, observation, info = self.reset(problem)
        text, choices = self.describe(env, observation, info), self.choices(env, observation, info)
        return self._keep(Played(problem, (), (text,), choices, False), env)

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
        if name is None:
            raise Illegal("it is not one of the admissible actions")
        env = self._live.pop(state) if state in self._live else self._replay(state)
        return self._keep(self._advance(env, state, name), env)

    def solved(self, state: Played) -> bool:
        return state.won

    def expert(self, state: Played) -> str:
        """It takes two states that read alike for one. Override it where it would see too much."""
        if state not in self._plans:
            goal = self._search(state)
            actions, self._plans = goal.actions, {}
            for done in range(len(state.actions), len(actions)):
                self._plans[Played(state.problem, actions[:done], (), {}, False)] = actions[done]
        return self._plans[state]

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
        if self.partly_observed:
            raise OutOfBudget("no plan was found among the states that read differently")
        raise DeadEnd("no sequence of actions wins")

    def _advance(self, env: Any, state: Played, action: str) -> Played:
        observation, _, terminated, *truncated, info = env.step(state.choices[action])
        return Played(
            state.problem,
            (*state.actions, action),
            (*state.seen, self.describe(env, observation, info)),
            {} if terminated or any(truncated) else self.choices(env, observation, info),
            bool(terminated) and self.won(env, observation, info),
        )

    def _replay(self, wanted: Played) -> Any:
        state = self.start(wanted.problem)
        env = self._live.pop(state)
        for action in wanted.actions:
            if action in state.choices:
                state = self._advance(env, state, action)
        if state.seen != wanted.seen:
            raise RunError(f"{type(self).__name__} is not deterministic: a replay went another way")
        return env

    def _keep(self, state: Played, env: Any) -> Played:
        self._live[state] = env
        if len(self._live) > _LIVE:
            self._live.popitem(last=False)
        return state
