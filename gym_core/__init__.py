"""A gym that keeps RL training of language models at the edge of what the model can do."""

from gym_core import parse
from gym_core.contracts.curriculum import (
    Context,
    Curriculum,
    CurriculumSettings,
    Imitate,
    Reinforce,
)
from gym_core.contracts.environment import Environment, Sample
from gym_core.contracts.mix import Mix
from gym_core.contracts.policy import Demonstration, Policy, Reply, Request
from gym_core.contracts.reward import Reward
from gym_core.contracts.rollout import Group, Rollout
from gym_core.contracts.start_levels import StartLevels
from gym_core.contracts.step_trainer import StepTrainer
from gym_core.contracts.task import Levels, Task
from gym_core.contracts.trainer import Run, Setup, Trainer
from gym_core.contracts.trainer_settings import TrainerSettings
from gym_core.contracts.verdict import Verdict
from gym_core.endpoint.policy import Endpoint
from gym_core.endpoint.settings import EndpointSettings
from gym_core.errors import InputError, RunError, Unreadable, Unsolved
from gym_core.plugins import PluginSpec, hookimpl, make
from gym_core.run.loop import train
from gym_core.settings import Params, Settings

__all__ = [
    "Context",
    "Curriculum",
    "CurriculumSettings",
    "Demonstration",
    "Endpoint",
    "EndpointSettings",
    "Environment",
    "Group",
    "Imitate",
    "InputError",
    "Levels",
    "Mix",
    "Params",
    "PluginSpec",
    "Policy",
    "Reinforce",
    "Reply",
    "Request",
    "Reward",
    "Rollout",
    "Run",
    "RunError",
    "Sample",
    "Settings",
    "Setup",
    "StartLevels",
    "StepTrainer",
    "Task",
    "Trainer",
    "TrainerSettings",
    "Unreadable",
    "Unsolved",
    "Verdict",
    "hookimpl",
    "make",
    "parse",
    "train",
]
