"""Reward-free data from an expert's episodes (arXiv 2510.08558). No verdict is ever asked for."""

from gym_core.experience.data_sets import Recipe, Recorded, build, read_examples, read_trajectories
from gym_core.experience.forks import transition
from gym_core.experience.summaries import has_summaries
from gym_core.problems.demonstrations import Trajectory

__all__ = [
    "Recipe",
    "Recorded",
    "Trajectory",
    "build",
    "has_summaries",
    "read_examples",
    "read_trajectories",
    "transition",
]
