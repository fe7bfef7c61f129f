from . import parse as parse
from .agents.commands import Command as Command, command_variables as command_variables
from .cache import cache_folder as cache_folder
from .cli.train import train as train
from .config.levels import Mix as Mix, StartLevels as StartLevels
from .config.trainer_settings import TrainerSettings as TrainerSettings
from .contracts.curriculum import (
    Context as Context,
    Curriculum as Curriculum,
    CurriculumSettings as CurriculumSettings,
    Forecast as Forecast,
    Imitate as Imitate,
    Reinforce as Reinforce,
)
from .contracts.dataset import Dataset as Dataset, Row as Row
from .contracts.dynamics import (
    Dynamics as Dynamics,
    Replayed as Replayed,
    StepSettings as StepSettings,
)
from .contracts.environment import Environment as Environment
from .contracts.objective import Advantage as Advantage, Loss as Loss
from .contracts.policy import Demonstration as Demonstration, Policy as Policy
from .contracts.rollout import (
    Allotment as Allotment,
    Group as Group,
    Reply as Reply,
    Request as Request,
    Reward as Reward,
    Rollout as Rollout,
)
from .contracts.settings import Params as Params, Settings as Settings
from .contracts.simulator import Simulator as Simulator
from .contracts.task import Levels as Levels, Task as Task
from .contracts.tool import Tool as Tool
from .contracts.trainer import (
    Inspection as Inspection,
    Run as Run,
    Setup as Setup,
    Trainer as Trainer,
)
from .contracts.verdict import Verdict as Verdict
from .endpoint.judge import Judge as Judge
from .endpoint.policy import Endpoint as Endpoint
from .endpoint.rubric import Rubric as Rubric
from .endpoint.service import ServiceSettings as ServiceSettings
from .endpoint.settings import EndpointSettings as EndpointSettings
from .endpoint.user import SimulatedUser as SimulatedUser
from .episodes.episode import Episode as Episode
from .episodes.play import Play as Play
from .episodes.tools import tool as tool
from .errors import (
    DeadEnd as DeadEnd,
    Illegal as Illegal,
    InputError as InputError,
    Obstacles as Obstacles,
    OutOfBudget as OutOfBudget,
    OverLimit as OverLimit,
    RunError as RunError,
    Unreadable as Unreadable,
    Unsolved as Unsolved,
)
from .extras import install_command as install_command
from .integrations import to_gymnasium as to_gymnasium
from .parse.calls import tool_call as tool_call
from .plugins.graders import grader as grader, graders as graders
from .plugins.loader import make as make
from .plugins.registry import PluginSpec as PluginSpec, hookimpl as hookimpl
from .plugins.written import sandboxed_specs as sandboxed_specs
from .training.outside import OutsideRun as OutsideRun, session as session
from .training.session import Session as Session
from .training.step import StepTrainer as StepTrainer
from .workers.activities import activity as activity
from .workers.bubblewrap import Bubblewrap as Bubblewrap
from .workers.cores import usable_cores as usable_cores
from .workers.waits import awaited as awaited, waiting as waiting

__version__: str
