"""Optimisation, against an exact optimum."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs

_SUMMARIES = {
    "assignment": "Give each worker a job, at the least total cost.",
    "interval_scheduling": "Accept the most valuable bookings that do not overlap.",
    "job_order": "Order jobs for the least weighted sum of finishing times.",
    "knapsack": "Pack the most valuable items within a weight limit.",
    "linear_programming": "Maximise a linear function under linear constraints.",
    "polynomial_minimum": "Find where a polynomial is least.",
    "travelling_salesman": "Find the shortest round trip through every city.",
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return native_specs(__name__, _SUMMARIES)
