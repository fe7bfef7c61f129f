"""Environments in Python as people write it."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, TypeVar

from gym_core import Dynamics, Environment, Illegal, Params, Verdict, parse

T = TypeVar("T")


class Size(Params):
    size: int = 1


@dataclass(frozen=True)
class Number:
    value: int


class Echoing(Environment[Size, T], Generic[T]):
    """An author's own base class, with the problem's type left open."""

    def params(self, difficulty):
        return Size(size=difficulty + 1)

    def prompt(self, problem):
        return f"Say {problem.value % 10**9}"

    def verify(self, problem, answer):
        return Verdict.exact(parse.integer(answer) == problem.value % 10**9)

    def solve(self, problem):
        return str(problem.value % 10**9)


class Echo(Echoing[Number]):
    def generate(self, params, rng):
        return Number(rng.randrange(10**9))


class Vast(Echo):
    def generate(self, params, rng):
        return Number(10**5000 + rng.randrange(10**9))


class OddNumbers(Echo):
    def verify(self, problem, answer):
        import numpy

        metrics = {"share": numpy.float32(0.5), "count": numpy.int64(3), "third": Fraction(1, 3)}
        score = Fraction(1, 4) if answer[-1] in "02468" else numpy.float32(0.75)
        return Verdict("wrong", score, "value", metrics=metrics)


class Silent(Echo):
    def prompt(self, problem):
        f"Say {problem.value}"  # noqa: B021


class Chatty(Echo):
    def params(self, difficulty):
        print("params at", difficulty)
        return Size()


class IntoTheWall(Illegal):
    def __init__(self, row, column):
        super().__init__(f"a wall is at {row}, {column}")


class _Bumping(Dynamics):
    def start(self, problem):
        return 0

    def goal(self, problem):
        return f"Go {problem.value}"

    def observe(self, state):
        return f"At {state}"

    def actions(self, state):
        return ["on"]

    def step(self, state, action):
        if action != "on":
            raise IntoTheWall(1, 2)
        return state + 1

    def solved(self, state):
        return state == 1

    def turns(self, problem):
        return 3


class Corridor(Environment[Size, Number]):
    dynamics = _Bumping()
    params, generate = Echo.params, Echo.generate
