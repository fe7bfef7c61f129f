from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, log
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_choice, spaced
from gym_core_families.resisting import resisting, ties
from gym_core_np_complete.planting import Planted, check_planted, distinct
from gym_core_np_complete.search import Choices, backtrack

MAX_PARTS = 300
MAX_SET = 10

Members = Annotated[tuple[int, ...], Field(min_length=1, max_length=MAX_SET)]


class Size(Params):
    parts: int = Field(ge=2, le=MAX_PARTS, description="How many sets the planted cover has.")
    decoys: float = Field(ge=0, le=20, description="Other sets, for each of those.")
    set_size: int = Field(3, ge=2, le=MAX_SET, description="How many elements a set has.")


@dataclass(frozen=True)
class Sets:
    elements: Annotated[int, Field(ge=1, le=MAX_PARTS * MAX_SET)]
    sets: Annotated[tuple[Members, ...], Field(min_length=1, max_length=10_000)]
    planted: Planted = ()

    def __post_init__(self) -> None:
        if any(bad_choice(part, self.elements, "elements") for part in self.sets):
            raise ValueError(f"each set must hold distinct elements from 0 to {self.elements - 1}")
        check_planted(self.planted, self.judge)

    def judge(self, chosen: Sequence[int]) -> Verdict:
        if fault := bad_choice(chosen, len(self.sets), "sets"):
            return fault
        held = Counter(element for index in chosen for element in self.sets[index])
        if held.total() > len(held):
            return Verdict.wrong("overlap", "{} is in {} sets".format(*held.most_common(1)[0]))
        if len(held) < self.elements:
            return Verdict.wrong("uncovered", f"they hold {len(held)} of {self.elements} elements")
        return Verdict.correct()


class ExactCover(Environment[Size, Sets]):
    """Choose sets that hold each element exactly once.

    The answer lists the sets' numbers. Level d hides a cover of k = 3 + d + ⌊d / 4⌋ triples among
    1.5 k ln(k) others. The failures are `range` and `repeat` (invalid), and `overlap` and
    `uncovered` (wrong). There is no partial credit.
    """

    def params(self, difficulty: int) -> Size:
        parts = 3 + difficulty + difficulty // 4
        return Size(parts=parts, decoys=round(1.5 * log(parts), 2))

    @resisting(easy=lambda params: params.parts < 6)
    def generate(self, params: Size, rng: Random) -> Sets:
        size, count = params.set_size, params.parts * params.set_size
        order = rng.sample(range(count), count)
        cover = {tuple(sorted(order[start : start + size])) for start in range(0, count, size)}
        total = round(params.parts * (1 + params.decoys))
        # Dealt from one deck, so that no element is rare enough to give its set away.
        deck = (rng.sample(order, count) * ceil(params.decoys + 1))[: (total - params.parts) * size]
        rng.shuffle(deck)

        def decoy() -> Members | None:
            hand = {deck.pop() for _ in range(size)} if deck else set(rng.sample(order, size))
            return tuple(sorted(hand)) if len(hand) == size else None

        sets = sorted(distinct(decoy, total, cover))
        rng.shuffle(sets)
        planted = tuple(index for index, part in enumerate(sets) if part in cover)
        return Sets(count, tuple(sets), planted)

    def prompt(self, problem: Sets) -> str:
        sets = "\n".join(f"Set {index}: {spaced(part)}" for index, part in enumerate(problem.sets))
        return (
            f"Choose some of these sets so that each element from 0 to {problem.elements - 1} is "
            f"in exactly one chosen set.\n{sets}\n"
            "Give the numbers of the chosen sets, separated by spaces."
        )

    def verify(self, problem: Sets, answer: str) -> Verdict:
        return problem.judge(parse.integers(answer))

    def solve(self, problem: Sets) -> str:
        return spaced(problem.planted or sorted(_search(problem)))

    def cheap_answers(self, problem: Sets) -> Iterator[tuple[str, str]]:
        sets = problem.sets
        uses = Counter(element for part in sets for element in part)
        listed = range(len(sets))
        yield "each set that fits, as listed", spaced(_fitting(sets, listed))
        rarest = sorted(listed, key=lambda index: sum(uses[element] for element in sets[index]))
        yield "the sets with the rarest elements first", spaced(_fitting(sets, rarest))
        by_element = sorted(listed, key=sets.__getitem__)
        yield "a set for the lowest element left", spaced(_fitting(sets, by_element))
        for label, order in ties(len(sets), 6):
            yield f"a set for the scarcest element left{label}", spaced(_scarcest(sets, order))


def _search(problem: Sets) -> Choices:
    """Knuth's Algorithm X: branch on the element that the fewest sets can still cover."""

    def options(chosen: Choices) -> Iterable[int] | None:
        held = {element for index in chosen for element in problem.sets[index]}
        covers: dict[int, list[int]] = {e: [] for e in range(problem.elements) if e not in held}
        for index, part in enumerate(problem.sets):
            if held.isdisjoint(part):
                for element in part:
                    covers[element].append(index)
        return min(covers.values(), key=len, default=None)

    return backtrack(options, problem.elements + sum(map(len, problem.sets)))


def _fitting(sets: Sequence[Members], order: Iterable[int]) -> Iterator[int]:
    held: set[int] = set()
    for index in order:
        if held.isdisjoint(sets[index]):
            held.update(sets[index])
            yield index


def _scarcest(sets: Sequence[Members], left: list[int]) -> Iterator[int]:
    while left:
        uses = Counter([element for index in left for element in sets[index]])
        scarce = min(uses, key=uses.__getitem__)
        yield (chosen := next(index for index in left if scarce in sets[index]))
        taken = set(sets[chosen])
        left = [index for index in left if taken.isdisjoint(sets[index])]
