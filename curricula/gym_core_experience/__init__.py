"""Curricula that teach by supervised data."""

from gym_core import PluginSpec, hookimpl


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    summaries = {
        "imitation:Imitation": "Supervised steps on reference answers: a warm start.",
        "iwm:WorldModelling": "Learn what actions do, and then imitate the expert.",
        "self_reflection:SelfReflection": "Imitate the expert, with reasons that a model writes.",
    }
    star = "Imitate the expert, with a model's reasons where it chose the same action."
    return [
        PluginSpec(target.partition(":")[0], "curriculum", f"{__name__}.{target}", summary)
        for target, summary in summaries.items()
    ] + [PluginSpec("star", "curriculum", f"{__name__}.self_reflection:Star", star)]
