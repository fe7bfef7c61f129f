"""Two ways to write a game: as pure functions, or around an outside `reset` and `step`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from random import Random
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field

from gym_core.contracts.settings import Settings
from gym_core.contracts.verdict import Verdict
from gym_core.errors import OutOfBudget

ProblemT = TypeVar("ProblemT")
StateT = TypeVar("StateT")


class StepSettings(Settings):
    """The settings that every environment played in steps has, beside its own."""

    mode: Literal["one_shot", "steps"] | None = Field(
        None, description="By default one_shot if the environment has its own verify, else steps."
    )
    max_turns: int | None = Field(None, ge=1, le=100_000, description="By default, by the problem.")
    list_actions: bool = Field(False, description="Each prompt lists the admissible actions.")
    history: Literal["none", "all"] | Annotated[int, Field(ge=0, le=100_000)] | None = Field(
        None, description="Earlier turns in a prompt. By default none, and all for a simulator."
    )


class Dynamics(ABC, Generic[ProblemT, StateT]):
    """Pure functions over states, which are immutable and equal when they are the same."""

    partly_observed = False
    """The first observation is not enough to plan from, so there is no one-shot mode."""
    verbatim = False
    """An action is free text, such as code, and reaches `step` just as it was written."""

    @abstractmethod
    def start(self, problem: ProblemT) -> StateT: ...

    @abstractmethod
    def goal(self, problem: ProblemT) -> str:
        """The task, the rules and the form of an action: what every turn's prompt opens with."""

    @abstractmethod
    def observe(self, state: StateT) -> str:
        """All that the agent knows. With no `history`, any memory goes here."""

    @abstractmethod
    def actions(self, state: StateT) -> Iterable[str]:
        """The admissible actions, lazily if they are many. With none, the episode is lost."""

    @abstractmethod
    def step(self, state: StateT, action: str) -> StateT:
        """Raise `Illegal` with a reason that gives nothing away and does not quote the action."""

    @abstractmethod
    def solved(self, state: StateT) -> bool:
        """Whether the goal is reached. Reward-free data asks this, and never `outcome`."""

    @abstractmethod
    def turns(self, problem: ProblemT) -> int:
        """How many turns an episode may take: more than the expert needs."""

    def outcome(self, state: StateT) -> Verdict:
        """The verdict on a solved state."""
        return Verdict.correct()

    def expert(self, state: StateT) -> str:
        """A good action in an unsolved state. Raise `DeadEnd`, or `OutOfBudget` if unsure."""
        raise OutOfBudget("the environment has no expert")

    def random_action(self, state: StateT, rng: Random) -> str:
        """Override this where the admissible actions are too many to list."""
        return rng.choice(list(self.actions(state)))

    def unseen(self, state: StateT) -> Iterable[tuple[str, ...]]:
        """True things that the agent has not seen, each as the words that would state it."""
        return ()


@dataclass(frozen=True)
class Played:
    """Where an episode of `Replayed` stands."""

    problem: Any
    actions: tuple[str, ...]
    seen: tuple[str, ...]
    """The first description, and the one after each action."""
    choices: Mapping[str, Any]
    reward: float = 0.0
    """The sum of the outside environment's own rewards."""


class Replayed(ABC, Generic[ProblemT]):
    """A deterministic outside environment, whose `step` gives Gymnasium's five values or four."""

    partly_observed = True
    verbatim = False
    """Text that is not among the `choices` is sent as it is."""
    memory = 0
    """How many earlier actions and observations a prompt shows."""
    search_budget = 5000
    """How many steps the default expert, a breadth-first search, may try."""

    @abstractmethod
    def goal(self, problem: ProblemT) -> str: ...

    @abstractmethod
    def turns(self, problem: ProblemT) -> int: ...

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
        """Whether the episode is won. It is asked once the outside environment has terminated."""

    def credit(self, state: Played) -> float:
        """The score of an episode that was not won, from 0 to below 1, as from `state.reward`."""
        return 0.0

    def expert(self, state: Played) -> str:
        """A good action. A search would see hidden state, so a partly observed game has none."""
        from gym_core.episodes.adapters import searched

        return searched(self, state)

    def unseen(self, state: Played) -> Iterable[tuple[str, ...]]:
        return ()
