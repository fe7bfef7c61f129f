from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from operator import itemgetter
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_labels, spaced
from gym_core_families.resisting import resisting
from gym_core_np_complete.planting import Planted, check_planted
from gym_core_np_complete.search import Choices, backtrack

MAX_ITEMS = 1000
MAX_CAPACITY = 10**9

Amount = Annotated[int, Field(ge=1, le=MAX_CAPACITY)]


class Size(Params):
    items: int = Field(ge=4, le=MAX_ITEMS, description="How many items; a bin for every three.")
    capacity: int = Field(ge=5, le=MAX_CAPACITY, description="How much each bin holds.")


@dataclass(frozen=True)
class Items:
    sizes: Annotated[tuple[Amount, ...], Field(min_length=1, max_length=MAX_ITEMS)]
    bins: Annotated[int, Field(ge=1, le=MAX_ITEMS)]
    capacity: Amount
    planted: Planted = ()

    def __post_init__(self) -> None:
        check_planted(self.planted, self.judge)

    def judge(self, places: Sequence[int]) -> Verdict:
        if fault := bad_labels(places, self.bins, "bin numbers", len(self.sizes)):
            return fault
        loads = _loads(self.bins, self.sizes, places)
        if (most := max(loads)) > self.capacity:
            message = f"bin {loads.index(most)} holds {most}, over {self.capacity}"
            return Verdict.wrong("capacity", message)
        return Verdict.correct()


class BinPacking(Environment[Size, Items]):
    """Fit items into a given number of bins.

    The answer lists each item's bin. Level d has N = d + 7 items, cut from ⌈N/3⌉ full bins, so no
    room is spare. A bin holds ⌊N²/2⌋, which keeps exact fits rare. The failures are `length` and
    `range` (invalid) and `capacity` (wrong). There is no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        return Size(items=difficulty + 7, capacity=(difficulty + 7) ** 2 // 2)

    @resisting(easy=lambda params: params.items < 10)
    def generate(self, params: Size, rng: Random) -> Items:
        bins, capacity = ceil(params.items / 3), params.capacity
        pieces = []
        for place in range(bins):
            cuts = sorted(rng.sample(range(1, capacity), (params.items + place) // bins - 1))
            pieces += [(end - start, place) for start, end in pairwise([0, *cuts, capacity])]
        rng.shuffle(pieces)
        sizes, places = zip(*pieces, strict=True)
        return Items(sizes, bins, capacity, places)

    def prompt(self, problem: Items) -> str:
        return (
            f"Put each item into one of the bins 0 to {problem.bins - 1}, so that the sizes in "
            f"each bin add up to at most {problem.capacity}. The {len(problem.sizes)} items have "
            f"these sizes:\n{spaced(problem.sizes)}\n"
            "Give each item's bin number, in the same order as the sizes, separated by spaces."
        )

    def verify(self, problem: Items, answer: str) -> Verdict:
        return problem.judge(parse.integers(answer))

    def solve(self, problem: Items) -> str:
        return spaced(problem.planted or _search(problem))

    def cheap_answers(self, problem: Items) -> Iterator[tuple[str, str]]:
        listed = range(len(problem.sizes))
        falling = sorted(listed, key=problem.sizes.__getitem__, reverse=True)
        yield "the largest first, into the fullest bin", spaced(_packed(problem, falling, min))
        yield (
            "the largest first, into the first bin",
            spaced(_packed(problem, falling, itemgetter(0))),
        )
        yield "the largest first, into the emptiest bin", spaced(_packed(problem, falling, max))
        yield "as listed, into the fullest bin", spaced(_packed(problem, listed, min))
        yield "the largest, with any two that fill its bin", spaced(_filled(problem, falling))


def _loads(bins: int, sizes: Sequence[int], places: Sequence[int]) -> list[int]:
    loads = [0] * bins
    for size, place in zip(sizes, places, strict=False):
        loads[place] += size
    return loads


def _search(problem: Items) -> list[int]:
    """Place the largest item first, trying the fullest bin first."""
    order = sorted(range(len(problem.sizes)), key=problem.sizes.__getitem__, reverse=True)
    sizes = [problem.sizes[item] for item in order]

    def options(places: Choices) -> Iterable[int] | None:
        if len(places) == len(sizes):
            return None
        rooms = [problem.capacity - load for load in _loads(problem.bins, sizes, places)]
        if sum(room for room in rooms if room >= sizes[-1]) < sum(sizes[len(places) :]):
            return ()
        fits = {room: place for place, room in enumerate(rooms) if room >= sizes[len(places)]}
        return [fits[room] for room in sorted(fits)]

    places = backtrack(options, len(sizes) + 2 * problem.bins)
    return [place for _, place in sorted(zip(order, places, strict=True))]


def _packed(problem: Items, order: Iterable[int], choose: Callable[[list[int]], int]) -> list[int]:
    rooms, places = [problem.capacity] * problem.bins, [0] * len(problem.sizes)
    for item in order:
        size = problem.sizes[item]
        places[item] = rooms.index(choose([room for room in rooms if room >= size] or rooms))
        rooms[places[item]] -= size
    return places


def _filled(problem: Items, falling: list[int]) -> list[int]:
    """Fill one bin after another, with one or two items that fit exactly, or else the largest."""
    sizes, left, places = problem.sizes, list(falling), [problem.bins - 1] * len(falling)
    for place in range(problem.bins - 1):
        room = problem.capacity
        while fitting := [item for item in left if sizes[item] <= room]:
            by_size = {sizes[item]: item for item in fitting}
            pairs = ([item, by_size.get(room - sizes[item], item)] for item in fitting)
            exact = (pair for pair in pairs if pair[0] != pair[1])
            alone = room in (problem.capacity, sizes[fitting[0]])
            for item in fitting[:1] if alone else next(exact, fitting[:1]):
                places[item], room = place, room - sizes[item]
                left.remove(item)
    return places
