from collections.abc import Mapping
from random import Random
from typing import Any

from pydantic import Field

from gym_core import (
    Context,
    Curriculum,
    CurriculumSettings,
    Demonstration,
    Environment,
    Imitate,
    InputError,
    Levels,
    Task,
)


class ImitationSettings(CurriculumSettings):
    steps: int = Field(20, ge=1)
    batch: int = Field(16, ge=1, le=65536)
    levels: Levels = (0, 1)
    learning_rate: float | None = Field(None, ge=0)


class Imitation(Curriculum):
    """One supervised stage, with new problems and their reference answers at every step."""

    Settings = ImitationSettings
    settings: ImitationSettings

    def __init__(
        self, settings: ImitationSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        self._levels = {id: each.levels(*settings.levels) for id, each in environments.items()}
        for id, environment in environments.items():
            if environment.sample(self._levels[id][0]).reference is None:
                raise InputError(f"{id} has no solver, so there are no answers to imitate")

    def next_stage(self, context: Context) -> Imitate | None:
        if context.round:
            return None
        size = self.settings.batch

        def demonstration(index: int) -> Demonstration:
            rng = Random(f"{context.seed}:{index}")
            id = rng.choice(self.ids)
            return context.demonstrate(Task(id, rng.choice(self._levels[id]), index=index))

        def batch(step: int) -> list[Demonstration]:
            return [demonstration(step * size + place) for place in range(size)]

        return Imitate(context.steps, batch, self.settings.learning_rate)
