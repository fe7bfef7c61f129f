"""A user's environment with a benchmark, limits for the engineer, and knobs of every kind."""

from typing import Literal

from pydantic import Field

from gym_core import Environment, Params
from gym_core_algorithms.sorting import Numbers, Sorting


class Shape(Params):
    count: int = Field(ge=2, le=50)
    spread: int = Field(100, ge=10)
    noise: float = Field(0.5, gt=0, lt=1)
    order: Literal["any", "falling"] = "any"
    name: str = ""


class Marked(Environment[Shape, Numbers]):
    prompt, verify, solve = Sorting.prompt, Sorting.verify, Sorting.solve

    def params(self, difficulty):
        return Shape(count=difficulty + 2)

    def generate(self, params, rng):
        if params.spread > 5000:
            raise OverflowError("too wide")
        return Numbers(tuple(rng.choices(range(params.spread), k=params.count)))

    def feasible(self, params):
        return params.count * params.noise <= 2

    def benchmark(self):
        for index in range(3):
            task = self.task(index, split="benchmark")
            yield task, self.problem(task)
