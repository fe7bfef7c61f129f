from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_choice, spaced
from gym_core_families.resisting import resisting
from gym_core_optimisation.grading import CACHED, graded

MAX_BOOKINGS = 2000

Amount = Annotated[int, Field(ge=0, le=10**9)]
_RANKS: dict[str, Callable[[int, int, int], float]] = {
    "most valuable": lambda start, end, value: -value,
    "most valuable for its length": lambda start, end, value: (end - start) / value,
    "shortest": lambda start, end, value: end - start,
    "earliest to end": lambda start, end, value: end,
    "earliest to start": lambda start, end, value: start,
    "latest to start": lambda start, end, value: -start,
    "latest to end": lambda start, end, value: -end,
}


class Demand(Params):
    bookings: int = Field(ge=2, le=MAX_BOOKINGS, description="How many bookings.")
    max_length: int = Field(
        ge=2, le=1000, description="The longest booking. On average, one starts every 3 units."
    )


@dataclass(frozen=True)
class Bookings:
    bookings: Annotated[
        tuple[tuple[Amount, Amount, Amount], ...], Field(min_length=1, max_length=MAX_BOOKINGS)
    ]
    """The start, end and value of each."""

    def __post_init__(self) -> None:
        if any(start >= end or value < 1 for start, end, value in self.bookings):
            raise ValueError("a booking is [start, end, value], with start < end and value > 0")


class IntervalScheduling(Environment[Demand, Bookings]):
    """Accept the most valuable bookings that do not overlap.

    The answer lists the bookings' numbers. Level d has d + 6 bookings, which slowly get longer and
    so clash more. The failures are `range` and `repeat` (invalid), `overlap` (wrong) and
    `objective` (suboptimal). The last scores 0.5 × g^5, where g is the share of the way to the
    optimum from always accepting the most valuable booking that fits.
    """

    def params(self, difficulty: int) -> Demand:
        return Demand(bookings=difficulty + 6, max_length=10 + difficulty // 2)

    @resisting(easy=lambda params: params.bookings < 9)
    def generate(self, params: Demand, rng: Random) -> Bookings:
        bookings = []
        for start in rng.choices(range(3 * params.bookings), k=params.bookings):
            length = rng.randint(2, params.max_length)
            bookings.append((start, start + length, length + rng.randint(3, 9)))
        return Bookings(tuple(bookings))

    def prompt(self, problem: Bookings) -> str:
        bookings = "\n".join(
            f"Booking {index}: from {start} to {end}, value {value}"
            for index, (start, end, value) in enumerate(problem.bookings)
        )
        return (
            "Accept bookings for one room so that no two overlap and their total value is as great "
            f"as possible. One may start at the very time that another ends.\n{bookings}\n"
            "Give the numbers of the accepted bookings, separated by spaces."
        )

    def verify(self, problem: Bookings, answer: str) -> Verdict:
        chosen, bookings = parse.integers(answer), problem.bookings
        if fault := bad_choice(chosen, len(bookings), "bookings"):
            return fault
        for first, second in pairwise(sorted(chosen, key=bookings.__getitem__)):
            if bookings[first][1] > bookings[second][0]:
                return Verdict.wrong("overlap", f"bookings {first} and {second} overlap")
        value = sum(bookings[index][2] for index in chosen)
        return graded(value, _optimum(problem)[0], _greedy_value(problem))

    def solve(self, problem: Bookings) -> str:
        return spaced(_optimum(problem)[1])

    def cheap_answers(self, problem: Bookings) -> Iterator[tuple[str, str]]:
        for name, rank in _RANKS.items():
            yield f"the {name} first", spaced(_greedy(problem, rank))
        starts, ends, _ = map(sorted, zip(*problem.bookings, strict=True))

        def clashes_for_its_value(start: int, end: int, value: int) -> float:
            return (bisect_left(starts, end) - bisect_right(ends, start)) / value

        chosen = _greedy(problem, clashes_for_its_value)
        yield "the most valuable for its clashes first", spaced(chosen)


@lru_cache(CACHED)
def _greedy_value(problem: Bookings) -> int:
    return sum(problem.bookings[index][2] for index in _greedy(problem, _RANKS["most valuable"]))


def _greedy(problem: Bookings, rank: Callable[[int, int, int], float]) -> list[int]:
    accepted: list[tuple[int, int, int]] = []
    for index, (start, end, _) in sorted(enumerate(problem.bookings), key=lambda b: rank(*b[1])):
        place = bisect_right(accepted, (start, end, index))
        if all(end <= a or b <= start for a, b, _ in accepted[max(0, place - 1) : place + 1]):
            accepted.insert(place, (start, end, index))
    return [index for _, _, index in accepted]


@lru_cache(CACHED)
def _optimum(problem: Bookings) -> tuple[int, list[int]]:
    by_end = sorted(enumerate(problem.bookings), key=lambda entry: entry[1][1])
    ends = [end for _, (_, end, _) in by_end]
    best: list[tuple[int, list[int]]] = [(0, [])]  # among the first so many to end
    for index, (start, _, value) in by_end:
        total, chosen = best[bisect_right(ends, start)]
        best.append((total + value, [*chosen, index]) if total + value > best[-1][0] else best[-1])
    return best[-1]
