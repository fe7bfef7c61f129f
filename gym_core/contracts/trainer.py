"""The trainer contract, and the run that a trainer calls back into."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar, final

from gym_core.contracts.curriculum import Imitate, Reinforce
from gym_core.contracts.environment import Environments
from gym_core.contracts.policy import Policy, Reply, Request
from gym_core.contracts.refill import RollOut, fill
from gym_core.contracts.rollout import Group
from gym_core.contracts.spreading import Spreader
from gym_core.contracts.trainer_settings import TrainerSettings
from gym_core.errors import RunError

T = TypeVar("T")
Played = Sequence[Reply | Sequence[Reply]]
"""A request's rollouts: each a reply, or an episode's turns.

An episode whose next prompt was refused ends with a reply that has the reason as its `error`.
"""


@dataclass(frozen=True)
class Setup:
    """What a trainer needs from the config outside its own block."""

    model: str | None
    template_kwargs: Mapping[str, Any]
    seed: int
    environments: Environments
    folder: Path | None = None
    """The run folder, where a trainer may keep a log of its own, named `*.log`."""
    plugin_files: tuple[Path, ...] = ()
    template: str | None = None
    """`chat.template`: Jinja text, or `plain`."""


class Due(NamedTuple):
    """What the trainer must do after a step, in this order."""

    evaluate: bool
    save: bool
    stop: bool


class Run(ABC):
    """Drawing, scoring, observing and logging, written once for every trainer.

    To stop on a signal or on errors, `draw`, `end_step`, `evaluate` and `save` may have the trainer
    save, and then raise. Let that pass.
    """

    @property
    @abstractmethod
    def stage_step(self) -> int:
        """How many steps of this stage are done: above 0 when it is resumed."""

    @property
    def step(self) -> int:
        """How many steps are done, over all stages."""
        return self.stage_step

    @abstractmethod
    def draw(self, count: int) -> list[Request]:
        """The curriculum's next tasks, as prompts."""

    @abstractmethod
    def score(self, request: Request, replies: Played) -> Group:
        """Verify and reward a drawn request's rollouts."""

    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        """`score` for many requests at once, which keeps every worker process busy."""
        return [self.score(*pair) for pair in zip(requests, replies, strict=True)]

    @abstractmethod
    def record(self, groups: Sequence[Group]) -> None:
        """Take every group exactly once, before any filtering."""

    @abstractmethod
    def end_step(self, metrics: Mapping[str, Any]) -> Due:
        """Log a step with the trainer's own metrics, and let the curriculum move."""

    @abstractmethod
    def evaluate(self, policy: Policy) -> None:
        """Score the policy on the held-out problems."""

    @abstractmethod
    def save(self, trainer: "Trainer") -> None:
        """Write a checkpoint of the run and the trainer together."""


class Trainer(Policy):
    """Drives each stage until the run says stop. Building one loads the model."""

    Settings: ClassVar[type[TrainerSettings]] = TrainerSettings
    simulated: ClassVar[bool] = False
    """There is no model: the config needs none, and every output is labelled."""
    device: str | None = None
    """What it trains on, in words. The run prints it."""

    def __init__(self, settings: TrainerSettings, setup: Setup) -> None:
        self.settings: Any = settings
        self.setup = setup

    @classmethod
    def dry_run(cls, settings: Any, setup: Setup) -> Mapping[str, Any] | None:
        """Check what can be checked with no model, and give any framework's own config."""
        return None

    @classmethod
    def memory(cls, settings: Any, setup: Setup) -> Mapping[str, Any] | None:
        """An estimate for `--dry-run`. `InputError` says why the model's size cannot be read."""
        return None

    @abstractmethod
    def reinforce(self, stage: Reinforce, run: Run) -> None: ...

    @abstractmethod
    def imitate(self, stage: Imitate, run: Run) -> None: ...

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that resuming needs into an empty folder."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Restore what `save` wrote."""

    def export(self, folder: Path) -> None:
        """Write the finished model, if there is one, to a new folder. Nothing follows this."""

    def initial_policy(self) -> AbstractContextManager[Policy]:
        """The model as it was before the run, for the length of a block between stages."""
        raise RunError(f"the trainer {type(self).__name__} cannot go back to its initial model")

    @property
    def stream_batch(self) -> int:
        return int(self.settings.generation_batch)

    def close(self) -> None:
        """Stop whatever the trainer started. It is called however the run ends."""

    @final
    def spread(self, function: Callable[[Request], T], requests: Sequence[Request]) -> list[T]:
        """`map`, on threads for the requests whose environments run in worker processes."""
        return self._spreader.map(
            function, requests, lambda request: request.task.environment if request.task else ""
        )

    @cached_property
    def _spreader(self) -> Spreader:
        return Spreader(self.setup.environments)

    @final
    def fill_batch(self, roll_out: RollOut) -> tuple[list[Group], dict[str, Any]]:
        """The groups to train on, none if the step has no signal, and the step's metrics so far.

        `roll_out(count)` draws, scores and records that many groups. DAPO's refill is capped.
        """
        return fill(self.settings, roll_out)

    @final
    def finish_step(self, run: Run, metrics: Mapping[str, Any]) -> bool:
        """End a step, evaluate and save as due, and say whether the stage is over."""
        due = run.end_step(metrics)
        if due.evaluate:
            run.evaluate(self)
        if due.save:
            run.save(self)
        return due.stop
