"""`Dynamics` and `Replayed` as simulators, and the handles on simulators in this process."""

import weakref
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any, Self

from gym_core.contracts.dynamics import Dynamics, Played, Replayed
from gym_core.contracts.simulator import Simulator
from gym_core.contracts.verdict import Verdict
from gym_core.episodes import driving
from gym_core.episodes.episode import MAX_ACTION_CHARS, MAX_VERBATIM_CHARS, Episode
from gym_core.errors import DeadEnd, Illegal, OutOfBudget, OverLimit, Unreadable, required_text
from gym_core.parse import decoration

_DEAD_END = Verdict.wrong("dead_end", "no action is left, and the goal is not reached")
_UNFINISHED = Verdict.wrong("turns", "the goal is not reached")
_KEPT_OPEN = 64  # outside environments, in a search


class _Adapter(Simulator[Any]):
    state: Any

    def __init__(self, rules: Any, state: Any = None) -> None:
        self.rules, self.state = rules, state

    def reset(self, problem: Any) -> str:
        self._problem = problem
        self._start(problem)
        return self._observed()

    def goal(self) -> Any:
        return self.rules.goal(self._problem)

    def turns(self) -> int:
        return int(self.rules.turns(self._problem))

    def step(self, action: str) -> str:
        """Take the action as it is written or, if that is refused, without its decoration."""
        verbatim = self.rules.verbatim
        if len(action) > (longest := MAX_VERBATIM_CHARS if verbatim else MAX_ACTION_CHARS):
            raise Illegal(f"an action has at most {longest} characters")
        try:
            self._take(action := action if verbatim else " ".join(action.split()))
        except (Illegal, Unreadable) as error:
            as_it_is = verbatim or isinstance(error, OverLimit)
            if as_it_is or (bare := " ".join(decoration.plain(action).split())) in ("", action):
                raise
            self._take(bare)
        return self._observed()

    def expert(self) -> Any:
        return self.rules.expert(self.state)

    def unseen(self) -> Any:
        return self.rules.unseen(self.state)

    @abstractmethod
    def _start(self, problem: Any) -> None: ...
    @abstractmethod
    def _take(self, action: str) -> None: ...
    @abstractmethod
    def _observed(self) -> str: ...


class DynamicsSimulator(_Adapter, driving.Pure):
    """It holds nothing but an immutable state, so a copy is free."""

    rules: Dynamics[Any, Any]

    @property
    def done(self) -> bool:  # type: ignore[override]
        return self.solved() or next(iter(self.actions()), None) is None

    def verdict(self) -> Verdict:
        if self.solved():
            return self.rules.outcome(self.state)
        return _DEAD_END if self.done else _UNFINISHED

    def actions(self) -> Iterable[str]:
        return self.rules.actions(self.state)

    def copy(self) -> Self:
        return type(self)(self.rules, self.state)

    def _start(self, problem: Any) -> None:
        self.state = self.rules.start(problem)

    def _take(self, action: str) -> None:
        self.state = self.rules.step(self.state, action)

    def _observed(self) -> str:
        return required_text(self.rules.observe(self.state), "observe")

    def solved(self) -> bool:
        return self.rules.solved(self.state)

    def random_action(self, rng: Random) -> str:
        return self.rules.random_action(self.state, rng)


class Unobserved(DynamicsSimulator):
    """It plays a plan, whose states nobody reads."""

    def _observed(self) -> str:
        return ""


