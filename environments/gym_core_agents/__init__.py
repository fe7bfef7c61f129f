"""Environments for agents: a simulator with state, played by free text or by tools."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs, prefix_specs

_SQL = {"sql.environment": ("Answer a question about a database, by querying it.", 7)}
_PREFIXES = {
    "bfcl": "The multi-turn tasks of the Berkeley Function Calling Leaderboard.",
    "scienceworld": "The tasks of ScienceWorld.",
    "textworld_express": "The games of TextWorldExpress.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        *native_specs(__name__, _SQL, bounded=False, interactive=True, named_only=True),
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
        PluginSpec(
            "mcp",
            "tool",
            f"{__name__}.mcp_tool:Mcp",
            "The tools of an MCP server, from its command or its URL.",
            extra="gym-core[mcp]",
        ),
        *prefix_specs(__name__, _PREFIXES),
    ]
