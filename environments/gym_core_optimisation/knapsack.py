from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_choice, spaced
from gym_core_families.resisting import resisting
from gym_core_optimisation.grading import CACHED, graded

MAX_ITEMS = 200
MAX_CELLS = 2_000_000

Amount = Annotated[int, Field(ge=1, le=10**9)]
_RANKS: dict[str, Callable[[int, int], float]] = {
    "best for its weight": lambda weight, value: weight / value,
    "most valuable": lambda weight, value: -value,
    "lightest": lambda weight, value: weight,
    "most valuable beyond its weight": lambda weight, value: weight - value,
}


class Stock(Params):
    items: int = Field(ge=2, le=MAX_ITEMS, description="How many items.")
    max_weight: int = Field(ge=2, le=100, description="The most that an item may weigh.")


@dataclass(frozen=True)
class Items:
    weights: Annotated[tuple[Amount, ...], Field(min_length=1, max_length=MAX_ITEMS)]
    values: Annotated[tuple[Amount, ...], Field(min_length=1, max_length=MAX_ITEMS)]
    capacity: Amount

    def __post_init__(self) -> None:
        if len(self.weights) != len(self.values):
            raise ValueError("there must be as many values as weights")
        if min(self.weights) > self.capacity:
            raise ValueError("no item fits the capacity")
        if len(self.weights) * self.capacity > MAX_CELLS:
            raise ValueError(f"items × capacity may be at most {MAX_CELLS:,}")


class Knapsack(Environment[Stock, Items]):
    """Pack the most valuable items within a weight limit.

    The answer lists the items' numbers. Level d has d + 6 items, and about half of their weight
    fits. Values follow weights closely, so packing by value per unit of weight often falls short.
    The failures are `range` and `repeat` (invalid), `capacity` (wrong) and `objective`
    (suboptimal). The last scores 0.5 × g^5, where g is the share of the way to the optimum from
    that greedy packing.
    """

    def params(self, difficulty: int) -> Stock:
        return Stock(items=difficulty + 6, max_weight=min(20 + 4 * difficulty, 100))

    @resisting(easy=lambda params: params.items < 9)
    def generate(self, params: Stock, rng: Random) -> Items:
        weights = rng.choices(range(1, params.max_weight + 1), k=params.items)
        bonuses = rng.choices(range(params.max_weight // 3 + 1), k=params.items)
        values = tuple(map(sum, zip(weights, bonuses, strict=True)))
        return Items(tuple(weights), values, sum(weights) // 2)

    def prompt(self, problem: Items) -> str:
        items = "\n".join(
            f"Item {item}: weight {weight}, value {problem.values[item]}"
            for item, weight in enumerate(problem.weights)
        )
        return (
            f"Choose items, each at most once, with a total weight of at most {problem.capacity} "
            f"and the greatest possible total value.\n{items}\n"
            "Give the numbers of the chosen items, separated by spaces."
        )

    def verify(self, problem: Items, answer: str) -> Verdict:
        chosen = parse.integers(answer)
        if fault := bad_choice(chosen, len(problem.weights), "items"):
            return fault
        weight = sum(problem.weights[item] for item in chosen)
        if weight > problem.capacity:
            return Verdict.wrong("capacity", f"they weigh {weight}, over {problem.capacity}")
        value = sum(problem.values[item] for item in chosen)
        return graded(value, _optimum(problem)[0], _greedy_value(problem))

    def solve(self, problem: Items) -> str:
        return spaced(_optimum(problem)[1])

    def cheap_answers(self, problem: Items) -> Iterator[tuple[str, str]]:
        for name, rank in _RANKS.items():
            yield f"the {name} first", spaced(_greedy(problem, rank))


@lru_cache(CACHED)
def _greedy_value(problem: Items) -> int:
    return sum(problem.values[item] for item in _greedy(problem, _RANKS["best for its weight"]))


def _greedy(problem: Items, rank: Callable[[int, int], float]) -> list[int]:
    room, chosen, ranks = problem.capacity, [], list(map(rank, problem.weights, problem.values))
    for item in sorted(range(len(ranks)), key=ranks.__getitem__):
        if problem.weights[item] <= room:
            room -= problem.weights[item]
            chosen.append(item)
    return chosen


@lru_cache(CACHED)
def _optimum(problem: Items) -> tuple[int, list[int]]:
    best = [[0] * (problem.capacity + 1)]  # by how many items are on offer, then by room
    for weight, value in zip(problem.weights, problem.values, strict=True):
        last = best[-1]
        pairs = zip(last[weight:], last, strict=False)
        best.append(last[:weight] + [a if a > b + value else b + value for a, b in pairs])
    room, chosen = problem.capacity, []
    for item in reversed(range(len(problem.weights))):
        if best[item + 1][room] > best[item][room]:
            chosen.append(item)
            room -= problem.weights[item]
    return best[-1][-1], chosen[::-1]
