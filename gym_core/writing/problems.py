"""A candidate's problems, as the gate's stages draw them. None is among those that `check` saw."""

from functools import cached_property
from typing import Any

from gym_core.checking.trial import LEVELS
from gym_core.contracts.environment import AnyEnvironment
from gym_core.problems import seeding

COUNT = 24
"""At each level."""


class Posed:
    def __init__(self, environment: AnyEnvironment, level: int, index: int) -> None:
        self.environment, self.level = environment, level
        self.task = environment.task(level, split="gate", index=index)

    @cached_property
    def problem(self) -> Any:
        return self.environment.problem(self.task)

    @cached_property
    def messages(self) -> list[dict[str, str]]:
        question = self.environment.question(self.problem)
        return seeding.messages(self.environment, self.problem, question, None)

    @property
    def prompt(self) -> str:
        return "\n".join(message["content"] for message in self.messages)

    @cached_property
    def reference(self) -> str:
        return str((self.environment.isolation or self.environment).solve(self.problem))


Problems = dict[int, list[Posed]]
"""By level, from the lowest. Each is made when it is first read."""


def problems_of(environment: AnyEnvironment) -> Problems:
    levels = sorted({min(level, environment.highest_level) for level in LEVELS})
    return {level: [Posed(environment, level, n) for n in range(COUNT)] for level in levels}


def examples(problems: Problems) -> list[Posed]:
    """Return a few to show to a model: two of the lowest level, one higher, one of the highest."""
    levels = list(problems.values())
    return [*levels[0][:2], levels[len(levels) // 2][2], levels[-1][3]]
