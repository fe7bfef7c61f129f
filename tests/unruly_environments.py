"""Environments that misbehave when the answer tells them how."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from gym_core import Dynamics, Environment, Illegal, Params, Verdict

print("noise on import")
_leaked = []


class Size(Params):
    most: int


@dataclass(frozen=True)
class Word:
    text: str


def misbehave(how):
    match how.split():
        case ["loop"]:
            sum(range(10**18))  # in C, where no signal handler runs
        case ["mark", file]:
            misbehave(f"spawn {file}")
            misbehave("loop")
        case ["spawn", file]:
            kinds = ({}, {"start_new_session": True}, {"env": {}})
            pids = [subprocess.Popen(["/bin/sleep", "600"], **kind).pid for kind in kinds]
            Path(file).write_text(" ".join(map(str, [os.getpid(), *pids])))
        case ["fork"]:
            os.fork()
        case ["fork", "in", "C"]:
            ctypes.PyDLL(None).fork()
        case ["meet", mine, theirs]:
            Path(mine).touch()
            while not Path(theirs).exists():
                time.sleep(0.01)
        case ["memory"]:
            hoard = []
            while True:
                hoard.append(bytearray(2**24))
        case ["leak"]:
            _leaked.append(bytearray(150 * 2**20))
        case ["killed"]:
            os.kill(os.getpid(), signal.SIGKILL)
        case ["recurse"]:
            misbehave(how)
        case ["segfault"]:
            ctypes.string_at(0)
        case ["exit"]:
            sys.exit(3)
        case ["vanish"]:
            os._exit(4)
        case ["print"]:
            print("noise from Python", flush=True)
            os.write(1, b"noise from C\n")
        case ["input"]:
            input()


class Unruly(Environment[Size, Word]):
    """The problem's word is the right answer. From level 1, the generator misbehaves too."""

    def params(self, difficulty):
        return Size(most=difficulty)

    def generate(self, params, rng):
        misbehave(("fine", "loop", "memory", "segfault", "exit", "print")[params.most])
        return Word(f"w{rng.randrange(10**6)}")

    def prompt(self, problem):
        return f"Say {problem.text}."

    def verify(self, problem, answer):
        misbehave(answer)
        if answer == "nan":
            return Verdict("wrong", float("nan"))
        if answer == "bare":
            return float("nan")
        return Verdict.exact(answer == problem.text)

    def solve(self, problem):
        return None if problem.text == "unsolved" else problem.text


class _Counting(Dynamics):
    def start(self, problem):
        return 0

    def goal(self, problem):
        return "Count to 2."

    def observe(self, state):
        misbehave("segfault" if state == 99 else "")
        return str(state)

    def actions(self, state):
        return map(str, range(1, 1000))

    def step(self, state, action):
        misbehave(action)
        if not action.isdecimal():
            raise Illegal("not a number")
        return state + int(action)

    def solved(self, state):
        return state == 2

    def turns(self, problem):
        return 4


class UnrulyGame(Environment[Size, Word]):
    dynamics = _Counting()

    def params(self, difficulty):
        return Size(most=difficulty)

    def generate(self, params, rng):
        return Word("")
