"""Curricula that teach by supervised data."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    curricula = {
        "imitation": (
            "imitation:Imitation",
            "Supervised steps on reference answers: a warm start.",
        ),
        "iwm": ("iwm:WorldModelling", "Learn what actions do, and then imitate the expert."),
        "self_reflection": (
            "self_reflection:SelfReflection",
            "Imitate the expert, with reasons that a model writes.",
        ),
        "star": (
            "self_reflection:Star",
            "Imitate the expert, with a model's reasons where it chose the same action.",
        ),
    }
    return [
        PluginSpec(name, "curriculum", f"{__name__}.{target}", summary)
        for name, (target, summary) in curricula.items()
    ]
