from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import gcd
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import DeadEnd, Environment, OutOfBudget, Params, Verdict, parse
from gym_core_families.solutions import solves

MAX_COUNT = 100
MAX_VALUE = 10**9
MAX_STEPS = 3_000_000
MAX_SIDES = 10

Part = tuple[int, int, str]
"""A numerator that is not negative, a denominator, and the expression with that value."""


class Size(Params):
    count: int = Field(ge=2, le=MAX_COUNT, description="How many numbers.")
    largest: int = Field(
        ge=2, le=10**6, description="The largest number; the target is at most ten times this."
    )


@dataclass(frozen=True)
class Round:
    numbers: Annotated[
        tuple[Annotated[int, Field(ge=0, le=MAX_VALUE)], ...],
        Field(min_length=1, max_length=MAX_COUNT),
    ]
    target: Annotated[int, Field(ge=-MAX_VALUE, le=MAX_VALUE)]
    solution: str | None = None


class Countdown(Environment[Size, Round]):
    """Reach a target with + - * /, using each number exactly once.

    The answer is an expression, which `= target` may follow. Division is exact, so fractions may
    appear on the way. Level d has d + 3 numbers of up to 20 + 5d. Failures: `numbers`, `value`,
    `division`. There is no partial credit.
    """

    max_difficulty = MAX_COUNT - 3

    def params(self, difficulty: int) -> Size:
        return Size(count=difficulty + 3, largest=20 + 5 * difficulty)

    def generate(self, params: Size, rng: Random) -> Round:
        while True:
            numbers = rng.choices(range(1, params.largest + 1), k=params.count)
            parts = [(number, str(number)) for number in numbers]
            while len(parts) > 1:
                pair = [parts.pop(rng.randrange(len(parts))) for _ in range(2)]
                (b, right), (a, left) = sorted(pair)
                options = [(a + b, "+"), (a - b, "-"), (a * b, "*"), (a * b, "*")]
                options += [(a // b, "/")] * 2 * (a % b == 0)
                value, sign = rng.choice([o for o in options if 0 < o[0] <= 10 * params.largest])
                parts.append((value, f"({left} {sign} {right})"))
            ((target, solution),) = parts
            if target != sum(numbers):  # or adding them all would often win
                return Round(tuple(numbers), target, solution[1:-1])

    def prompt(self, problem: Round) -> str:
        return (
            f"Write an expression that equals {problem.target}, using each of these numbers "
            f"exactly once: {', '.join(map(str, problem.numbers))}\n"
            "You may use + - * / and parentheses, and nothing else. Division is exact."
        )

    def verify(self, problem: Round, answer: str) -> Verdict:
        sides = [parse.arithmetic(side) for side in answer.split("=", MAX_SIDES)]
        value, used = sides[1] if len(sides) > 1 and len(sides[0].operands) == 1 else sides[0]
        if sorted(used) != sorted(problem.numbers):
            return Verdict.invalid("numbers", "each given number must be used exactly once")
        if value is None:
            return Verdict.wrong("division", "the expression divides by zero")
        if value != problem.target:
            return Verdict.wrong("value", f"the expression does not equal {problem.target}")
        return Verdict.correct()

    def solve(self, problem: Round) -> str:
        if problem.solution and solves(self, problem, problem.solution):
            return problem.solution
        found = _search(problem.numbers, abs(problem.target))
        return f"-{found}" if problem.target < 0 else found.removeprefix("(").removesuffix(")")

    def cheap_answers(self, problem: Round) -> Iterator[tuple[str, str]]:
        for name, signs in (("adding or subtracting", "+-"), ("any operation", "+-*")):
            value, *rest = sorted(problem.numbers, reverse=True)
            text = str(value)
            for n in rest:
                options = {"+": value + n, "-": value - n, "*": value * n}
                _, sign = min((abs(options[sign] - problem.target), sign) for sign in signs)
                value, text = options[sign], f"({text}) {sign} {n}"
            yield f"the largest first, {name} toward the target", text


def _search(numbers: tuple[int, ...], target: int) -> str:
    """Search the multisets of values depth first: in whole numbers, and then in fractions."""
    steps = 0

    def reach(parts: list[Part], whole: bool, seen: set[object]) -> str | None:
        nonlocal steps
        for i, j in combinations(range(len(parts)), 2):
            rest = parts[:i] + parts[i + 1 : j] + parts[j + 1 :]
            steps += 3 * len(parts)
            if steps > MAX_STEPS:
                raise OutOfBudget(f"the search gave up after {MAX_STEPS:,} steps")
            for above, below, text in _joined(parts[i], parts[j]):
                if not rest:
                    if above == target * below:
                        return text
                elif not (whole and above % below):
                    common = gcd(above, below)
                    after = sorted([*rest, (above // common, below // common, text)])
                    if (key := tuple(part[:2] for part in after)) not in seen:
                        seen.add(key)
                        if found := reach(after, whole, seen):
                            return found
        return None

    if numbers == (target,):
        return str(target)
    start = [(number, 1, str(number)) for number in numbers]
    if found := reach(start, True, set()) or reach(start, False, set()):
        return found
    raise DeadEnd("no expression of these numbers equals the target")


def _joined(first: Part, second: Part) -> Iterator[Part]:
    if first[0] * second[1] < second[0] * first[1]:
        first, second = second, first
    (a, b, left), (c, d, right) = first, second
    yield a * d - c * b, b * d, f"({left} - {right})"
    yield a * d + c * b, b * d, f"({left} + {right})"
    yield a * c, b * d, f"({left} * {right})"
    if c:
        yield a * d, b * c, f"({left} / {right})"
        yield b * c, a * d, f"({right} / {left})"
