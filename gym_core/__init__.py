"""A gym that keeps RL training of language models at the edge of what the model can do."""

from gym_core import experience, parse
from gym_core.contracts.curriculum import (
    Context,
    Curriculum,
    CurriculumSettings,
    Imitate,
    Reinforce,
)
from gym_core.contracts.dynamics import Dynamics, StepSettings
from gym_core.contracts.environment import Environment, Sample
from gym_core.contracts.episode import Episode
from gym_core.contracts.mix import Mix
from gym_core.contracts.policy import Demonstration, Policy, Reply, Request
from gym_core.contracts.replayed import Replayed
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
from gym_core.errors import (
    DeadEnd,
    Illegal,
    InputError,
    OutOfBudget,
    RunError,
    Unreadable,
    Unsolved,
)
from gym_core.plugins import PluginSpec, hookimpl, make, to_gymnasium
from gym_core.run.loop import train
from gym_core.settings import Params, Settings

__all__ = [
    "Context",
    "Curriculum",
    "CurriculumSettings",
    "DeadEnd",
    "Demonstration",
    "Dynamics",
    "Endpoint",
    "EndpointSettings",
    "Environment",
    "Episode",
    "Group",
    "Illegal",
    "Imitate",
    "InputError",
    "Levels",
    "Mix",
    "OutOfBudget",
    "Params",
    "PluginSpec",
    "Policy",
    "Reinforce",
    "Replayed",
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
    "StepSettings",
    "StepTrainer",
    "Task",
    "Trainer",
    "TrainerSettings",
    "Unreadable",
    "Unsolved",
    "Verdict",
    "experience",
    "hookimpl",
    "make",
    "parse",
    "to_gymnasium",
    "train",
]
