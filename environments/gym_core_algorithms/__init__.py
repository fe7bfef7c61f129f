"""Classical algorithms."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs

_SUMMARIES = {
    "convex_hull": "Find the corners of the convex hull of points in the plane.",
    "longest_common_subsequence": "Find a longest common subsequence of two strings.",
    "max_flow": "Find a maximum flow through a network.",
    "shortest_path": "Find a shortest path in a directed graph.",
    "sorting": "Sort a list of integers.",
    "spanning_tree": "Find a minimum spanning tree.",
    "strongly_connected_components": "Find the strongly connected components of a directed graph.",
    "topological_order": "Order the vertices of a graph so that every edge points forward.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return native_specs(__name__, _SUMMARIES)