class ReplayedSimulator(_Adapter):
    rules: Replayed[Any]
    state: Played
    _env: Any = None
    _won = False

    def verdict(self) -> Verdict:
        verdict = Verdict.correct() if self._won else _DEAD_END if self.done else _UNFINISHED
        score = 1 if self._won else self.rules.credit(self.state)
        return replace(verdict, score=score, metrics={"outside_reward": self.state.reward})

    def actions(self) -> Iterable[str]:
        return self.state.choices

    def close(self) -> None:
        getattr(self._env, "close", type(None))()

    def _start(self, problem: Any) -> None:
        self._env, *given = self.rules.reset(problem)
        self._arrive(Played(problem, (), (), {}), *given, ended=False)

    def _take(self, action: str) -> None:
        state = self.state
        name = next((name for name in state.choices if name.lower() == action.lower()), None)
        if name is None and not self.rules.verbatim:
            raise Illegal("it is not one of the admissible actions")
        sent = action if name is None else state.choices[name]
        observation, reward, terminated, *cut, info = self._env.step(sent)
        actions, total = (*state.actions, name or action), state.reward + float(reward or 0)
        state = replace(state, actions=actions, reward=total)
        self._arrive(state, observation, info, ended=bool(terminated or any(cut)))
        self._won = bool(terminated) and self.rules.won(self._env, observation, info)

    def _arrive(self, state: Played, observation: Any, info: Any, *, ended: bool) -> None:
        text = required_text(self.rules.describe(self._env, observation, info), "describe")
        choices = {} if ended else self.rules.choices(self._env, observation, info)
        self.state = replace(state, seen=(*state.seen, text), choices=choices)
        self.done = ended or not (choices or self.rules.verbatim)

    def _observed(self) -> str:
        past = list(zip(self.state.seen, self.state.actions, strict=False))
        shown = past[max(0, len(past) - self.rules.memory) :]
        return "\n".join([*(f"{text}\n> {action}" for text, action in shown), self.state.seen[-1]])


class InProcess:
    """The handle on a simulator in this process. It closes the simulator once."""

    def __init__(self, simulator: Simulator[Any]) -> None:
        self.simulator = simulator
        if type(simulator).close is not Simulator.close:
            self._closer = weakref.finalize(self, simulator.close)

    @classmethod
    def of(
        cls, kind: Callable[[Any], Simulator[Any]], argument: Any, *, alone: bool = False
    ) -> Self:
        return cls(kind(argument))

    @property
    def state(self) -> Any:
        return vars(self.simulator)["state"]

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self.simulator, *arguments)

    def copy(self) -> Self:
        return type(self)(driving.copy(self.simulator))

    def close(self) -> None:
        getattr(self, "_closer", type(None))()


def searched(rules: Replayed[Any], state: Played) -> str:
    """Return the first action of a shortest win. States that read alike are taken for one."""
    if rules.partly_observed:
        raise OutOfBudget(
            "a search would see hidden state, so a partly observed game has no expert"
        )
    problem, plan = vars(rules).get("_plan", (None, ()))
    taken = len(state.actions)
    if problem != state.problem or plan[:taken] != state.actions or not plan[taken:]:
        open = partial(InProcess.of, ReplayedSimulator, rules)
        episode = Episode.start(open, state.problem, verbatim=rules.verbatim)
        for action in state.actions:
            episode = episode.act(action)
        plan = tuple(action for action, _ in _nearest_win(episode, rules.search_budget).steps)
        vars(rules)["_plan"] = state.problem, plan
    return str(plan[taken])


def _nearest_win(start: Episode, budget: int) -> Episode:
    waiting, seen, tried = deque([(start, start.actions())]), {_description(start)}, 0
    while waiting:
        episode, actions = waiting.popleft()
        for action in actions:
            if (tried := tried + 1) > budget:
                raise OutOfBudget(f"no plan was found in {budget} steps")
            if (after := episode.act(action)).solved:
                return after
            if not after.stuck and (text := _description(after)) not in seen:
                seen.add(text)
                waiting.append((after, after.actions()))
                if len(waiting) > _KEPT_OPEN:
                    after.close()
    raise DeadEnd("no sequence of actions wins")


def _description(episode: Episode) -> str:
    """Return the latest description alone, without the earlier ones that `memory` adds."""
    return str(episode._ask(lambda simulator: simulator.state.seen[-1]))
