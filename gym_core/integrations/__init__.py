"""Other libraries' interfaces. Each library is imported only when it is asked for."""

from typing import Any

from gym_core.contracts.environment import Environment
from gym_core.errors import InputError
from gym_core.extras import install_command


def to_gymnasium(environment: Environment[Any, Any], level: int = 0) -> Any:
    """Wrap an interactive environment as a `gymnasium.Env` of text observations and actions."""
    try:
        from gym_core.integrations.gymnasium import TextEnv
    except ModuleNotFoundError:
        raise InputError(
            f"this needs gymnasium: {install_command('gym-core[gymnasium]')}"
        ) from None
    return TextEnv(environment, level)
