"""ScienceWorld's 30 tasks (arXiv 2203.07540)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Any, ClassVar, NamedTuple

from pydantic import Field
from scienceworld.constants import JAR_PATH

from gym_core import Illegal, Params, Verdict
from gym_core_agents.jvm import OnAPath, OnTheJvm, java
from gym_core_agents.specs import SCIENCE

_HELP = ("teleportAction,openDoors,selfWateringFlowerPots", "openDoors", "")
_LONGEST_ACTION = 200
_SUBGOAL = re.compile(r"^\d+\t(true|false)\t *(\w+)\t(.*)$", re.MULTILINE)
_NO_WORK = re.compile("Goal(Find|Focus|Move|InRoom|Stay)|(soil|water) in flower pot|as seeds$")
"""The subgoals that are met by naming a thing, or by being somewhere, such as the greenhouse."""
_EXPERIMENTS = {
    "use-thermometer": ("use the thermometer on it", ["use instrument on object"]),
    "measure-melting-point": ("use the thermometer on it", ["use thermometer on substance"]),
    "test-conductivity": (
        "connect both its terminals to wires",
        [
            f"connect the task object's ({end}) to a wire"
            for end in ("terminal1/anode", "terminal2/cathode")
        ],
    ),
    "inclined-plane": (
        "put the block on each plane",
        ["move block to plane 1", "move block to plane 2"],
    ),
    "mendelian-genetics": (
        "grow two plants until they reproduce",
        ["have at least 2 plants as reproducing plants"],
    ),
}
"""For the tasks that end in a choice of two: what must come first, and its subgoals' names."""


class Rung(Params):
    level: int = Field(ge=0, le=2, description="0 has teleporting, 1 open doors, and 2 no help.")


@dataclass(frozen=True)
class Variation:
    task: str
    number: int
    simplifications: str
    gold: tuple[str, ...] = ()


class _Subgoal(NamedTuple):
    met: bool
    kind: str
    name: str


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
    """The package's own score pays for guesses and for doing nothing, so it is only a metric."""

    def reset(self, problem: Variation) -> str:
        self.gold, self._seed = problem.gold, problem.number
        with java(JAR_PATH, self._seed) as classes:
            self._server = _loaded(classes, problem, gold=False)
            self._goal = str(self._server.getTaskDescription()).strip()
            seen = str(self._server.step("look around")).strip()
            self._score = self._first_score = round(self._server.getScore(), 2)
        self._free: list[_Subgoal] | None = None
        """The subgoals when the score first rose. Some are met as soon as any time passes."""
        self._experiment = list[str]()
        for family, (rule, subgoals) in _EXPERIMENTS.items():
            if problem.task.startswith(family):
                self._goal += f" A guess does not count: before you answer, {rule}."
                self._experiment = subgoals
        return seen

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
        if self._free is None and self._score > self._first_score:
            self._free = self._subgoals()
        return seen

    def verdict(self) -> Verdict:
        metrics = {"scienceworld_score": self._score}
        if self._score < 0:
            return Verdict("wrong", 0, ("failed",), "the task is failed", metrics)
        subgoals = self._subgoals()
        if self._score >= 1:
            if {each.name for each in subgoals if each.met}.issuperset(self._experiment):
                return Verdict("correct", 1, metrics=metrics)
            return Verdict("wrong", 0, ("guess",), "it answered without the experiment", metrics)
        work = [
            now.met
            for now, free in zip(subgoals, self._free or subgoals, strict=True)
            if not (free.met or _NO_WORK.search(f"{now.kind} {now.name}"))
        ]
        credit = sum(work) / (len(work) + 1)
        return Verdict("wrong", credit, ("unfinished",), "the task is not done", metrics)

    def _subgoals(self) -> list[_Subgoal]:
        with java(JAR_PATH, self._seed):
            table = str(self._server.getGoalProgressStr())
        return [_Subgoal(met == "true", *names) for met, *names in _SUBGOAL.findall(table)]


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
