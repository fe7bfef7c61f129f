"""The trainer contract, the run that it calls back into, and the usual loop of steps."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, NamedTuple, TypeVar, final

from gym_core.contracts.curriculum import Imitate, Reinforce, Stage
from gym_core.contracts.environment import Environments, spread
from gym_core.contracts.objective import Advantage, Loss
from gym_core.contracts.policy import Demonstration, Policy
from gym_core.contracts.rollout import Group, Played, Refusal, Request
from gym_core.contracts.trainer_settings import TrainerSettings
from gym_core.errors import InputError, Obstacles, RunError

T = TypeVar("T")
Timings = defaultdict[str, float]
RollOut = Callable[[int], Sequence[Group]]
"""Draws that many tasks, and gives their groups, scored and recorded."""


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
    advantage: Advantage | None = None
    loss: Loss | None = None
    """The plugins that the trainer's block names."""
    long_requests: Sequence[Request] = ()
    """Those with a `max_tokens` of their own that the run will ask, such as a benchmark's."""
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
    def step(self) -> int:
        """How many steps are done, over all stages."""
        return self.stage_step

    @abstractmethod
    def draw(self, count: int) -> list[Request]:
        """The curriculum's next tasks, as prompts.

        Where it sets the sizes of groups, as many come as fill `count` groups of the usual size.
        """

    @abstractmethod
    def score(self, request: Request, replies: Played) -> Group:
        """Verify and reward a drawn request's rollouts."""

    def score_all(self, requests: Sequence[Request], replies: Sequence[Played]) -> list[Group]:
        """`score` for many requests at once, which keeps every worker process busy."""
        return [self.score(*pair) for pair in zip(requests, replies, strict=True)]

    @abstractmethod
    def record(self, groups: Sequence[Group]) -> None:
        """Take every group exactly once, before any filtering."""

    def carry(self, requests: Sequence[Request]) -> None:  # noqa: B027
        """Name all that are drawn and not recorded. After a resume, `draw` gives them first."""

    def interruptible(self) -> AbstractContextManager[Callable[[], None]]:
        """A block, such as a step's rollouts, that changes no weights and may be given up.

        Call the function that it gives while waiting. After a signal, that saves the run as it
        was when the block began, and raises.
        """
        return nullcontext(lambda: None)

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
            "tokens": None,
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
        settings = self.settings
        drawn: list[Group] = []
        if settings.objective.refill:
            for _ in range(1 + settings.max_refills):
                drawn += roll_out(settings.draw_prompts or settings.prompts)
                kept, room = [], settings.prompts * settings.rollouts
                for group in drawn:
                    if room > 0 and group.informative:
                        kept.append(group)
                        room -= _size(group.request, settings)
                if room <= 0:
                    break
        else:
            drawn += roll_out(settings.prompts)
            kept = [group for group in drawn if not group.failed]
        if not any(group.informative for group in kept):
            return [], {"trained_groups": 0, "skipped": _why_no_signal(drawn)}
        return kept, {"trained_groups": len(kept)}

    @final
    def finish_step(self, run: Run, metrics: Mapping[str, Any]) -> bool:
        """End a step, evaluate and save as due, and say whether the stage is over."""
        due = run.end_step(metrics)
        if due.evaluate:
            run.evaluate(self)
        if due.save:
            run.save(self)
        return due.stop


class StepTrainer(Trainer):
    """A trainer that supplies only `generate` and one update of each kind."""

    def begin(self, stage: Stage) -> None:
        """Called before a stage's first step, and not again on resume."""

    @abstractmethod
    def update(self, groups: Sequence[Group]) -> dict[str, float]:
        """Learn from groups of which at least one is informative, and return metrics."""

    @abstractmethod
    def supervise(self, batch: Sequence[Demonstration]) -> dict[str, float]:
        """Take one supervised step, and return metrics that include `loss`."""

    def reinforce(self, stage: Reinforce, run: Run) -> None:
        self._drive(stage, run, lambda timings: self._reinforce_step(run, timings))

    def imitate(self, stage: Imitate, run: Run) -> None:
        def step(timings: Timings) -> dict[str, float]:
            with _timed(timings, "draw"):
                batch = stage.batch(run.stage_step)
            with _timed(timings, "update"):
                return self.supervise(batch)

        self._drive(stage, run, step)

    def _drive(self, stage: Stage, run: Run, step: Callable[[Timings], dict[str, Any]]) -> None:
        if run.stage_step == 0:
            self.begin(stage)
        while True:
            timings: Timings = defaultdict(float)
            if self.finish_step(run, {**step(timings), "time": timings}):
                return

    def _reinforce_step(self, run: Run, timings: Timings) -> dict[str, Any]:
        kept, metrics = self.fill_batch(lambda count: self._roll_out(run, count, timings))
        if not kept:
            return metrics
        with _timed(timings, "update"):
            return {**metrics, **self.update(kept)}

    def _roll_out(self, run: Run, count: int, timings: Timings) -> list[Group]:
        with _timed(timings, "draw"):
            requests = run.draw(count)
        with _timed(timings, "generate"):
            replies = self._play_groups(requests)
        with _timed(timings, "score"):
            groups = run.score_all(requests, replies)
            run.record(groups)
        return groups

    def _play_groups(self, requests: Sequence[Request]) -> list[Played]:
        """Groups of one size are played together."""
        by_size: defaultdict[int, list[int]] = defaultdict(list)
        for place, request in enumerate(requests):
            by_size[_size(request, self.settings)].append(place)
        played: dict[int, Played] = {}
        for size, places in by_size.items():
            asked = [requests[place] for place in places]
            replies = self.play(asked, samples=size, temperature=self.settings.temperature)
            played.update(zip(places, replies, strict=True))
        return [played[place] for place in range(len(requests))]


def _size(request: Request | None, settings: TrainerSettings) -> int:
    return request.rollouts(settings.rollouts) if request else settings.rollouts


@contextmanager
def _timed(timings: Timings, name: str) -> Iterator[None]:
    start = perf_counter()
    yield
    timings[name] += perf_counter() - start


def _why_no_signal(groups: Sequence[Group]) -> str:
    rollouts = [rollout for group in groups if not group.failed for rollout in group.rollouts]
    if not rollouts:
        return "a verifier or a request failed in every group"
    if all(rollout.correct for rollout in rollouts):
        cause = "all right, so the problems are too easy"
    elif any(rollout.correct for rollout in rollouts):
        cause = "each all right or all wrong"
    elif all(rollout.cut_off for rollout in rollouts):
        cause = "all cut off; raise trainer.max_response_tokens, or warm-start with imitation"
    elif all(rollout.verdict.status == "malformed" for rollout in rollouts):
        cause = "no readable answer; warm-start with imitation"
    else:
        cause = "none right, so the problems are too hard"
    return f"every group was uniform: {cause}"
