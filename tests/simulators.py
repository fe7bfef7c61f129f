"""Simulators that write what is done to them into a file, from whichever process they are in."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from gym_core import (
    Environment,
    Illegal,
    Params,
    Replayed,
    Settings,
    Simulator,
    Verdict,
    tool,
    tool_call,
)


@dataclass(frozen=True)
class Target:
    number: int


def note(path, event):
    if path:
        with Path(path).open("a") as file:
            file.write(f"{event} {os.getpid()}\n")


class Logged(Settings):
    log: str | None = None
    stalls: int = 0
    """So many of the first steps in the log hang, whatever their action."""


class _Counting(Simulator):
    """Say `up` until the hidden number is reached."""

    def reset(self, problem):
        note(self.settings.log, "reset")
        self.target, self.count = problem.number, 0
        return "0"

    def goal(self):
        return "Count."

    def step(self, action):
        note(self.settings.log, "step")
        if (stalls := self.settings.stalls) and Path(self.settings.log).read_text().count(
            "step"
        ) <= stalls:
            time.sleep(600)
        match action.split():
            case ["up"]:
                self.count += 1
            case ["drop"]:
                raise ConnectionResetError("the line went dead")
            case ["hang"]:
                time.sleep(600)
            case ["exit"]:
                os._exit(3)
            case ["no"]:
                raise Illegal("not that")
            case ["clock"]:
                return str(time.time_ns())
            case ["spawn"]:
                command = [sys.executable, "-c", "import time; time.sleep(600)"]
                return str(subprocess.Popen(command, start_new_session=True).pid)
            case ["await", path]:
                while not Path(path).exists():
                    time.sleep(0.02)
            case _:
                return repr(action)
        self.done = self.count == self.target
        return str(self.count)

    def verdict(self):
        short = not self.done and Verdict.wrong("short", "too few", self.count / self.target)
        return short or Verdict.correct()

    def actions(self):
        return ["up", "a", "b", "c", "d"]

    def expert(self):
        return "up"

    def close(self):
        note(self.settings.log, "close")


class _Copied(_Counting):
    def copy(self):
        note(self.settings.log, "copy")
        other = type(self)(self.settings)
        other.target, other.count = self.target, self.count
        return other


class _Shared(_Counting):
    def copy(self):
        return self


class _Adding(_Copied):
    @tool
    def add(
        self,
        by: Annotated[int, Field(ge=1, description="How much.")],
        json: Literal["a", "b"] = "a",
    ) -> dict:
        """Add to the count."""
        self.count += by
        self.done = self.count == self.target
        return {"count": self.count}

    def verdict(self):
        return Verdict.exact(self.done)

    def expert(self):
        return tool_call("add", by=1)


class _Fragile(_Adding):
    @tool
    def divide(self, by: int) -> float:
        return 1 / by


class _Writing(_Counting):
    @tool
    def write(self, note: str | None, times: int = 1) -> str:
        """Write a note."""
        return "|".join([str(note)] * times)


class Counter(Environment[Params, Target]):
    Settings = Logged
    simulator = _Counting
    max_difficulty = 0

    def params(self, difficulty):
        return Params()

    def generate(self, params, rng):
        return Target(rng.randint(20, 29))


class CopiedCounter(Counter):
    simulator = _Copied


class SharedCounter(Counter):
    simulator = _Shared


class Adder(Counter):
    simulator = _Adding


class Notebook(Counter):
    simulator = _Writing


class FragileAdder(Counter):
    simulator = _Fragile


class _Corridor:
    """With the older four values of `step`."""

    def __init__(self, length):
        self.left = length

    def step(self, action):
        note(os.environ["CORRIDOR_LOG"], "step")
        if action == "drop":
            raise ConnectionResetError("the line went dead")
        self.left -= action == 1
        return f"{self.left} {action!r}", 0.5 * (action == 1), not self.left, {}

    def close(self):
        note(os.environ["CORRIDOR_LOG"], "close")


class _Walking(Replayed):
    verbatim = True

    def reset(self, problem):
        note(os.environ["CORRIDOR_LOG"], "reset")
        return _Corridor(problem.number), "Dark.", {}

    def goal(self, problem):
        return "Walk."

    def describe(self, env, observation, info):
        return observation

    def choices(self, env, observation, info):
        return {"up": 1}

    def won(self, env, observation, info):
        return True

    def turns(self, problem):
        return 30

    def credit(self, state):
        return state.reward / 100


class Corridor(Environment[Params, Target]):
    dynamics = _Walking()
    params, generate, max_difficulty = Counter.params, Counter.generate, 0
