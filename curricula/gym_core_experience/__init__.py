"""Curricula that teach by supervised data."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    summaries = {
        "imitation:Imitation": "Supervised steps on reference answers: a warm start.",
        "iwm:WorldModelling": "Learn what actions do, and then imitate the expert.",
        "self_reflection:SelfReflection": "Imitate the expert, with reasons that a model writes.",
    }
    return [
        PluginSpec(target.partition(":")[0], "curriculum", f"{__name__}.{target}", summary)
        for target, summary in summaries.items()
    ]
