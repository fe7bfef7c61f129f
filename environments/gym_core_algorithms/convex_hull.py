from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import atan2, hypot, isqrt
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict
from gym_core_families.numbered import bad_choice, read_vertices, spaced
from gym_core_families.resisting import resisting

MAX_POINTS = 5000
MAX_RADIUS = 10**9
_COMPASS = ((1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1))

Coordinate = Annotated[int, Field(ge=-MAX_RADIUS, le=MAX_RADIUS)]


class Size(Params):
    points: int = Field(ge=3, le=MAX_POINTS, description="How many points, where they fit.")
    radius: int = Field(ge=2, le=MAX_RADIUS, description="The largest size of a coordinate.")


@dataclass(frozen=True)
class Cloud:
    points: Annotated[
        tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=3, max_length=MAX_POINTS)
    ]

    def __post_init__(self) -> None:
        if len(set(self.points)) < len(self.points):
            raise ValueError("the points should all differ")
        if len(self.corners) < 3:
            raise ValueError("the points should not all lie on one line")

    @cached_property
    def corners(self) -> list[int]:
        """The numbers of the hull's corners, anticlockwise, by Andrew's monotone chain."""
        order = sorted(range(len(self.points)), key=self.points.__getitem__)
        return self._chain(order) + self._chain(reversed(order))

    def _chain(self, order: Iterable[int]) -> list[int]:
        chain: list[int] = []
        for index in order:
            x, y = self.points[index]
            while len(chain) > 1:
                (ax, ay), (bx, by) = self.points[chain[-2]], self.points[chain[-1]]
                if (bx - ax) * (y - ay) > (by - ay) * (x - ax):
                    break
                chain.pop()
            chain.append(index)
        return chain[:-1]


class ConvexHull(Environment[Size, Cloud]):
    """Find the corners of the convex hull of points in the plane.

    The answer is the corners' numbers, anticlockwise from any one of them. Level d has
    6 + d + ⌊d² / 16⌋ points. An unknown or repeated point is `invalid` (`range`, `repeat`). Other
    points, or another order, are `wrong` (`corners`, `order`), with no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        points = 6 + difficulty + difficulty**2 // 16
        return Size(points=points, radius=points)

    @resisting(easy=lambda params: params.points < 9)
    def generate(self, params: Size, rng: Random) -> Cloud:
        radius = params.radius
        a, b, c = (rng.randint(-(radius // 2), radius // 2) for _ in range(3))
        points = dict.fromkeys([(-radius, a), (radius, b), (c, rng.choice((-radius, radius)))])
        for _ in range(10 * params.points):
            if len(points) == params.points:
                break
            # Many lie near a circle, since a uniform cloud has few corners however large it is.
            x = rng.randint(-radius, radius)
            rim = isqrt(radius**2 - x**2)
            y = rim if rng.random() < 0.3 else rng.randint(0, rim)
            points[rng.choice(((x, y), (x, -y), (y, x), (-y, x)))] = None
        return Cloud(tuple(rng.sample(list(points), len(points))))

    def prompt(self, problem: Cloud) -> str:
        points = "\n".join(f"Point {index}: {point}" for index, point in enumerate(problem.points))
        return (
            f"These points are given as (x, y), with x to the right and y upwards:\n{points}\n"
            "Find the corners of their convex hull. A point partway along a side is not a corner. "
            "Answer with the corners' point numbers in anticlockwise order, starting from any "
            "corner, each once, separated by spaces."
        )

    def verify(self, problem: Cloud, answer: str) -> Verdict:
        given, corners = read_vertices(answer), problem.corners
        if fault := bad_choice(given, len(problem.points), "point numbers"):
            return fault
        if mistaken := set(given).symmetric_difference(corners):
            point = min(mistaken)
            fact = "is a corner too" if point in corners else "is not a corner"
            return Verdict.wrong("corners", f"point {point} {fact}")
        start = corners.index(given[0])
        if given != corners[start:] + corners[:start]:
            return Verdict.wrong("order", "the corners are not in anticlockwise order")
        return Verdict.correct()

    def solve(self, problem: Cloud) -> str:
        return spaced(problem.corners)

    def cheap_answers(self, problem: Cloud) -> Iterator[tuple[str, str]]:
        points = problem.points
        places = range(len(points))

        def farthest(dx: int, dy: int) -> int:
            return max(places, key=lambda n: dx * points[n][0] + dy * points[n][1])

        extremes = [farthest(dx, dy) for dx, dy in _COMPASS]
        yield "the farthest in four directions", spaced(dict.fromkeys(extremes[::2]))
        yield "the farthest in eight directions", spaced(dict.fromkeys(extremes))
        reach = [hypot(*point) for point in points]
        least = 0.85 * min(reach[n] for n in extremes)
        outer = sorted((n for n in places if reach[n] >= least), key=lambda n: atan2(*points[n]))
        yield "the points near the rim", spaced(outer[::-1])
