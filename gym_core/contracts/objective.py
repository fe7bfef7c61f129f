"""The plugins that replace a part of the RL objective."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from gym_core.contracts.rollout import Group
from gym_core.contracts.settings import Settings as BaseSettings


class Advantage(ABC):
    """A plugin that `trainer.advantage` names, in place of the baseline and the scale."""

    Settings: ClassVar[type[BaseSettings]] = BaseSettings

    def __init__(self, settings: BaseSettings) -> None:
        self.settings: Any = settings

    @abstractmethod
    def values(self, rewards: Sequence[float], group: Group) -> Sequence[float]:
        """One for each rollout. `rewards` are the group's, after any overlong shaping."""


class Loss(ABC):
    """A plugin that `trainer.loss` names, in place of the clipping."""

    Settings: ClassVar[type[BaseSettings]] = BaseSettings

    def __init__(self, settings: BaseSettings) -> None:
        self.settings: Any = settings

    @abstractmethod
    def values(self, log_probs: Any, ratios: Any, advantages: Any) -> Any:
        """Each token's loss. All four are flat torch tensors, and the trainer takes the average.

        `ratios` hold the probabilities now over those at the step's start, and carry a gradient.
        """
