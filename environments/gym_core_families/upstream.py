"""The base of an environment whose levels are those of another gym."""

from typing import TypeVar

from pydantic import Field

from gym_core import Environment, Params

MAX_LEVEL = 1000
ProblemT = TypeVar("ProblemT")


class Rung(Params):
    level: int = Field(ge=0, le=MAX_LEVEL, description="The step of upstream's own ladder.")


class OnUpstreamLevels(Environment[Rung, ProblemT]):
    def params(self, difficulty: int) -> Rung:
        return Rung(level=difficulty)

    def feasible(self, params: Rung) -> bool:
        return self.span[0] <= params.level <= self.span[0] + self.highest_level
