"""Other gyms' environments."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import prefix_specs

_PREFIXES = {
    "reasoning_core": "The tasks of reasoning-core.",
    "reasoning_gym": "The tasks of reasoning-gym.",
    "rlve": "The environments of RLVE-Gym, from a checkout.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return prefix_specs(__name__, _PREFIXES)
