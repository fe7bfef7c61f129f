"""NP-complete problems, each with a planted solution."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs

_SUMMARIES = {
    "betweenness": "Line up items so that each named one lies between two others.",
    "bin_packing": "Fit items into a given number of bins.",
    "clique": "Find vertices that are all joined to each other.",
    "exact_cover": "Choose sets that hold each element exactly once.",
    "graph_colouring": "Colour a graph so that no edge joins vertices of one colour.",
    "hamiltonian_path": "Find a path through every vertex of a directed graph.",
    "sat": "Satisfy every clause of a Boolean formula.",
    "subset_sum": "Choose numbers that add up to a target.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return native_specs(__name__, _SUMMARIES)
