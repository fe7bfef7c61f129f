import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from random import Random
from typing import Any, Literal

from pydantic import Field

from gym_core import (
    Context,
    Curriculum,
    CurriculumSettings,
    Dataset,
    Demonstration,
    Environment,
    Imitate,
    InputError,
    Levels,
    RunError,
    Simulator,
    Task,
)
from gym_core.experience import Recorded, Trajectory, read_trajectories

_NAMED = 5


class ImitationSettings(CurriculumSettings):
    steps: int = Field(20, ge=1, le=10**9, description="Supervised steps.")
    batch: int = Field(16, ge=1, le=65536, description="Examples in a step.")
    levels: Levels = Field((0, 1), description="One level, or a range.")
    learning_rate: float | None = Field(None, ge=0, description="By default, the trainer's.")
    demonstrations: int | None = Field(
        None, ge=1, le=1_000_000, description="A fixed set of this many problems or episodes."
    )
    trajectories: str | None = Field(None, description="A file of episodes, as that set.")
    shuffle: Literal["examples", "batches"] = Field(
        "examples", description="`batches` keeps an episode's turns together, which is cheaper."
    )

    def shrunk(self) -> dict[str, Any]:
        return {"demonstrations": 1} if self.demonstrations or self.trajectories else {}


class Imitation(Curriculum):
    """One supervised stage: on new problems at every step, or on a fixed set of demonstrations."""

    Settings = ImitationSettings
    settings: ImitationSettings

    def __init__(
        self, settings: ImitationSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        self._levels = {id: each.levels(*settings.levels) for id, each in environments.items()}
        self._turns: dict[int, tuple[list[int], Counter[tuple[str, int]]]] = {}
        self._recorded = self._read_file()
        if not self._recorded:
            self.ids = self._with_solvers()

    def next_stage(self, context: Context) -> Imitate | None:
        if context.round:
            return None
        if self.settings.demonstrations or self._recorded:
            return self.epochs(context, context.steps, self._fixed_set(context))
        size = self.settings.batch

        def batch(step: int) -> list[Demonstration]:
            indices = range(step * size, (step + 1) * size)
            return [context.demonstrate(self.task(context, index)) for index in indices]

        return Imitate(context.steps, batch, self.settings.learning_rate)

    def task(self, context: Context, index: int) -> Task:
        id, level = self._chosen(context.seed, index)
        if isinstance(
            self.environments[id], Dataset
        ):  # counted by themselves, its rows fill epochs
            turns, counts = self._turns.setdefault(context.seed, ([], Counter()))
            while len(turns) <= index:
                turns.append(counts[chosen := self._chosen(context.seed, len(turns))])
                counts[chosen] += 1
            index = turns[index]
        return Task(id, level, index=index)

    def _chosen(self, seed: int, index: int) -> tuple[str, int]:
        rng = Random(f"{seed}:{index}")
        weights = [self.weights[id] for id in self.ids] if self.weights else None
        id = rng.choices(self.ids, weights)[0] if weights else rng.choice(self.ids)
        return id, rng.choice(self._levels[id])

    def trajectories(self, context: Context) -> tuple[Callable[[int], Trajectory], int]:
        """The fixed set's episodes by number, and their count. A smaller set is a prefix."""
        count = self.settings.demonstrations
        if not self._recorded:
            return lambda n: Trajectory.of_expert(
                context.request(self.task(context, n))
            ), count or 0
        posed = [(context.pose(each.environment.id, each.problem), each) for each in self._recorded]
        kept = [Trajectory(request, each.actions) for request, each in posed if request]
        if len(kept) < len(posed):
            left_out = len(posed) - len(kept)
            logging.getLogger(__name__).warning(
                "left out %d trajectories that are held out", left_out
            )
        if not kept:
            raise RunError("every trajectory in the file starts from a held-out problem")
        return kept.__getitem__, min(count or len(kept), len(kept))

    def epochs(
        self, context: Context, steps: int, examples: Sequence[Demonstration], size: int = 0
    ) -> Imitate:
        """Pass over the examples again and again, each time in a new order."""
        size, total = size or self.settings.batch, len(examples)

        @lru_cache(maxsize=2)
        def order(epoch: int) -> list[Demonstration]:
            rng = Random(f"{context.seed}:epoch {epoch}")
            if self.settings.shuffle == "examples":
                return rng.sample(examples, total)
            # The first run fills the batch that the last epoch left open.
            first, spare = rng.randrange(total), min(total, -epoch * total % size)
            turned = [*examples[first:], *examples[:first]]
            runs = [turned[start : start + size] for start in range(spare, total, size)]
            runs[:-1] = rng.sample(runs[:-1], len(runs[:-1]))
            return [*turned[:spare], *chain.from_iterable(runs)]

        def batch(step: int) -> list[Demonstration]:
            return [order(n // total)[n % total] for n in range(step * size, (step + 1) * size)]

        return Imitate(steps, batch, self.settings.learning_rate)

    def _fixed_set(self, context: Context) -> list[Demonstration]:
        trajectory, count = self.trajectories(context)
        examples = []
        for index in range(count):
            task = self.task(context, index)
            if self._recorded or self.environments[task.environment].in_steps:
                examples += trajectory(index).demonstrations()
            else:
                examples.append(context.demonstrate(task))
        return examples

    def _with_solvers(self) -> list[str]:
        """A glob or a suite may hold a few environments that have none."""
        unsolved = [id for id in self.environments if not self._has_solver(id)]
        if len(unsolved) == len(self.ids):
            raise InputError(f"{unsolved[0]} has no solver, so there are no answers to imitate")
        if unsolved:
            names = ", ".join(unsolved[:_NAMED]) + (", …" if unsolved[_NAMED:] else "")
            logging.getLogger(__name__).warning(
                "imitation leaves out the environments that have no solver (%d of %d): %s",
                *(len(unsolved), len(self.ids), names),
            )
        return [id for id in self.ids if id not in unsolved]

    def _has_solver(self, id: str) -> bool:
        environment = self.environments[id]
        if environment.simulator:  # to play an episode may take seconds
            return environment.simulator.expert is not Simulator.expert
        return environment.sample(self._levels[id][0]).reference is not None

    def _read_file(self) -> list[Recorded]:
        def named(id: str) -> Environment[Any, Any]:
            if not (id in self.environments and self.environments[id].in_steps):
                raise InputError(
                    f"{id[:80]!r} is not the id of an environment that this run plays in steps"
                )
            return self.environments[id]

        if self.settings.trajectories is None:
            return []
        try:
            recorded = read_trajectories(self.settings.trajectories, named)
        except InputError as error:
            raise InputError(str(error), ("trajectories",)) from None
        if (self.settings.demonstrations or 0) > len(recorded):
            raise InputError(f"the file holds only {len(recorded)}", ("demonstrations",))
        return recorded
