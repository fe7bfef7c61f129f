"""Environments for agents: a simulator with state, played by free text or by tools."""

from gym_core import PluginSpec, hookimpl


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
        ),
    ]
