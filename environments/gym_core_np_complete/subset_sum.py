from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, compress
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import spaced
from gym_core_np_complete.planting import Planted, check_planted
from gym_core_np_complete.search import Choices, backtrack

MAX_COUNT = 200
MAX_BITS = 200


class Size(Params):
    count: int = Field(ge=4, le=MAX_COUNT, description="How many numbers.")
    bits: int = Field(ge=2, le=MAX_BITS, description="Each is at most 2^bits.")


@dataclass(frozen=True)
class Numbers:
    numbers: Annotated[tuple[int, ...], Field(min_length=1, max_length=MAX_COUNT)]
    target: int
    planted: Planted = ()

    def __post_init__(self) -> None:
        if min(self.numbers) < 1 or max(self.numbers) > 2**MAX_BITS:
            raise ValueError(f"each number must be from 1 to 2^{MAX_BITS}")
        if not 1 <= self.target <= sum(self.numbers):
            raise ValueError("the target must be from 1 to the sum of the numbers")
        check_planted(self.planted, self.judge)

    @cached_property
    def stock(self) -> Counter[int]:
        return Counter(self.numbers)

    def judge(self, chosen: Sequence[int]) -> Verdict:
        if any(uses > self.stock[number] for number, uses in Counter(chosen).items()):
            return Verdict.invalid("numbers", "a number is used more often than it is listed")
        if (total := sum(chosen)) != self.target:
            return Verdict.wrong("sum", f"they add up to {total}, not {self.target}")
        return Verdict.correct()


class SubsetSum(Environment[Size, Numbers]):
    """Choose numbers that add up to a target.

    The answer lists the chosen numbers. Level d has d + 5 numbers of d + 5 bits, so there are about
    as many subsets as sums, and few solutions. The failures are `numbers` (invalid) and `sum`
    (wrong). There is no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        return Size(count=difficulty + 5, bits=difficulty + 5)

    def generate(self, params: Size, rng: Random) -> Numbers:
        count = params.count
        numbers = [rng.getrandbits(params.bits) + 1 for _ in range(count)]
        fewest = max(2, count // 3)
        chosen = sorted(rng.sample(numbers, rng.randint(fewest, count - fewest)))
        return Numbers(tuple(numbers), sum(chosen), tuple(chosen))

    def prompt(self, problem: Numbers) -> str:
        return (
            f"Choose some of these numbers so that they add up to exactly {problem.target}. Use "
            f"none more often than it is listed.\n{spaced(problem.numbers)}\n"
            "Give the chosen numbers, separated by spaces."
        )

    def verify(self, problem: Numbers, answer: str) -> Verdict:
        first, equals, last = answer.partition("=")
        if equals and "+" in answer:  # `2 + 3 = 5`, or `5 = 2 + 3`
            answer, total = (first, last) if "+" in first else (last, first)
            parse.integer(total)
        return problem.judge(parse.integers(answer.replace("+", " ")))

    def solve(self, problem: Numbers) -> str:
        return spaced(problem.planted or _search(problem))

    def cheap_answers(self, problem: Numbers) -> Iterator[tuple[str, str]]:
        rising = sorted(problem.numbers)
        orders = {"largest": rising[::-1], "smallest": rising, "earliest": list(problem.numbers)}
        for name, order in orders.items():
            chosen, short = [], problem.target
            for number in order:
                if number <= short:
                    chosen.append(number)
                    short -= number
            yield f"the {name} that fits", spaced(chosen)


def _search(problem: Numbers) -> Iterable[int]:
    """Take or leave each number, the largest first."""
    numbers = sorted(problem.numbers, reverse=True)
    left = [*accumulate(numbers[::-1], initial=0)][::-1]
    tried = set()

    def options(taken: Choices) -> Iterable[int] | None:
        place, short = len(taken), problem.target - sum(compress(numbers, taken))
        if not short:
            return None
        if not 0 < short <= left[place] or (place, short) in tried:
            return ()
        tried.add((place, short))
        return (1, 0)

    return compress(numbers, backtrack(options, len(numbers) // 4))
