"""The difficulty controller of SCALER (github.com/ALEX-nlp/SCALER)."""

from collections.abc import Mapping
from math import ceil, floor
from random import Random
from typing import Any

from pydantic import Field

from gym_core import Curriculum, CurriculumSettings, Environment, Group, Task
from gym_core_difficulty.start import Start
from gym_core_difficulty.success import Follow, successes


class ScalerSettings(CurriculumSettings):
    target: float = Field(0.5, gt=0, lt=1, description="The accuracy at which the level rests.")
    gain: float = Field(2.0, gt=0, le=1000, description="Levels moved for a unit of accuracy.")
    start: Start = None
    follow: Follow = "correct"


class Scaler(Curriculum):
    """Each environment has a real-valued level, which moves by at most 1 in a step."""

    Settings = ScalerSettings
    settings: ScalerSettings
    rehearsable = True

    def __init__(
        self, settings: ScalerSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        starts = settings.start.levels(environments) if settings.start else {}
        self.state = {id: _uncounted(starts.get(id, 0)) for id in environments}

    def sample(self, rng: Random) -> Task:
        id = rng.choice(self.ids)
        return Task(id, floor(self._level(id) + rng.random()))

    def observe(self, group: Group) -> None:
        known = self.state[group.task.environment]
        known["attempts"] += len(group.rollouts)
        known["right"] += successes(group, self.settings.follow)

    def end_step(self) -> None:
        for id, known in self.state.items():
            if known["attempts"]:
                gap = known["right"] / known["attempts"] - self.settings.target
                move = max(-1, min(self.settings.gain * gap, 1))
                self.state[id] = _uncounted(max(0, min(self._level(id) + move, self.top(id))))

    def describe(self) -> dict[str, dict[str, float]]:
        levels = {id: self._level(id) for id in self.ids}
        return {id: {"low": floor(at), "high": ceil(at), "level": at} for id, at in levels.items()}

    def _level(self, id: str) -> float:
        return float(min(self.state[id]["level"], self.top(id)))


def _uncounted(level: float) -> dict[str, float]:
    return {"level": level, "attempts": 0, "right": 0}
