"""Environments for agents: a simulator with state, played by free text or by tools."""

from gym_core import PluginSpec, hookimpl

_PREFIXES = {
    "bfcl": "The multi-turn tasks of the Berkeley Function Calling Leaderboard.",
    "scienceworld": "The tasks of ScienceWorld.",
    "textworld_express": "The games of TextWorldExpress.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        PluginSpec(
            "sql",
            "environment",
            f"{__name__}.sql.environment:Sql",
            "Answer a question about a database, by querying it.",
            family="agents",
            interactive=True,
            max_difficulty=7,
            named_only=True,
        ),
        PluginSpec(
            "alfworld",
            "environment",
            f"{__name__}.alfworld.environment:AlfWorld",
            "Do a household chore, on ALFWorld's engine.",
            family="agents",
            interactive=True,
            max_difficulty=5,
            extra="gym-core[alfworld]",
            named_only=True,
        ),
        *(
            PluginSpec(f"{prefix}/", "environment", f"{__name__}.specs:{prefix}", summary)
            for prefix, summary in _PREFIXES.items()
        ),
    ]
