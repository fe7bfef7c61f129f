"""The contract for playing an environment step by step."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from random import Random
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

from gym_core.contracts.settings import Settings
from gym_core.contracts.verdict import Verdict
from gym_core.errors import OutOfBudget

ProblemT = TypeVar("ProblemT")
StateT = TypeVar("StateT")


class StepSettings(Settings):
    """The settings of an environment with dynamics. Its own extend these."""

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
    _waits = False
    """Its calls go to another process, so that threads can play episodes side by side."""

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
        """The goal is reached. Reward-free data asks this, and never `outcome`."""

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

    def _stuck(self, state: StateT) -> bool:
        return next(iter(self.actions(state)), None) is None

    def _has_expert(self) -> bool:
        return type(self).expert is not Dynamics.expert

    def _amended(self, state: StateT, verdict: Verdict) -> Verdict:
        return verdict
