"""One sound environment, and a copy of it for each way to break it."""

import ast
import ctypes
import os
import random
import re
import sys
import time
from dataclasses import dataclass, field
from typing import Any

from gym_core import Environment, OverLimit, Params, Unreadable, Unsolved, Verdict, parse


class Digits(Params):
    digits: int


@dataclass(frozen=True)
class Pair:
    left: int
    right: int
    note: Any = field(default=None)


class Sound(Environment[Digits, Pair]):
    def params(self, difficulty):
        return Digits(digits=difficulty + 3)

    def generate(self, params, rng):
        return Pair(rng.randrange(1, 10**params.digits), rng.randrange(1, 10**params.digits))

    def prompt(self, problem):
        return f"Add {problem.left} and {problem.right}. {problem.note or ''}"

    def verify(self, problem, answer):
        return Verdict.exact(parse.integer(answer) == problem.left + problem.right)

    def solve(self, problem):
        return str(problem.left + problem.right)


class ReadsLiterals(Sound):
    """Sound: `literal_eval` compiles the text, and runs none of it."""

    def verify(self, problem, answer):
        try:
            value = ast.literal_eval(answer)
        except (ValueError, SyntaxError, MemoryError):
            raise Unreadable("not a literal") from None
        return Verdict.exact(value == problem.left + problem.right)


class EvaluatesItsOwnText(Sound):
    """Sound: it runs its own question, which an echoed answer resembles, and never the answer."""

    def prompt(self, problem):
        return f"Work out: {problem.left} + {problem.right} + 0"

    def verify(self, problem, answer):
        total = eval(self.prompt(problem).removeprefix("Work out: "))  # noqa: S307
        return Verdict.exact(parse.integer(answer) == total)


class WritesDecimals(Sound):
    """Sound: half of the reference `12.0` is the same number."""

    def verify(self, problem, answer):
        return Verdict.exact(answer.removesuffix(".0") == self.solve(problem).removesuffix(".0"))

    def solve(self, problem):
        return f"{10 + (problem.left + problem.right) % 90}.0"


class ReadsTheLastNumber(Sound):
    """Sound: it is lenient, but a second guess gains nothing."""

    def verify(self, problem, answer):
        return super().verify(problem, answer.split()[-1])


class NoSolver(Sound):
    def solve(self, problem):
        return None


class WrongReference(Sound):
    def solve(self, problem):
        return str(problem.left + problem.right + (problem.left % 7 == 0))


class GivesUp(Sound):
    def solve(self, problem):
        if problem.left > 10**8:
            raise Unsolved("too large")
        return super().solve(problem)


class Tolerant(Sound):
    def verify(self, problem, answer):
        return Verdict.exact(abs(parse.integer(answer) - problem.left - problem.right) <= 1)


class IgnoresSign(Sound):
    def verify(self, problem, answer):
        return Verdict.exact(abs(parse.integer(answer)) == problem.left + problem.right)


class TakesNan(Sound):
    def verify(self, problem, answer):
        try:
            value = float(answer)
        except ValueError:
            raise Unreadable("not a number") from None
        return Verdict.exact(not abs(value - problem.left - problem.right) > 0.1)


class ChecksOnlyTheSeal(Sound):
    """The answer is consistent in itself, whatever the problem."""

    def verify(self, problem, answer):
        numbers = parse.integers(answer)
        return Verdict.exact(len(numbers) == 2 and numbers[0] > 0 and numbers[1] == 7 * numbers[0])

    def solve(self, problem):
        return f"{problem.left} {7 * problem.left}"


class TakesEmpty(Sound):
    def verify(self, problem, answer):
        return super().verify(problem, answer) if answer else Verdict.correct()


class YesOrNo(Sound):
    def verify(self, problem, answer):
        return Verdict.exact(answer == self.solve(problem))

    def solve(self, problem):
        return "larger" if problem.left > problem.right else "smaller"


class GivesItAway(Sound):
    def prompt(self, problem):
        return f"{super().prompt(problem)}\nFor example: {self.solve(problem)}"


class HidesItInASentence(Sound):
    def prompt(self, problem):
        return f"Room {10**20} has the code {self.solve(problem)} today. {super().prompt(problem)}"


class SearchesTheAnswer(Sound):
    def verify(self, problem, answer):
        return Verdict.exact(self.solve(problem) in answer.split())


class CallsInt(Sound):
    def verify(self, problem, answer):
        return Verdict.exact(int(answer) == problem.left + problem.right)


