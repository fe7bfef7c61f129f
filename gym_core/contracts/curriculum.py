"""The curriculum contract, and the stages that a curriculum hands to a trainer."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, ClassVar, final

from pydantic import Field

from gym_core.config.trainer_settings import TrainerSettings
from gym_core.contracts.environment import Environments
from gym_core.contracts.policy import Demonstration, Policy
from gym_core.contracts.rollout import Allotment, Group, Request
from gym_core.contracts.settings import Settings as BaseSettings
from gym_core.contracts.task import Task


@dataclass(frozen=True)
class Reinforce:
    """A stage of RL on the tasks that the curriculum samples."""

    steps: int


@dataclass(frozen=True)
class Imitate:
    """A stage of supervised steps."""

    steps: int
    batch: Callable[[int], Sequence[Demonstration]]
    """The data of the stage's step 0, 1, 2 and so on: the same each time it is asked."""
    learning_rate: float | None = None


Stage = Reinforce | Imitate


@dataclass(frozen=True, kw_only=True)
class Context:
    """What the run offers a curriculum between stages."""

    round: int
    """How many stages this curriculum has finished."""
    steps: int
    """The curriculum's `steps`, else the trainer's."""
    seed: int
    environments: Environments
    policy: Policy
    folder: Path
    """Kept with the checkpoint, and put back as it was on resume."""
    evaluate: Callable[[Sequence[Task]], list[Group]]
    """The current policy's result on each task, from a stream apart from training's.

    None of the prompts is in the run's evaluation set.
    """
    demonstrate: Callable[[Task], Demonstration]
    """The reference for a task that has an index; never one of the held-out prompts.

    For an environment in steps, it is one turn of the expert's episode.
    """
    request: Callable[[Task], Request]
    """The request that `demonstrate` answers; in steps, the first turn."""
    validation_requests: Callable[[Sequence[Task]], list[Request]]
    """The requests that `evaluate` asks."""
    pose: Callable[[str, Any], Request | None]
    """The request for an environment's id and a given problem, or None if it is held out."""
    progress: Callable[[str], AbstractContextManager[Callable[[int, int], None]]]
    """Shows a titled job, and gives a function to tell how much of how much is done."""
    log: Callable[[str, Mapping[str, Any]], object]
    """Logs an event of the curriculum's own kind."""
    refusal: Callable[[Task], str | None]
    """Makes one such problem, and says why it could not be trained on, if so."""
    initial_policy: Callable[[], AbstractContextManager[Policy]]
    log_round: Callable[[Mapping[str, Any], Mapping[str, str]], None]
    """Logs a `round` event with these fields, and keeps it with these text files, by name."""
    trainer: TrainerSettings
    reward: str
    """The reward, in words."""
    simulated: bool
    rehearsal: bool = False
    """Whether the model is a random stand-in, so that nothing it writes is of use."""


@dataclass(frozen=True)
class Forecast:
    """The most work that a curriculum will ask for. A dry run adds these up."""

    steps: int
    reinforced_steps: int = 0
    stages: int = 1
    tokens: int = 0
    """Generated between its stages."""
    longest_reply: int | None = None
    """The highest `max_tokens` of its own requests to the policy."""


class CurriculumSettings(BaseSettings):
    steps: int | None = Field(None, ge=1, le=10**9, description="By default, the trainer's.")

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        """Whether a resumed run may have another value at this key of the block."""
        return key[0] == "steps"

    def shrunk(self) -> dict[str, Any]:
        """The counts that a rehearsal lowers. It cuts each stage's steps and batches by itself."""
        return {}


def weights_of(environments: Environments) -> dict[str, float]:
    given = {id: environment._weight for id, environment in environments.items()}
    return {id: weight or 1.0 for id, weight in given.items()} if any(given.values()) else {}


class Curriculum:
    """Decides what is trained on next. By default, one stage of RL on `sample`'s tasks.

    It is built before any model loads, so `__init__` is the place to raise `InputError`.
    """

    Settings: ClassVar[type[CurriculumSettings]] = CurriculumSettings
    rehearsable: ClassVar[bool] = False
    """`sample` and `end_step` touch nothing but `state`, so a copy may be run to draw ahead."""

    def __init__(self, settings: CurriculumSettings, environments: Environments) -> None:
        self.settings: Any = settings
        self.environments = environments
        self.ids = list(environments)
        self.weights = weights_of(environments)
        """By id, if the config gives any. The core applies them to what `sample` draws."""
        self.state: dict[str, Any] = {}
        """All that changes during a run, as JSON. The core saves and restores it."""
        self._caps: Mapping[str, int] = {}

    @final
    def top(self, id: str) -> int:
        """The highest level that may be drawn: the environment's, lowered by any cap.

        It can fall between two calls of `sample`, and rise on a resume, so ask each time. The
        core lowers a task above it to this level.
        """
        cap = self._caps.get(id)
        return self.environments[id].highest_level if cap is None else cap

    def next_stage(self, context: Context) -> Stage | None:
        """The stage for `context.round`, or None when done. A resumed run asks again."""
        return Reinforce(context.steps) if context.round == 0 else None

    def forecast(self, steps: int, trainer: TrainerSettings, turns: int) -> Forecast:
        """The most work it will ask for. `steps` is as in the context; a rollout has `turns`."""
        return Forecast(steps, steps * (type(self).sample is not Curriculum.sample))

    def validation_tasks(self, seed: int) -> Sequence[Task]:
        """The tasks that it will give `context.evaluate`. No stage trains on those prompts."""
        return ()

    def sample(self, rng: Random) -> Task:
        """The next task of a reinforcement stage."""
        raise NotImplementedError(f"{type(self).__name__} gave a Reinforce stage but no sample()")

    def keeps(self, task: Task, rng: Random) -> bool:
        """Whether to train on a data set's row, `task.params["row"]`, or skip it in this epoch."""
        return True

    def allot(self, task: Task) -> Allotment | None:
        """The size of the task's group, or None for the trainer's.

        It is asked before and after the task gets its seed, and must change no state.
        """
        return None

    def own_update(self, rollouts: int | None) -> dict[str, Any]:
        """The settings with which it allots, where the trainer's block names no objective.

        `rollouts` is the size of a group, if that block gives one.
        """
        return {}

    def observe(self, group: Group) -> None:
        """See a group, before any filtering."""

    def end_step(self) -> None:
        """Follows every step, even one with no update: the only place where difficulty moves."""

    def inherit(self, state: Mapping[str, Any], ids: Sequence[str]) -> None:
        """In a branch with other environments or settings, take over the state of the parent's.

        `ids` are the parent's environments. By default, a mapping that has just those keys keeps
        what it knows of those that stay, and a new environment starts as in a new run.
        """

        def merged(old: Any, new: Any) -> Any:
            if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
                return old
            if old.keys() == set(ids) and new.keys() == self.environments.keys():
                return {id: old.get(id, fresh) for id, fresh in new.items()}
            return {**new, **{key: merged(value, new.get(key)) for key, value in old.items()}}

        self.state = merged(state, self.state)

    def describe(self) -> Mapping[str, Mapping[str, float]]:
        """What to log for each environment id: `low` and `high`, where there is a range."""
        return {}
