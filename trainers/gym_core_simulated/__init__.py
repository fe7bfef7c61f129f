"""A stand-in for a model, to rehearse a config."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "simulated",
            "trainer",
            "gym_core_simulated.trainer:Simulated",
            "Rehearse a config in seconds, on a simulated learner.",
        )
    ]
