"""Environments for agents: a simulator with state, played by free text or by tools."""

from typing import Any

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs, prefix_specs

_PLAIN = {
    "sql.environment": ("Answer a question about a database, by querying it.", 7),
    "tau_retail.environment": ("Serve a shop's customer, with tau-bench's tools and rules.", 7),
    "travel_planner.environment": ("Plan a trip from tables, within a budget and wishes.", 7),
}
_SEARCHING = {
    "search_qa.environment": ("Answer a question by searching, as in Search-R1.", 7),
    "webshop.environment": ("Find and buy the product that is described, as in WebShop.", 7),
}
_AGENT: dict[str, Any] = {"bounded": False, "interactive": True, "named_only": True}
_PREFIXES = {
    "bfcl": "The multi-turn tasks of the Berkeley Function Calling Leaderboard.",
    "miniwob": "The small web pages of MiniWoB++, in a browser.",
    "scienceworld": "The tasks of ScienceWorld.",
    "textworld_express": "The games of TextWorldExpress.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return [
        *native_specs(__name__, _PLAIN, **_AGENT),
        *native_specs(__name__, _SEARCHING, **_AGENT, extra="gym-core[search]"),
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
            "webarena",
            "environment",
            f"{__name__}.webarena.environment:WebArena",
            "WebArena's tasks, in a browser, on sites that you host.",
            family="agents",
            interactive=True,
            extra="gym-core[web]",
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
