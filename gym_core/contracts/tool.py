"""The contract for a plugin that a config's `tools` gives to a one-turn environment."""

from typing import ClassVar

from gym_core.contracts.settings import Settings as BaseSettings
from gym_core.episodes.tools import HasTools


class Tool(HasTools):
    """One episode's instance. It has `@tool` methods, or its own `tools` and `call`."""

    Settings: ClassVar[type[BaseSettings]] = BaseSettings
