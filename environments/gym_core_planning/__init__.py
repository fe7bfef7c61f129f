"""Planning tasks that are played step by step."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs

_TASKS = {
    "blocksworld": ("Restack blocks with one hand.", 23),
    "household": ("Find a thing in a house, and heat or move it.", 9),
    "sokoban.environment": ("Push every box onto a target.", 7),
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return native_specs(__name__, _TASKS, family="puzzles", interactive=True)
