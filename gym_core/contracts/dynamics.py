"""The contract for playing an environment step by step, and a game in progress."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import Field

from gym_core.contracts.settings import Settings
from gym_core.contracts.verdict import Verdict, required_text, required_verdict, verdict_of_error
from gym_core.errors import DeadEnd, Illegal, OutOfBudget, OverLimit, Unreadable
from gym_core.parse import answers, decoration

ProblemT = TypeVar("ProblemT")
StateT = TypeVar("StateT")
INSTRUCTION = "Put your next action in <answer></answer> tags."
MAX_ACTION_CHARS = 500
_MAX_LISTED = 50


class StepSettings(Settings):
    """The settings of an environment with dynamics. Its own extend these."""

    mode: Literal["one_shot", "steps"] | None = Field(
        None, description="By default one_shot if the environment has its own verify, else steps."
    )
    max_turns: int | None = Field(None, ge=1, le=100_000, description="By default, by the problem.")
    list_actions: bool = Field(False, description="Each prompt lists the admissible actions.")


class Dynamics(ABC, Generic[ProblemT, StateT]):
    """Pure functions over states, which are immutable and equal when they are the same."""

    partly_observed = False
    """The first observation is not enough to plan from, so there is no one-shot mode."""

    @abstractmethod
    def start(self, problem: ProblemT) -> StateT: ...

    @abstractmethod
    def goal(self, problem: ProblemT) -> str:
        """The task, the rules and the form of an action: what every turn's prompt opens with."""

    @abstractmethod
    def observe(self, state: StateT) -> str:
        """All that the agent knows. A prompt holds no earlier turn, so any memory goes here."""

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


@dataclass(frozen=True)
class Episode:
    dynamics: Dynamics[Any, Any]
    goal: str
    state: Any
    limit: int
    list_actions: bool = False
    turns: int = 0
    illegal: int = 0
    refusal: str | None = None
    """Why the last action was not taken."""
    ended: Verdict | None = None
    """Set where a response, rather than the game, ended it."""

    @cached_property
    def observation(self) -> str:
        lines = [required_text(self.dynamics.observe(self.state), "observe")]
        if self.refusal:
            lines.insert(0, f"That action is not allowed: {self.refusal}.")
        if self.list_actions and not self.solved:
            *listed, more = [*islice(self.dynamics.actions(self.state), _MAX_LISTED + 1)] or [
                "none"
            ]
            last = "…" if len(listed) == _MAX_LISTED else more
            lines.append(f"Admissible actions: {'; '.join([*listed, last])}")
        return "\n".join(lines)

    @property
    def view(self) -> str:
        """The state, as every kind of prompt renders it."""
        rule = f"You have {self.limit} actions in all, legal or not."
        return f"{self.goal}\n{rule}\n{self.observation}"

    @property
    def prompt(self) -> str:
        return f"{self.view}\n{INSTRUCTION}"

    @cached_property
    def solved(self) -> bool:
        return self.dynamics.solved(self.state)

    @cached_property
    def stuck(self) -> bool:
        return not self.solved and next(iter(self.dynamics.actions(self.state)), None) is None

    @property
    def over(self) -> bool:
        return bool(self.ended) or self.turns >= self.limit or self.solved or self.stuck

    def act(self, action: str) -> Self:
        """An illegal action costs a turn, and leaves the state as it is."""
        try:
            if len(action) > MAX_ACTION_CHARS:
                raise Illegal(f"an action has at most {MAX_ACTION_CHARS} characters")
            state = self._step(" ".join(action.split()))
        except OverLimit:
            raise
        except (Illegal, Unreadable) as error:
            # A parser's message quotes the model, whose text must not come back as the game's.
            why = str(error) if isinstance(error, Illegal) else "it does not read as an action"
            return replace(self, turns=self.turns + 1, illegal=self.illegal + 1, refusal=why)
        return replace(self, state=state, turns=self.turns + 1, refusal=None)

    def _step(self, action: str) -> Any:
        try:
            return self.dynamics.step(self.state, action)
        except OverLimit:
            raise
        except (Illegal, Unreadable):
            if (bare := " ".join(decoration.plain(action).split())) in ("", action):
                raise
        return self.dynamics.step(self.state, bare)

    def after(self, response: str) -> Self:
        """Act on a whole response. One with no answer in it ends the episode."""
        try:
            episode = self.act(answers.extract(response))
            # Asked here, so that dynamics that fail on the new state fail this episode alone.
            _ = episode.over or episode.observation
            return episode
        except Exception as error:
            return replace(self, turns=self.turns + 1, ended=verdict_of_error(error))

    def replay(self, responses: Iterable[str]) -> Verdict:
        """The verdict after these responses. Any that follow the end are ignored."""
        episode = self
        try:
            for response in responses:
                episode = episode.after(response)
                if episode.over:
                    break
            return episode.verdict()
        except Exception as error:
            return verdict_of_error(error)

    def verdict(self) -> Verdict:
        if self.ended:
            verdict = self.ended
        elif self.solved:
            verdict = required_verdict(self.dynamics.outcome(self.state))
        elif self.stuck:
            verdict = Verdict.wrong("dead_end", "no action is left, and the goal is not reached")
        else:
            verdict = Verdict.wrong("turns", f"the goal is not reached after {self.turns} turns")
        counts = {"turns": self.turns, "illegal_actions": self.illegal}
        return replace(verdict, metrics={**verdict.metrics, **counts})

    def expert_actions(self) -> Iterator[str]:
        """From here to the goal. Raises `DeadEnd` or `OutOfBudget`."""
        episode = self
        while not episode.solved:
            if episode.stuck:
                raise DeadEnd("no action is left")
            if episode.turns >= episode.limit:
                raise OutOfBudget(f"the expert needs more than the {episode.limit} turns allowed")
            action = self.dynamics.expert(episode.state)
            episode = episode.act(action)
            if episode.refusal:
                raise DeadEnd(f"the expert's action {action!r} is illegal: {episode.refusal}")
            yield action

    def judge_plan(self, plan: str) -> Verdict:
        """A one-shot answer: an action a line. With no observations, an illegal one spoils it."""
        episode = self
        for number, line in enumerate(filter(str.strip, plan.splitlines()), 1):
            if len(line) > MAX_ACTION_CHARS:
                raise OverLimit(f"action {number} is longer than {MAX_ACTION_CHARS} characters")
            if episode.over:
                return Verdict.invalid("length", f"the episode ends before action {number}")
            episode = episode.act(line)
            if episode.refusal:
                return Verdict.invalid("illegal", f"action {number}: {episode.refusal}")
        return episode.verdict()
