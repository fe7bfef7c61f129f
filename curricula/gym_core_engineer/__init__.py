"""The LLM engineer of "From Trainee to Trainer" (arXiv 2606.17682), for any environment."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "engineer",
            "curriculum",
            "gym_core_engineer.curriculum:Engineer",
            "Rounds of train, validate and redesign, with a model as the designer.",
        )
    ]
