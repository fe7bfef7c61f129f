import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Annotated, Literal, get_args

from pydantic import Field

from gym_core import DeadEnd, Environment, OutOfBudget, OverLimit, Params, Unreadable, Verdict

MAX_PEOPLE = 50
MAX_CHARS = 20_000
MAX_STEPS = 300_000

Kind = Literal["knight", "knave"]
Link = Literal["and", "or", "implies", "iff"]

_WORDING = {
    "and": "{} and {}",
    "or": "{} or {}, or both",
    "implies": "If {}, then {}",
    "iff": "{} if and only if {}",
}
_ENTRY = re.compile(r"(?:(?:person|p)? ?([0-9]{1,3})[ :=.)-]*+(?:is (?:a )?)?)?(knight|knave)")
_BETWEEN = re.compile(r"(?:[\s,;.*\[\]()'\"{}-]|and|\\text|\\[, ])*+")


class Size(Params):
    people: int = Field(ge=3, le=MAX_PEOPLE, description="How many people there are.")


@dataclass(frozen=True)
class Statement:
    """What `speaker` says of two people. All are counted from 1."""

    speaker: int
    first: tuple[int, Kind]
    link: Link
    second: tuple[int, Kind]

    @property
    def people(self) -> tuple[int, int, int]:
        return self.speaker, self.first[0], self.second[0]

    def fits(self, speaker: Kind, first: Kind, second: Kind) -> bool:
        a, b = first == self.first[1], second == self.second[1]
        truth = {"and": a and b, "or": a or b, "implies": b or not a, "iff": a == b}[self.link]
        return truth == (speaker == "knight")

    def holds(self, kinds: Sequence[Kind]) -> bool:
        return self.fits(*(kinds[person - 1] for person in self.people))


@dataclass(frozen=True)
class Island:
    people: Annotated[int, Field(ge=1, le=MAX_PEOPLE)]
    statements: Annotated[tuple[Statement, ...], Field(min_length=1, max_length=4 * MAX_PEOPLE)]

    def __post_init__(self) -> None:
        if not all(1 <= p <= self.people for said in self.statements for p in said.people):
            raise ValueError(f"the people are numbered from 1 to {self.people}")


class KnightsAndKnaves(Environment[Size, Island]):
    """Tell the truthful from the liars by what they say of each other.

    The answer is `knight` or `knave` for each person, in order or after their numbers. Level d has
    d + 4 people. Each speaks, and statements are added until one solution is left. Failures:
    `length`, `statement`. There is no partial credit.
    """

    max_difficulty = MAX_PEOPLE - 4

    def params(self, difficulty: int) -> Size:
        return Size(people=difficulty + 4)

    def generate(self, params: Size, rng: Random) -> Island:
        people, both = range(1, params.people + 1), get_args(Kind)
        kinds = rng.choices(both, k=params.people)

        def statement(speaker: int) -> Statement:
            while True:
                others = rng.sample([person for person in people if person != speaker], 2)
                first, second = ((person, rng.choice(both)) for person in others)
                said = Statement(speaker, first, rng.choice(get_args(Link)), second)
                if said.holds(kinds):
                    return said

        while True:
            statements = [statement(person) for person in people]
            try:
                while rival := next(
                    (k for k in _solutions(people, statements) if k != kinds), None
                ):
                    drawn = iter(lambda: statement(rng.choice(people)), None)
                    statements.append(next(said for said in drawn if not said.holds(rival)))
            except OutOfBudget:
                continue
            return Island(params.people, tuple(sorted(statements, key=lambda said: said.speaker)))

    def prompt(self, problem: Island) -> str:
        lines = [
            f'P{said.speaker} says: "'
            + _WORDING[said.link].format(*(f"P{p} is a {k}" for p, k in (said.first, said.second)))
            + '."'
            for said in problem.statements
        ]
        return (
            f"Each of P1 to P{problem.people} is a knight, whose statements are all true, or a "
            'knave, whose statements are all false. "If A, then B" is false only when A is true '
            "and B is false.\n" + "\n".join(lines) + "\n"
            "Write knight or knave for each person in order, from P1, separated by commas."
        )

    def verify(self, problem: Island, answer: str) -> Verdict:
        if len(answer) > MAX_CHARS:
            raise OverLimit(f"the answer is longer than {MAX_CHARS:,} characters")
        parts = _ENTRY.split(answer.lower().replace("*", ""))
        if len(parts) == 1 or not all(map(_BETWEEN.fullmatch, parts[::3])):
            raise Unreadable("the answer is not a list of the words knight and knave")
        numbers = [int(label or place) for place, label in enumerate(parts[1::3], 1)]
        if sorted(numbers) != list(range(1, problem.people + 1)):
            return Verdict.invalid(
                "length", f"expected {problem.people} words, one for each person"
            )
        words = sorted(zip(numbers, parts[2::3], strict=True))
        kinds: list[Kind] = ["knight" if word == "knight" else "knave" for _, word in words]
        for said in problem.statements:
            if not said.holds(kinds):
                message = f"a {kinds[said.speaker - 1]} could not say what P{said.speaker} says"
                return Verdict.wrong("statement", message)
        return Verdict.correct()

    def solve(self, problem: Island) -> str:
        for kinds in _solutions(range(1, problem.people + 1), problem.statements):
            return ", ".join(kinds)
        raise DeadEnd("the statements contradict each other")

    def cheap_answers(self, problem: Island) -> Iterator[tuple[str, str]]:
        for kind in get_args(Kind):
            yield f"all {kind}s", ", ".join([kind] * problem.people)
        kinds: list[Kind] = ["knight"] * problem.people
        for said in problem.statements:
            if not said.holds(kinds):
                kinds[said.speaker - 1] = (
                    "knave" if kinds[said.speaker - 1] == "knight" else "knight"
                )
        yield "mending each speaker in turn", ", ".join(kinds)


def _solutions(people: range, statements: Sequence[Statement]) -> Iterator[list[Kind]]:
    """Backtracking on bit sets, most constrained first. A statement forbids some cases of three."""
    forbidden = []
    for said in statements:
        for case in product(get_args(Kind), repeat=3):
            if not said.fits(*case):
                pairs = set(zip(said.people, case, strict=True))
                knights = sum(1 << person for person, kind in pairs if kind == "knight")
                knaves = sum(1 << person for person, kind in pairs if kind == "knave")
                if not knights & knaves:
                    forbidden.append((knights, knaves))
    pending, steps = [(0, 0, forbidden)], 0
    while pending:
        knights, knaves, cases = pending.pop()
        if (steps := steps + len(cases)) > MAX_STEPS:
            raise OutOfBudget(f"the search gave up after {MAX_STEPS:,} steps")
        cases = [(a & ~knights, b & ~knaves) for a, b in cases if not (a & knaves or b & knights)]
        free = [1 << person for person in people if not (knights | knaves) >> person & 1]
        tightest = min((a | b for a, b in cases), key=int.bit_count, default=sum(free[:1]))
        if tightest:
            bit = tightest & -tightest
            pending += [(knights | bit, knaves, cases), (knights, knaves | bit, cases)]
        elif not cases:
            yield ["knight" if knights >> person & 1 else "knave" for person in people]
