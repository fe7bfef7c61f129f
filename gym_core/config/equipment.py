"""Give an entry's environment its `tools` or its `agent`."""

from typing import Any

from gym_core.agents.agent import Agent
from gym_core.agents.commands import is_runnable
from gym_core.agents.toolbox import Tools
from gym_core.config.schema import EnvironmentEntry
from gym_core.contracts.environment import Environment
from gym_core.errors import InputError
from gym_core.workers.limits import Limits

_USUAL_TURNS = 16


def equip(
    environment: Environment[Any, Any], entry: EnvironmentEntry, limits: Limits, *, start: bool
) -> None:
    """With `start`, the tools are listed now, so that a fault is placed at its entry."""
    if not (entry.tools or entry.agent):
        if entry.max_turns:
            reason = "goes with `tools` or `agent`; an episode's own limit is settings.max_turns"
            raise InputError(reason, ("max_turns",))
        return
    if entry.tools and entry.agent:
        raise InputError(
            "an agent's program brings its own tools; give one or the other", ("tools",)
        )
    if environment.in_steps:
        reason = f"is for a one-turn environment, and {environment.id} is played in steps"
        raise InputError(reason, ("agent" if entry.agent else "tools",))
    turns = entry.max_turns or _USUAL_TURNS
    if entry.agent:
        if not is_runnable(program := entry.agent.command[0]):
            reason = f"there is no program {program!r} to run; a script goes after `python`"
            raise InputError(reason, ("agent", "command"))
        environment._equip = Agent(entry.agent, turns)
    else:
        environment._equip = tools = Tools(entry.tools or (), turns, limits)
        if start:
            _ = tools.offered


def resolved_tools(environment: Environment[Any, Any]) -> dict[str, Any]:
    """Return the entry's `tools` with every default written out, if it has any."""
    return {"tools": tools.blocks} if isinstance(tools := environment._equip, Tools) else {}
