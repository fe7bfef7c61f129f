"""The adaptive difficulty of RLVE (arXiv 2511.07317)."""

from collections.abc import Mapping
from random import Random
from typing import Any

from pydantic import Field

from gym_core import Curriculum, CurriculumSettings, Environment, Group, Task
from gym_core_difficulty.start import Start
from gym_core_difficulty.success import Follow, successes


class WindowSettings(CurriculumSettings):
    threshold: float = Field(0.9, gt=0, le=1, description="The accuracy that raises the top.")
    window: int = Field(4, ge=1, le=10**9, description="How many levels are drawn from.")
    min_prompts: int = Field(8, ge=1, le=10**9, description="Groups at the top before a check.")
    start: Start = None
    follow: Follow = "correct"


class SlidingWindow(Curriculum):
    """Each environment has a top level, which rises when the model is accurate enough there."""

    Settings = WindowSettings
    settings: WindowSettings
    rehearsable = True

    def __init__(
        self, settings: WindowSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        starts = settings.start.levels(environments) if settings.start else {}
        self.state = {id: _uncounted(high=starts.get(id, 0)) for id in environments}

    def sample(self, rng: Random) -> Task:
        id = rng.choice(self.ids)
        return Task(id, rng.randint(*self._bounds(id)))

    def observe(self, group: Group) -> None:
        top = self.state[group.task.environment]
        if group.task.level == top["high"]:
            top["groups"] += 1
            top["attempts"] += len(group.rollouts)
            top["right"] += successes(group, self.settings.follow)

    def end_step(self) -> None:
        for id, top in self.state.items():
            # The paper's 8 × rollouts attempts are 8 groups.
            if top["groups"] >= self.settings.min_prompts:
                mastered = top["right"] / top["attempts"] >= self.settings.threshold
                high = min(top["high"] + mastered, self.environments[id].highest_level)
                self.state[id] = _uncounted(high)

    def describe(self) -> dict[str, dict[str, float]]:
        bounds = zip(self.ids, map(self._bounds, self.ids), strict=True)
        return {id: {"low": low, "high": high} for id, (low, high) in bounds}

    def _bounds(self, id: str) -> tuple[int, int]:
        # The state keeps the level that was earned, for when a cap is lifted.
        high = min(self.state[id]["high"], self.top(id))
        return max(0, high - self.settings.window + 1), high


def _uncounted(high: int) -> dict[str, Any]:
    return {"high": high, "groups": 0, "attempts": 0, "right": 0}
