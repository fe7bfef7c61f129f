"""The contract for an environment with state. The core plays every episode through it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Generic, Self, TypeVar

from gym_core.contracts.verdict import Verdict
from gym_core.episodes.tools import HasTools
from gym_core.errors import Illegal, OutOfBudget
from gym_core.parse.call_forms import FORM

ProblemT = TypeVar("ProblemT")


class Simulator(HasTools, ABC, Generic[ProblemT]):
    """One episode of anything stateful. Name the class as an environment's `simulator`.

    Several may run at once in the threads of one process, so guard whatever they share. Like a
    `Tool`, it has `settings` and `close`, and may have `@tool` methods, or `tools` and `call`.
    """

    done = False
    """Set this when the episode is over, won or lost."""
    whole_replies: ClassVar[bool] = False
    """`step` gets all of a reply but its reasoning, and `goal` says what form an action has."""
    known_by_prompt: ClassVar[bool] = False
    """Two problems with the same first prompt count as one, where problems are held out."""

    @abstractmethod
    def reset(self, problem: ProblemT) -> str:
        """Set the problem up, and give the first observation. It is called once."""

    @abstractmethod
    def goal(self) -> str:
        """The task and its rules: what every prompt opens with."""

    def step(self, action: str) -> str:
        """Take an action as the model wrote it, and give the observation. Raise `Illegal`.

        Where there are tools, this gets each reply that calls none.
        """
        raise Illegal(f"call a tool, as in {FORM}")

    @abstractmethod
    def verdict(self) -> Verdict:
        """Judge the episode as it stands. It is asked once it is `done`, or out of turns."""

    def turns(self) -> int:
        """How many turns the episode may take: more than the expert needs."""
        return 30

    def actions(self) -> Iterable[str]:
        """The admissible actions, where they can be listed. Others may still be sent."""
        return ()

    def expert(self) -> str:
        """A good next action. Raise `DeadEnd`, or `OutOfBudget` if unsure."""
        raise OutOfBudget("the environment has no expert")

    def unseen(self) -> Iterable[tuple[str, ...]]:
        """True things that the agent has not seen, each as the words that would state it."""
        return ()

    def summary(self) -> str | None:
        """The last observation in a sentence or two, for a world model to predict."""
        return None

    def copy(self) -> Self | None:
        """Another in the same state, which shares nothing. Without it, branches replay."""
        return None
