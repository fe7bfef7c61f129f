"""Curricula that choose how hard the problems are."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "static",
            "curriculum",
            "gym_core_difficulty.static:Static",
            "Draw from a fixed range of levels, or a fixed mix.",
        ),
        PluginSpec(
            "sliding_window",
            "curriculum",
            "gym_core_difficulty.sliding_window:SlidingWindow",
            "RLVE's rule: raise an environment's top level once it is mastered.",
        ),
        PluginSpec(
            "scaler",
            "curriculum",
            "gym_core_difficulty.scaler:Scaler",
            "SCALER's controller: move a level by how far accuracy is from a half.",
        ),
        PluginSpec(
            "frontier",
            "curriculum",
            "gym_core_difficulty.frontier.curriculum:Frontier",
            "Spend prompts on the environments and levels where rollouts disagree.",
        ),
    ]
