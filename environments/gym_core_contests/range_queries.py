from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from random import Random
from typing import Annotated, Literal

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import spaced

MAX_LENGTH = 1000
MAX_QUERIES = 500
MAX_VALUE = 10**9

Value = Annotated[int, Field(ge=-MAX_VALUE, le=MAX_VALUE)]


class Size(Params):
    length: int = Field(ge=2, le=MAX_LENGTH, description="How long the array is.")
    queries: int = Field(ge=1, le=MAX_QUERIES, description="How many sums, each after an update.")
    max_value: int = Field(9, ge=1, le=MAX_VALUE, description="The largest value that is given.")


@dataclass(frozen=True)
class Operation:
    kind: Literal["add", "set", "sum"]
    left: int
    right: int
    value: Value = 0


@dataclass(frozen=True)
class Program:
    array: Annotated[tuple[Value, ...], Field(min_length=1, max_length=MAX_LENGTH)]
    operations: Annotated[tuple[Operation, ...], Field(max_length=2 * MAX_QUERIES)]

    def __post_init__(self) -> None:
        if not all(1 <= step.left <= step.right <= len(self.array) for step in self.operations):
            raise ValueError(f"each operation should have 1 <= left <= right <= {len(self.array)}")
        if not any(step.kind == "sum" for step in self.operations):
            raise ValueError("at least one operation should be a sum")

    @cached_property
    def sums(self) -> list[int]:
        array, sums = list(self.array), []
        for step in self.operations:
            span = slice(step.left - 1, step.right)
            if step.kind == "sum":
                sums.append(sum(array[span]))
            elif step.kind == "add":
                array[span] = [value + step.value for value in array[span]]
            else:
                array[span] = [step.value] * (step.right - step.left + 1)
        return sums


class RangeQueries(Environment[Size, Program]):
    """Report range sums of an array between range updates.

    The answer is the sums, in order. Level d has d + 5 values, and 2 + ⌊d / 2⌋ updates and sums.
    A list of another length is `invalid` (`length`); any other mistake is `wrong` (`value`) and
    scores (share of sums right)^10.
    """

    def params(self, difficulty: int) -> Size:
        return Size(length=difficulty + 5, queries=2 + difficulty // 2)

    def generate(self, params: Size, rng: Random) -> Program:
        values, places = range(1, params.max_value + 1), range(1, params.length + 1)
        operations = []
        for _ in range(params.queries):
            left, right = sorted(rng.sample(places, 2))
            kind: Literal["add", "set"] = "set" if rng.random() < 0.3 else "add"
            operations.append(Operation(kind, left, right, rng.choice(values)))
            # Each sum overlaps the update before it, so that no update can be skipped.
            inside = rng.randint(left, right)
            operations.append(
                Operation("sum", rng.randint(1, inside), rng.choice(places[inside - 1 :]))
            )
        return Program(tuple(rng.choices(values, k=params.length)), tuple(operations))

    def prompt(self, problem: Program) -> str:
        wording = {
            "add": "Add {1} to each of {0}",
            "set": "Set each of {0} to {1}",
            "sum": "Report the sum of {0}",
        }
        steps = "\n".join(
            wording[step.kind].format(f"a[{step.left}..{step.right}]", step.value)
            for step in problem.operations
        )
        return (
            f"An array a, indexed from 1, starts as: {' '.join(map(str, problem.array))}\n"
            f"Carry out these operations in order. A range includes both its ends.\n{steps}\n"
            "Answer with the reported sums in order, separated by spaces."
        )

    def verify(self, problem: Program, answer: str) -> Verdict:
        given, wanted = parse.integers(answer), problem.sums
        if given == wanted:
            return Verdict.correct()
        if len(given) != len(wanted):
            return Verdict.invalid("length", f"expected {len(wanted)} sums, got {len(given)}")
        right = sum(a == b for a, b in zip(given, wanted, strict=True))
        message = f"{right} of {len(wanted)} sums are right"
        return Verdict.wrong("value", message, (right / len(wanted)) ** 10)

    def solve(self, problem: Program) -> str:
        return " ".join(map(str, problem.sums))

    def cheap_answers(self, problem: Program) -> Iterator[tuple[str, str]]:
        sums = tuple(step for step in problem.operations if step.kind == "sum")
        yield "ignoring the updates", spaced(Program(problem.array, sums).sums)
        pairs = pairwise((sums[0], *problem.operations))
        latest = (Program(problem.array, pair).sums[-1] for pair in pairs if pair[1].kind == "sum")
        yield "heeding only the latest update", spaced(latest)
