"""Logic puzzles."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs

_INTERACTIVE = {"sudoku.environment": ("Complete a Sudoku grid; any legal completion is right.", 8)}
_ONE_SHOT = {
    "knights_and_knaves": ("Tell the truthful from the liars by what they say of each other.", 46),
    "lights_out": ("Turn off every light, when a press also toggles the four neighbours.", 100),
    "nonogram": ("Fill a grid so that each row and column has the given runs.", 73),
    "sliding_puzzle": ("Slide tiles into the gap until the board matches the goal.", 63),
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    interactive = native_specs(__name__, _INTERACTIVE, interactive=True)
    return interactive + native_specs(__name__, _ONE_SHOT)
