"""The reward contract."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from gym_core.contracts.rollout import Group, Rollout
from gym_core.settings import Settings as BaseSettings


class Reward(ABC):
    """Decides what a rollout is worth. The run holds the state, as JSON that starts as None."""

    Settings: ClassVar[type[BaseSettings]] = BaseSettings

    def __init__(self, settings: BaseSettings) -> None:
        self.settings: Any = settings

    @abstractmethod
    def value(self, rollout: Rollout, state: Any) -> float:
        """A pure function. It never sees the status `error`."""

    def update(self, state: Any, groups: Sequence[Group]) -> Any:
        """The state for the next step."""
        return state
