"""A gym that keeps RL training of language models at the edge of what the model can do."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gym_core import parse
    from gym_core.cli.train import train
    from gym_core.config.levels import Mix, StartLevels
    from gym_core.config.trainer_settings import TrainerSettings
    from gym_core.contracts.curriculum import (
        Context,
        Curriculum,
        CurriculumSettings,
        Forecast,
        Imitate,
        Reinforce,
    )
    from gym_core.contracts.dataset import Dataset, Row
    from gym_core.contracts.dynamics import Dynamics, Replayed, StepSettings
    from gym_core.contracts.environment import Environment
    from gym_core.contracts.objective import Advantage, Loss
    from gym_core.contracts.policy import Demonstration, Policy
    from gym_core.contracts.rollout import Allotment, Group, Reply, Request, Reward, Rollout
    from gym_core.contracts.settings import Params, Settings
    from gym_core.contracts.simulator import Simulator
    from gym_core.contracts.task import Levels, Task
    from gym_core.contracts.trainer import Inspection, Run, Setup, Trainer
    from gym_core.contracts.verdict import Verdict
    from gym_core.endpoint.policy import Endpoint
    from gym_core.endpoint.settings import EndpointSettings
    from gym_core.episodes.episode import Episode
    from gym_core.episodes.play import Play
    from gym_core.episodes.tools import tool
    from gym_core.errors import (
        DeadEnd,
        Illegal,
        InputError,
        Obstacles,
        OutOfBudget,
        OverLimit,
        RunError,
        Unreadable,
        Unsolved,
    )
    from gym_core.extras import install_command
    from gym_core.integrations import to_gymnasium
    from gym_core.parse.calls import tool_call
    from gym_core.plugins.graders import grader, graders
    from gym_core.plugins.loader import make
    from gym_core.plugins.registry import PluginSpec, hookimpl
    from gym_core.training.outside import OutsideRun, session
    from gym_core.training.session import Session
    from gym_core.training.step import StepTrainer
    from gym_core.workers.cores import usable_cores

__all__ = [
    "Advantage",
    "Allotment",
    "Context",
    "Curriculum",
    "CurriculumSettings",
    "Dataset",
    "DeadEnd",
    "Demonstration",
    "Dynamics",
    "Endpoint",
    "EndpointSettings",
    "Environment",
    "Episode",
    "Forecast",
    "Group",
    "Illegal",
    "Imitate",
    "InputError",
    "Inspection",
    "Levels",
    "Loss",
    "Mix",
    "Obstacles",
    "OutOfBudget",
    "OutsideRun",
    "OverLimit",
    "Params",
    "Play",
    "PluginSpec",
    "Policy",
    "Reinforce",
    "Replayed",
    "Reply",
    "Request",
    "Reward",
    "Rollout",
    "Row",
    "Run",
    "RunError",
    "Session",
    "Settings",
    "Setup",
    "Simulator",
    "StartLevels",
    "StepSettings",
    "StepTrainer",
    "Task",
    "Trainer",
    "TrainerSettings",
    "Unreadable",
    "Unsolved",
    "Verdict",
    "grader",
    "graders",
    "hookimpl",
    "install_command",
    "make",
    "parse",
    "session",
    "to_gymnasium",
    "tool",
    "tool_call",
    "train",
    "usable_cores",
]

# Each name is imported on first use: listing plugins, or starting a worker, needs few of them.
_HOMES = {
    "cli.train": "train",
    "contracts.curriculum": "Context Curriculum CurriculumSettings Forecast Imitate Reinforce",
    "contracts.dataset": "Dataset Row",
    "contracts.dynamics": "Dynamics Replayed StepSettings",
    "episodes.episode": "Episode",
    "contracts.environment": "Environment",
    "config.levels": "Mix StartLevels",
    "contracts.objective": "Advantage Loss",
    "contracts.policy": "Demonstration Policy",
    "contracts.rollout": "Allotment Group Reply Request Reward Rollout",
    "contracts.settings": "Params Settings",
    "contracts.simulator": "Simulator",
    "contracts.task": "Levels Task",
    "episodes.tools": "tool",
    "episodes.play": "Play",
    "contracts.trainer": "Inspection Run Setup Trainer",
    "config.trainer_settings": "TrainerSettings",
    "contracts.verdict": "Verdict",
    "endpoint.policy": "Endpoint",
    "endpoint.settings": "EndpointSettings",
    "errors": (
        "DeadEnd Illegal InputError Obstacles OutOfBudget OverLimit RunError Unreadable Unsolved"
    ),
    "extras": "install_command",
    "training.outside": "OutsideRun session",
    "integrations": "to_gymnasium",
    "parse.calls": "tool_call",
    "plugins.graders": "grader graders",
    "plugins.loader": "make",
    "plugins.registry": "PluginSpec hookimpl",
    "training.session": "Session",
    "training.step": "StepTrainer",
    "workers.cores": "usable_cores",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'gym_core' has no attribute {name!r}")
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"gym_core.{home}"), name)
                return globals()[name]
        return import_module(f"gym_core.{name}")


def __dir__() -> list[str]:
    return __all__
