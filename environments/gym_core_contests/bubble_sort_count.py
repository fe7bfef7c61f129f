from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import comb, nextafter
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.resisting import resisting

MAX_LENGTH = 1000


class Length(Params):
    length: int = Field(ge=4, le=MAX_LENGTH, description="How many values the permutation has.")


@dataclass(frozen=True)
class Permutation:
    permutation: Annotated[tuple[int, ...], Field(min_length=1, max_length=MAX_LENGTH)]

    def __post_init__(self) -> None:
        length = len(self.permutation)
        if sorted(self.permutation) != list(range(1, length + 1)):
            raise ValueError(f"the permutation should hold each of 1 to {length} once")

    @cached_property
    def count(self) -> int:
        # The bound is met just when each value is the largest so far or the smallest unused.
        length = len(self.permutation)
        unused = list(range(1, length + 1))
        total = peak = 0
        for value in self.permutation:
            peak = max(peak, value)
            total += _ballot(len(unused), length - peak - 1)  # those that first differ here
            if value not in (peak, unused[0]):
                break
            unused.remove(value)
        return total


def _ballot(left: int, high: int) -> int:
    """Count the ways to place `left` more values, of which `high` exceed all that are placed."""
    return 0 if high < 0 else comb(left + high, high) * (left - high + 1) // (left + 1)


class BubbleSortCount(Environment[Length, Permutation]):
    """Count permutations that meet a lower bound on bubble sort's swaps.

    Only those lexicographically after a given one count (NOI 2018). The answer is one integer.
    Level d has d + 8 values. A negative answer is `invalid` (`range`); any other mistake is
    `wrong` (`value`) and scores (smaller / larger)^10 of the answer and the count.
    """

    def params(self, difficulty: int) -> Length:
        return Length(length=difficulty + 8)

    @resisting(easy=lambda params: params.length < 11)
    def generate(self, params: Length, rng: Random) -> Permutation:
        # A uniform shuffle breaks the bound within a few places, and so has few possible answers.
        unused = list(range(1, params.length + 1))
        prefix = [unused.pop(rng.randrange(params.length - 2))]
        peak = prefix[0]
        for _ in range(rng.randrange(params.length - 3) + 1):
            higher = [value for value in range(peak + 1, peak + 4) if value <= params.length]
            value = rng.choice(higher) if higher and rng.random() < 0.4 else unused[0]
            unused.remove(value)
            prefix.append(value)
            peak = max(peak, value)
        rng.shuffle(unused)
        return Permutation((*prefix, *unused))

    def prompt(self, problem: Permutation) -> str:
        length = len(problem.permutation)
        return (
            f"Bubble sort puts a permutation p[1], ..., p[{length}] of 1 to {length} in ascending "
            "order by swapping neighbours that are out of order. It makes at least "
            f"(|p[1] - 1| + ... + |p[{length}] - {length}|) / 2 swaps.\n"
            "How many permutations take exactly that many swaps and are also lexicographically "
            f"strictly greater than this one?\n{' '.join(map(str, problem.permutation))}\n"
            "Answer with one integer."
        )

    def verify(self, problem: Permutation, answer: str) -> Verdict:
        given = parse.integer(answer)
        if given == problem.count:
            return Verdict.correct()
        if given < 0:
            return Verdict.invalid("range", "a count cannot be negative")
        smaller, larger = sorted((given, problem.count))
        score = min((smaller / larger) ** 10, nextafter(1, 0))  # long counts round the ratio to 1
        return Verdict.wrong("value", f"too {'low' if given == smaller else 'high'}", score)

    def solve(self, problem: Permutation) -> str:
        return str(problem.count)

    def cheap_answers(self, problem: Permutation) -> Iterator[tuple[str, str]]:
        length, first = len(problem.permutation), problem.permutation[0]
        yield "all that meet the bound", str(comb(2 * length, length) // (length + 1))
        yield "those with a greater first value", str(_ballot(length, length - first - 1))
        yield "those with no smaller first value", str(_ballot(length, length - first))
        peaks = enumerate(accumulate(problem.permutation, max))
        every = sum(_ballot(length - place, length - peak - 1) for place, peak in peaks)
        yield "going on past a prefix that breaks the bound", str(every)
