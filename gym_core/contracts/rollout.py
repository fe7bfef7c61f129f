"""Graded rollouts, and the groups in which they are compared."""

from dataclasses import dataclass

from gym_core.contracts.policy import Reply
from gym_core.contracts.task import Task
from gym_core.contracts.verdict import Verdict


@dataclass(frozen=True)
class Rollout:
    turns: tuple[Reply, ...]
    verdict: Verdict
    reward: float = 0.0

    @property
    def tokens(self) -> int:
        return sum(turn.tokens for turn in self.turns)

    @property
    def cut_off(self) -> bool:
        return self.turns[-1].cut_off

    @property
    def correct(self) -> bool:
        return self.verdict.status == "correct"


@dataclass(frozen=True)
class Group:
    task: Task
    rollouts: tuple[Rollout, ...]

    @property
    def failed(self) -> bool:
        """The verifier failed on a rollout, so the group reaches no gradient or curriculum."""
        return any(rollout.verdict.status == "error" for rollout in self.rollouts)

    @property
    def informative(self) -> bool:
        """The rollouts did not all get the same reward."""
        return not self.failed and len({rollout.reward for rollout in self.rollouts}) > 1
