"""Curricula that turn knobs: the LLM engineer of arXiv 2606.17682, and a search without one."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "engineer",
            "curriculum",
            "gym_core_engineer.curriculum:Engineer",
            "Rounds of train, validate and redesign, with a model as the designer.",
        ),
        PluginSpec(
            "knob_search",
            "curriculum",
            "gym_core_engineer.search:KnobSearch",
            "Search an environment's params for where rollouts disagree most.",
        ),
    ]
