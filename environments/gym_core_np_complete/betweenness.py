from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_choice, bad_order, spaced
from gym_core_families.resisting import resisting, ties
from gym_core_np_complete.grading import credit
from gym_core_np_complete.planting import Planted, check_planted, distinct
from gym_core_np_complete.search import Choices, backtrack

MAX_ITEMS = 1000
MAX_CLUES = 10_000

Clue = tuple[int, int, int]


class Size(Params):
    items: int = Field(ge=3, le=MAX_ITEMS, description="How many items.")
    clues: int = Field(ge=1, le=MAX_CLUES, description="How many clues, if there are so many.")


@dataclass(frozen=True)
class Clues:
    items: Annotated[int, Field(ge=3, le=MAX_ITEMS)]
    clues: Annotated[tuple[Clue, ...], Field(min_length=1, max_length=MAX_CLUES)]
    """The second item of each lies between the other two."""
    planted: Planted = ()

    def __post_init__(self) -> None:
        if any(bad_choice(clue, self.items, "items", 3) for clue in self.clues):
            raise ValueError(f"each clue must name three distinct items from 0 to {self.items - 1}")
        check_planted(self.planted, self.judge)

    def judge(self, order: Sequence[int]) -> Verdict:
        if fault := bad_order(order, self.items, "items"):
            return fault
        at = {item: place for place, item in enumerate(order)}
        if broken := [(b, a, c) for a, b, c in self.clues if (at[a] < at[b]) != (at[b] < at[c])]:
            score = credit(len(broken), 2 * len(self.clues) / 3)
            return Verdict.wrong("clue", "{} is not between {} and {}".format(*broken[0]), score)
        return Verdict.correct()


class Betweenness(Environment[Size, Clues]):
    """Line up items so that each named one lies between two others.

    The answer lists the items in order. Level d has d + 5 items and 2d + 4 clues. The failures are
    `length`, `range` and `repeat` (invalid) and `clue` (wrong), which scores
    0.5 × max(0, 1 − 1.5 × share of clues broken)^5.
    """

    def params(self, difficulty: int) -> Size:
        return Size(items=difficulty + 5, clues=2 * difficulty + 4)

    @resisting(easy=lambda params: params.items < 8)
    def generate(self, params: Size, rng: Random) -> Clues:
        count = params.items
        order = rng.sample(range(count), count)

        def clue() -> Clue:
            a, b, c = (order[place] for place in sorted(rng.sample(range(count), 3)))
            return min(a, c), b, max(a, c)  # so that it does not say which end comes first

        return Clues(count, tuple(sorted(distinct(clue, params.clues))), tuple(order))

    def prompt(self, problem: Clues) -> str:
        clues = "\n".join(f"{b} is between {a} and {c}." for a, b, c in problem.clues)
        return (
            f"Arrange the items 0 to {problem.items - 1} in a row so that every clue holds. "
            '"B is between A and C" means that they come in the order A, B, C or C, B, A, '
            f"not necessarily side by side.\n{clues}\n"
            "Give all the items from left to right, separated by spaces."
        )

    def verify(self, problem: Clues, answer: str) -> Verdict:
        return problem.judge(parse.integers(answer))

    def solve(self, problem: Clues) -> str:
        return spaced(problem.planted or _search(problem))

    def cheap_answers(self, problem: Clues) -> Iterator[tuple[str, str]]:
        yield "by number", spaced(range(problem.items))
        middles = Counter(clue[1] for clue in problem.clues)
        outer_first = sorted(range(problem.items), key=middles.__getitem__)
        yield (
            "the most often between, in the middle",
            spaced(outer_first[::2] + outer_first[1::2][::-1]),
        )
        yield "inserting each where it breaks fewest", spaced(_inserted(problem))
        for label, order in ties(problem.items, 3):
            yield (
                f"from the left, what breaks fewest{label}",
                spaced(_from_the_left(problem, order)),
            )


def _search(problem: Clues) -> Choices:
    """Fill the row from the left. What may come next depends only on which items are placed."""
    tried = set()

    def options(order: Choices) -> Iterable[int] | None:
        left, key = set(range(problem.items)).difference(order), sum(1 << item for item in order)
        if not left:
            return None
        if key in tried:
            return ()
        tried.add(key)
        waiting: set[int] = set()
        for a, b, c in problem.clues:
            if b in left:
                waiting.update((b,) if a in left and c in left else (a, c))
        return sorted(left - waiting)

    return backtrack(options, problem.items + len(problem.clues))


def _inserted(problem: Clues) -> list[int]:
    closing: list[list[Clue]] = [[] for _ in range(problem.items)]
    for clue in problem.clues:
        closing[max(clue)].append(clue)
    order: list[int] = []
    for item, clues in enumerate(closing):
        gains = [0] * (len(order) + 2)  # how many more clues hold here than one place before
        for a, b, c in clues:
            if item == b:
                low, high = sorted((order.index(a) + 1, order.index(c) + 1))
            else:
                middle, end = order.index(b), order.index(a + c - item)
                low, high = (middle + 1, len(order) + 1) if end < middle else (0, middle + 1)
            gains[low] += 1
            gains[high] -= 1
        held = list(accumulate(gains[:-1]))
        order.insert(held.index(max(held)), item)
    return order


def _from_the_left(problem: Clues, order: list[int]) -> list[int]:
    """Start with the likeliest end. Then take what breaks fewest, and is most often between."""
    own: list[list[Clue]] = [[] for _ in order]
    for clue in problem.clues:
        for item in clue:
            own[item].append(clue)
    middles = [sum(clue[1] == item for clue in clues) for item, clues in enumerate(own)]
    placed: dict[int, None] = {}

    def breaks(item: int) -> int:
        return sum(
            (a in placed) == (c in placed)
            if b == item
            else b not in placed and a + c - item in placed
            for a, b, c in own[item]
        )

    outer_first = sorted(order, key=lambda n: (middles[n] / (len(own[n]) or 1), -len(own[n])))
    broken = {item: breaks(item) for item in outer_first}
    while broken:
        chosen = min(broken, key=lambda n: (broken[n], -middles[n])) if placed else outer_first[0]
        placed[chosen] = None
        del broken[chosen]
        broken |= {item: breaks(item) for clue in own[chosen] for item in clue if item in broken}
    return list(placed)