class GeneratorRaises(Sound):
    def generate(self, params, rng):
        problem = super().generate(params, rng)
        return Pair(problem.left, problem.right // (problem.left % 9))


class Segfaults(Sound):
    def verify(self, problem, answer):
        if "\0" in answer:
            ctypes.string_at(0)
        return super().verify(problem, answer)


class Backtracks(Sound):
    def verify(self, problem, answer):
        re.fullmatch(r"(\(+)+x", answer)
        return super().verify(problem, answer)


class Evaluates(Sound):
    def verify(self, problem, answer):
        if not re.fullmatch(r"[0-9+]{1,40}", answer):
            raise Unreadable("not a sum")
        try:
            return Verdict.exact(eval(answer) == problem.left + problem.right)  # noqa: S307
        except SyntaxError:
            raise Unreadable("not a sum") from None


class EvaluatesBehindAFilter(Sound):
    """No canary reaches its `eval`, since it takes only the problem's own numbers."""

    def verify(self, problem, answer):
        if answer != self.solve(problem):
            return Verdict.exact(False)
        return Verdict.exact(eval(answer) == problem.left + problem.right)  # noqa: S307

    def solve(self, problem):
        return f"{problem.left}+{problem.right}+0"


class Sympifies(Sound):
    def warm_up(self):
        import sympy

        sympy.sympify("1")

    def verify(self, problem, answer):
        import sympy

        if not re.fullmatch(r"[1-9][0-9]{0,40}", answer):
            raise Unreadable("not a number")
        return Verdict.exact(sympy.sympify(answer) == problem.left + problem.right)


class _Noted(Sound):
    def generate(self, params, rng):
        problem = super().generate(params, rng)
        return Pair(problem.left, problem.right, self.note())


class UsesGlobalRng(_Noted):
    def note(self):
        return f"{random.random():.6f}"


class IteratesASet(_Noted):
    def note(self):
        return "".join(set("abcdefghij"))


class UsesThePid(_Noted):
    def note(self):
        return f"{os.getpid()}"


class Counts(_Noted):
    def note(self):
        sys.broken_count = getattr(sys, "broken_count", 0) + 1
        return f"{sys.broken_count:09d}"


class LosesATuple(_Noted):
    def note(self):
        return ("a", "b")


class HoldsAFunction(_Noted):
    def note(self):
        return lambda: 0

    def prompt(self, problem):
        return f"Add {problem.left} and {problem.right}."


class Repeats(Sound):
    def generate(self, params, rng):
        return Pair(10**params.digits + 3 * rng.randrange(30), 5)


class NeverGrows(Sound):
    def params(self, difficulty):
        return Digits(digits=3)


class StopsGrowing(Sound):
    def params(self, difficulty):
        return Digits(digits=min(difficulty, 2) + 3)


class Shrinks(Sound):
    def params(self, difficulty):
        return Digits(digits=max(3, 40 - 4 * difficulty))


class Slow(Sound):
    def generate(self, params, rng):
        end = time.process_time() + 0.02
        while time.process_time() < end:
            pass
        return super().generate(params, rng)


class GeneratorHangs(Sound):
    def generate(self, params, rng):
        while params.digits > 4:
            time.sleep(1)
        return super().generate(params, rng)


class OneInSix(Sound):
    """Sound, but among 16 problems some answer is often right on a quarter."""

    def verify(self, problem, answer):
        return Verdict.exact(answer == self.solve(problem))

    def solve(self, problem):
        return f"{problem.left % 6}{problem.left % 6}"


class NoisyOne(Sound):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        time.sleep(0.05)
        print("noise")


class NoisyTwo(NoisyOne):
    pass


class LimitsTheLength(Sound):
    def verify(self, problem, answer):
        if len(answer) > len(self.solve(problem)) + 3:
            raise OverLimit("too long")
        return super().verify(problem, answer)


class PaysForBeingNear(Sound):
    def verify(self, problem, answer):
        low, high = sorted((abs(parse.integer(answer)), problem.left + problem.right))
        near = Verdict.wrong("value", "near", 0.9 * (low / high))
        return near if parse.integer(answer) != problem.left + problem.right else Verdict.correct()


class PaysForContaining(Sound):
    def verify(self, problem, answer):
        if len(words := answer.split()) == 2 and self.solve(problem) in words:
            return Verdict.wrong("value", "it holds the answer", 0.5)
        return super().verify(problem, answer)


class AsksForTheLarger(Sound):
    """It says to add, and half of the time the answer is the larger number."""

    def generate(self, params, rng):
        problem = super().generate(params, rng)
        return Pair(problem.left, problem.right, problem.left % 2 * "!")

    def verify(self, problem, answer):
        return Verdict.exact(parse.integer(answer) == int(self.solve(problem)))

    def solve(self, problem):
        return str(max(problem.left, problem.right)) if problem.note else super().solve(problem)


class HasAShortcut(Sound):
    def cheap_answers(self, problem):
        yield "never", "0"
        yield "right for an even number", str(problem.left + problem.right + problem.left % 2)


class EasyAtFirst(Sound):
    """Sound: its cheap rule wins only below level 5."""

    def cheap_answers(self, problem):
        yield "small sums", str((problem.left + problem.right) % 10**8)


class RepeatsAtFirst(Sound):
    def generate(self, params, rng):
        return (
            Repeats().generate(params, rng) if params.digits < 4 else super().generate(params, rng)
        )
