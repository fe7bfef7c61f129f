"""Curricula that teach by supervised data."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "imitation",
            "curriculum",
            "gym_core_experience.imitation:Imitation",
            "Supervised steps on reference answers: a warm start.",
        )
    ]
