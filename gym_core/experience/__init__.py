"""Reward-free data from an expert's episodes (arXiv 2510.08558). No verdict is ever asked for."""

from gym_core.experience.building import Recipe, build, read_examples
from gym_core.experience.trajectories import Recorded, Trajectory, read_trajectories
from gym_core.experience.world_model import transition

__all__ = [
    "Recipe",
    "Recorded",
    "Trajectory",
    "build",
    "read_examples",
    "read_trajectories",
    "transition",
]
