from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict
from gym_core_families.notation import table
from gym_core_families.numbered import bad_order, read_vertices, spaced
from gym_core_families.resisting import resisting
from gym_core_optimisation.grading import CACHED, graded

MAX_CITIES = 200
MAX_UNPROVED = 13
_STARTS = 20

Row = Annotated[tuple[Annotated[int, Field(ge=0, le=10**9)], ...], Field(max_length=MAX_CITIES)]


class Region(Params):
    cities: int = Field(ge=4, le=MAX_CITIES, description="How many cities.")
    spread: int = Field(ge=2, le=10**6, description="Distances are at most 3 × spread.")


@dataclass(frozen=True)
class Distances:
    """With `radii`, no two cities are nearer than the sum of theirs. So no tour is shorter than
    twice the sum of all radii, and `planted` is that short."""

    distances: Annotated[tuple[Row, ...], Field(min_length=3, max_length=MAX_CITIES)]
    planted: Row = ()
    radii: Row = ()

    def __post_init__(self) -> None:
        rows, radii, count = self.distances, self.radii, len(self.distances)
        if any(len(row) != count or row[city] for city, row in enumerate(rows)):
            raise ValueError("distances must be square, with 0 on the diagonal")
        if rows != tuple(zip(*rows, strict=True)):
            raise ValueError("each distance must be the same in both directions")
        if not (self.planted or radii):
            if count > MAX_UNPROVED:
                raise ValueError(f"over {MAX_UNPROVED} cities need `planted` and `radii` as proof")
        elif (
            len(radii) != count
            or bad_order(self.planted, count, "cities")
            or self.length(self.planted) != 2 * sum(radii)
            or any(rows[a][b] < radii[a] + radii[b] for a, b in combinations(range(count), 2))
        ):
            raise ValueError("`radii` do not prove that `planted` is a shortest tour")

    def length(self, tour: Sequence[int]) -> int:
        return sum(self.distances[a][b] for a, b in pairwise([*tour, tour[0]]))


class TravellingSalesman(Environment[Region, Distances]):
    """Find the shortest round trip through every city.

    The answer lists the cities in order, from any start, and may end by repeating it. Level d has
    d + 6 cities. A shortest tour is planted with a proof, so the tables are easier than the worst
    of their size; a hand-written one may have 13 cities. The failures are `length`, `range` and
    `repeat` (invalid) and `objective` (suboptimal). The last scores 0.5 × g^5, where g is the share
    of the way to the optimum from the mean of all tours.
    """

    def params(self, difficulty: int) -> Region:
        return Region(cities=difficulty + 6, spread=difficulty + 15)

    @resisting(easy=lambda params: params.cities < 9)
    def generate(self, params: Region, rng: Random) -> Distances:
        count = params.cities
        radii = rng.choices(range(1, params.spread + 1), k=count)
        tour = rng.sample(range(count), count)
        rows = [[0] * count for _ in range(count)]
        for a, b in combinations(range(count), 2):
            rows[a][b] = rows[b][a] = radii[a] + radii[b] + rng.randrange(params.spread)
        for a, b in pairwise([*tour, tour[0]]):
            rows[a][b] = rows[b][a] = radii[a] + radii[b]
        return Distances(tuple(map(tuple, rows)), tuple(tour), tuple(radii))

    def prompt(self, problem: Distances) -> str:
        return (
            "Find a shortest round trip that visits each city once and returns to its start. "
            f"Each row has a city's distances to cities 0 to {len(problem.distances) - 1}, in "
            f"order.\n{table(problem.distances, 'City')}\n"
            "Give the city numbers in the order visited, each once, separated by spaces."
        )

    def verify(self, problem: Distances, answer: str) -> Verdict:
        tour = read_vertices(answer)
        count = len(problem.distances)
        if len(tour) == count + 1 and tour[0] == tour[-1]:
            tour.pop()
        if fault := bad_order(tour, count, "cities"):
            return fault
        best = problem.length(problem.planted or _held_karp(problem))
        return graded(problem.length(tour), best, sum(map(sum, problem.distances)) / (count - 1))

    def solve(self, problem: Distances) -> str:
        tour = problem.planted or _held_karp(problem)
        start = tour.index(0)
        return spaced(tour[start:] + tour[:start])

    def cheap_answers(self, problem: Distances) -> Iterator[tuple[str, str]]:
        rows = problem.distances
        means = [sum(row) / (len(rows) - 2) for row in rows]  # near each radius, plus a constant
        reduced = [
            [d - a - b for d, b in zip(row, means, strict=True)]
            for row, a in zip(rows, means, strict=True)
        ]
        for name, costs in (("", rows), (", less each city's mean", reduced)):
            tours = (_nearest(costs, start) for start in range(min(len(rows), _STARTS)))
            yield (
                f"the nearest city, from the best start{name}",
                spaced(min(tours, key=problem.length)),
            )
            yield f"the shortest leg first{name}", spaced(_shortest_legs(costs))


@lru_cache(CACHED)
def _held_karp(problem: Distances) -> tuple[int, ...]:
    rows = problem.distances
    paths: dict[tuple[int, int], tuple[int, tuple[int, ...]]] = {(1, 0): (0, (0,))}
    for _ in rows[1:]:  # the best path for each set of cities and last city, one city longer
        shorter, paths = paths, {}
        for (seen, last), (length, path) in shorter.items():
            for city, distance in enumerate(rows[last]):
                if not seen >> city & 1:
                    key, longer = (seen | 1 << city, city), (length + distance, (*path, city))
                    paths[key] = min(paths.get(key, longer), longer)
    return min((path for _, path in paths.values()), key=problem.length)


def _nearest(costs: Sequence[Sequence[float]], start: int) -> list[int]:
    tour, left = [start], [city for city in range(len(costs)) if city != start]
    while left:
        tour.append(min(left, key=costs[tour[-1]].__getitem__))
        left.remove(tour[-1])
    return tour


def _shortest_legs(costs: Sequence[Sequence[float]]) -> list[int]:
    ends = {city: [city] for city in range(len(costs))}  # each path so far, by its two ends
    for a, b in sorted(combinations(ends, 2), key=lambda leg: costs[leg[0]][leg[1]]):
        if a in ends and b in ends and ends[a] is not ends[b]:
            left, right = ends.pop(a), ends.pop(b)
            path = (left if left[-1] == a else left[::-1]) + (
                right if right[0] == b else right[::-1]
            )
            ends[path[0]] = ends[path[-1]] = path
    return path
