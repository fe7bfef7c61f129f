"""The trainer contract, and the run that it calls back into."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar, final

from gym_core.config.trainer_settings import TrainerSettings
from gym_core.contracts.curriculum import Imitate, Reinforce
from gym_core.contracts.environment import Environments
from gym_core.contracts.objective import Advantage, Loss
from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Group, Refusal, Request
from gym_core.episodes.play import Played
from gym_core.errors import InputError, Obstacles, RunError
from gym_core.workers.isolation import spread

T = TypeVar("T")
RollOut = Callable[[int], Sequence[Group]]
"""Draws that many tasks, and gives their groups, scored and recorded."""


@dataclass(frozen=True)
class Setup:
    """What a trainer needs from the config outside its own block."""

    model: str | None
    template_kwargs: Mapping[str, Any]
    seed: int
    environments: Environments
    _: KW_ONLY
    template: str | None = None
    """`chat.template`: Jinja text, or `plain`."""
    folder: Path | None = None
    """The run folder, where a trainer may keep a log of its own, named `*.log`."""
    plugin_files: tuple[Path, ...] = ()
    advantage: Advantage | None = None
    loss: Loss | None = None
    """The plugins that the trainer's block names."""
    long_requests: Sequence[Request] = ()
    """Requests with a `max_tokens` of their own that the run will make, such as a benchmark's."""
    rehearsal: bool = False
    """The model is a stand-in from `Trainer.stand_in`."""


@dataclass
class Inspection:
    """What a trainer can tell before it loads any weights."""

    obstacles: Obstacles = field(default_factory=Obstacles)
    """Every reason that it cannot start, on any machine."""
    lacking: Obstacles = field(default_factory=Obstacles)
    """Hardware that this machine lacks. That stops a run, and is only a note in a dry run."""
    notes: list[str] = field(default_factory=list)
    refusal: Refusal | None = None
    """The trainer's `refusal`, if the model's tokenizer could be read."""
    checkpoint_bytes: int = 0
    model_bytes: int = 0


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
    @abstractmethod
    def step(self) -> int:
        """How many steps are done, over all stages."""

    @abstractmethod
    def draw(self, count: int) -> list[Request]:
        """The curriculum's next tasks, as prompts.

        Where it sets the sizes of groups, as many come as fill `count` groups of the usual size.
        """

    @abstractmethod
    def score(self, request: Request, replies: Played) -> Group:
        """Verify and reward a drawn request's rollouts."""

    @abstractmethod
    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        """`score` for many requests at once, which keeps every worker process busy."""

    @abstractmethod
    def record(self, groups: Sequence[Group]) -> None:
        """Take every group exactly once, before any filtering."""

    @abstractmethod
    def carry(self, requests: Sequence[Request]) -> None:
        """Name all that are drawn and not recorded. After a resume, `draw` gives them first."""

    @abstractmethod
    def interruptible(self) -> AbstractContextManager[Callable[[], None]]:
        """A block, such as a step's rollouts, that changes no weights and may be given up.

        Call the function that it gives while waiting. After a signal, that saves the run as it
        was when the block began, and raises.
        """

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
    parameters: int | None = None
    """The weights that a token passes through. Steps log FLOPs if this is set, and each update
    reports its `trained_tokens`."""
    takes_hints: ClassVar[bool] = False
    """Whether `generate` begins a reply with its request's `hint`."""

    def __init__(self, settings: TrainerSettings, setup: Setup) -> None:
        self.settings: Any = settings
        self.setup = setup

    @classmethod
    def takes_allotments(cls, settings: Any) -> bool:
        """Whether it heeds `Request.allotment`. If not, a curriculum that allots is refused."""
        return False

    @classmethod
    def inspect(cls, settings: Any, setup: Setup) -> Inspection:
        """Check all that can be checked without weights. Every run and dry run begins with it."""
        return Inspection()

    @classmethod
    def stand_in(cls, settings: Any, setup: Setup, folder: Path) -> None:
        """Write a tiny model for a rehearsal, with the real one's tokenizer and context."""
        raise InputError("this trainer cannot make a stand-in to rehearse on", ("trainer", "kind"))

    @classmethod
    def shrunk(cls, settings: Any) -> dict[str, Any]:
        """The settings that a rehearsal changes: lower counts, and the CPU. Limits stay."""
        return {
            "prompts": 2,
            "updates_per_step": min(settings.updates_per_step, 2),
            "rollouts": min(settings.rollouts, 4),
            "draw_prompts": settings.draw_prompts and 4,
            **dict.fromkeys(settings.budgets),
            "gpus": 0,
            "nodes": 1,
        }

    @classmethod
    def dry_run(cls, settings: Any, setup: Setup) -> Mapping[str, Any] | None:
        """Any framework's own config, for `--dry-run --json`."""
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
        environments = self.setup.environments
        return spread(
            function, requests, lambda r: environments.get(r.task.environment) if r.task else None
        )

    @final
    def fill_batch(self, roll_out: RollOut) -> tuple[list[Group], dict[str, Any]]:
        """The groups to train on, none if the step has no signal, and the step's metrics so far.

        `roll_out(count)` draws, scores and records that many groups. The refill is capped.
        """
        from gym_core.training.step import fill_batch

        return fill_batch(self.settings, roll_out)

    @final
    def finish_step(self, run: Run, metrics: Mapping[str, Any]) -> bool:
        """End a step, evaluate and save as due, and say whether the stage is over."""
        due = run.end_step(metrics)
        if due.evaluate:
            run.evaluate(self)
        if due.save:
            run.save(self)
        return due.stop
