"""Problems from programming contests."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs

_SUMMARIES = {
    "bubble_sort_count": "Count permutations that meet a lower bound on bubble sort's swaps.",
    "coin_game": "Find the value of a game of taking coins from the ends of a row.",
    "digit_count": "Count the integers in a range whose digits obey two rules.",
    "distinct_subsequences": "Count the distinct subsequences of a string.",
    "histogram_rectangle": "Find the area of the largest rectangle in a histogram.",
    "josephus": "Find who is left when a circle is counted out.",
    "lattice_paths": "Count the paths across a grid with obstacles.",
    "range_queries": "Report range sums of an array between range updates.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return native_specs(__name__, _SUMMARIES)
