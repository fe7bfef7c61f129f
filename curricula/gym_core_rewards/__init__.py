"""Rewards that suit any environment."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "rlve",
            "reward",
            "gym_core_rewards.rlve:Rlve",
            "−1 for no readable answer, −0.5 for the wrong shape, else the score.",
        )
    ]
