"""ScienceWorld's 30 tasks (arXiv 2203.07540)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Any, ClassVar

from pydantic import Field
from scienceworld.constants import JAR_PATH

from gym_core import Illegal, Params, Verdict
from gym_core_agents.jvm import OnAPath, OnTheJvm, java
from gym_core_agents.specs import SCIENCE

_HELP = ("teleportAction,openDoors,selfWateringFlowerPots", "openDoors", "")
_LONGEST_ACTION = 200


class Rung(Params):
    level: int = Field(ge=0, le=2, description="0 has teleporting, 1 open doors, and 2 no help.")


@dataclass(frozen=True)
class Variation:
    task: str
    number: int
    simplifications: str
    gold: tuple[str, ...] = ()


def _loaded(classes: Any, problem: Variation, *, gold: bool) -> Any:
    server = classes.scienceworld.runtime.pythonapi.PythonInterface()
    server.load(problem.task, problem.number, problem.simplifications, gold)
    return server


@cache
def _numbers(task: str, distribution: str) -> list[int]:
    with java(JAR_PATH, 0) as classes:
        server = _loaded(classes, Variation(task, 0, ""), gold=False)
        return list(
            server.getVariationsTrain() if distribution == "in" else server.getVariationsTest()
        )


class Scientist(OnAPath):
    _score = 0.0

    def reset(self, problem: Variation) -> str:
        self.gold, self._seed = problem.gold, problem.number
        with java(JAR_PATH, self._seed) as classes:
            self._server = _loaded(classes, problem, gold=False)
            self._goal = str(self._server.getTaskDescription()).strip()
            return str(self._server.step("look around")).strip()

    def actions(self) -> Iterable[str]:
        with java(JAR_PATH, self._seed):
            return sorted(set(self._server.getValidActionObjectCombinations().toArray()))

    def step(self, action: str) -> str:
        action = " ".join(action.split())
        if len(action) > _LONGEST_ACTION or action.lower() in ("reset task", "exit", "quit"):
            raise Illegal("the game does not know it")
        self.taken += (action,)
        with java(JAR_PATH, self._seed + len(self.taken)):
            seen = str(self._server.step(action)).strip()
            self._score = round(self._server.getScore(), 2)
            self.done = self._server.getCompleted() or not 0 <= self._score < 1
        return seen

    def verdict(self) -> Verdict:
        if self._score < 0:
            return Verdict.wrong("failed", "the task is failed")
        if self._score >= 1:
            return Verdict.correct()
        return Verdict.wrong("unfinished", "the task is not done", self._score)


class ScienceWorld(OnTheJvm[Rung, Variation]):
    simulator = Scientist
    max_difficulty = 2
    science: ClassVar[str]

    def params(self, difficulty: int) -> Rung:
        return Rung(level=difficulty)

    def generate(self, params: Rung, rng: Random) -> Variation:
        number = rng.choice(_numbers(self.science, self.settings.distribution))
        problem = Variation(self.science, number, _HELP[params.level])
        with java(JAR_PATH, number) as classes:
            gold = _loaded(classes, problem, gold=True).getGoldActionSequence()
            return replace(problem, gold=tuple(" ".join(action.split()) for action in gold))


@cache
def __getattr__(name: str) -> type[ScienceWorld]:
    if (task := name.replace("_", "-")) not in SCIENCE:
        raise AttributeError(name)
    return type(name, (ScienceWorld,), {"science": task, "__module__": __name__})
