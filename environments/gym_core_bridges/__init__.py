"""Other gyms' environments."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "reasoning_core/",
            "environment",
            "gym_core_bridges.specs:reasoning_core",
            "The tasks of reasoning-core.",
        ),
        PluginSpec(
            "reasoning_gym/",
            "environment",
            "gym_core_bridges.specs:reasoning_gym",
            "The tasks of reasoning-gym.",
        ),
        PluginSpec(
            "rlve/",
            "environment",
            "gym_core_bridges.specs:rlve",
            "The environments of RLVE-Gym, from a checkout.",
        ),
    ]
