from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse

MAX_PEOPLE = 10**15
MAX_STEP = 1000


class Size(Params):
    max_people: int = Field(
        ge=4, le=MAX_PEOPLE, description="The most people; the fewest is three fifths of this."
    )
    max_step: int = Field(ge=2, le=MAX_STEP, description="The longest count between removals.")


@dataclass(frozen=True)
class Circle:
    people: Annotated[int, Field(ge=1, le=MAX_PEOPLE)]
    step: Annotated[int, Field(ge=2, le=MAX_STEP)]
    start: Annotated[int, Field(ge=1)] = 1

    def __post_init__(self) -> None:
        if self.start > self.people:
            raise ValueError(f"start should be one of the people, 1 to {self.people}")

    @cached_property
    def survivor(self) -> int:
        # J(n) = (J(n - 1) + step) mod n, taking at once all the terms up to the next wrap.
        size, offset = 1, 0
        while size < self.people:
            added = min((size - offset - 1) // (self.step - 1) + 1, self.people - size)
            size += added
            offset = (offset + added * self.step) % size
        return (self.start - 1 + offset) % self.people + 1


class Josephus(Environment[Size, Circle]):
    """Find who is left when a circle is counted out.

    The answer is one integer. Level d has up to 20 × 2^d people and a count of up to 20 + d, so
    simulation soon has to give way to a recurrence. A mistake is `wrong` (`value`), with no
    partial credit.
    """

    def params(self, difficulty: int) -> Size:
        return Size(max_people=20 * 2**difficulty, max_step=20 + difficulty)

    def generate(self, params: Size, rng: Random) -> Circle:
        people = rng.randint(params.max_people * 3 // 5, params.max_people)
        return Circle(people, rng.randint(2, params.max_step), rng.randint(1, people))

    def prompt(self, problem: Circle) -> str:
        return (
            f"People numbered 1 to {problem.people} stand clockwise in a circle, in that order. "
            f'They count clockwise, and person {problem.start} begins by saying "1". Whoever says '
            f'"{problem.step}" leaves the circle, and the next person begins again at "1".\n'
            "What is the number of the last person who remains? Answer with one integer."
        )

    def verify(self, problem: Circle, answer: str) -> Verdict:
        return Verdict.exact(parse.integer(answer) == problem.survivor)

    def solve(self, problem: Circle) -> str:
        return str(problem.survivor)

    def cheap_answers(self, problem: Circle) -> Iterator[tuple[str, str]]:
        people, start = problem.people, problem.start
        yield "the one who starts", str(start)
        offset = 2 * (people - (1 << people.bit_length() - 1))
        yield "as if every second one left", str((start - 1 + offset) % people + 1)
