from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, product
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_labels, spaced
from gym_core_families.resisting import resisting
from gym_core_np_complete.grading import credit
from gym_core_np_complete.planting import Planted, check_planted, distinct
from gym_core_np_complete.search import Choices, backtrack

MAX_VARIABLES = 1000

Clause = Annotated[tuple[int, ...], Field(min_length=1, max_length=20)]

# Which of a clause's literals the planted values make true. Were these equally likely, a vote of
# each variable's signs would give its value away. With weight q^(true literals), where q² + q = 1,
# a literal is as often false as true.
_TRUTHS = [truths for truths in product((0, 1), repeat=3) if any(truths)]
_ODDS = list(accumulate(((5**0.5 - 1) / 2) ** sum(truths) for truths in _TRUTHS))


class Size(Params):
    variables: int = Field(ge=3, le=MAX_VARIABLES, description="How many variables.")
    ratio: float = Field(4.3, ge=1, le=10, description="Clauses per variable.")


@dataclass(frozen=True)
class Formula:
    variables: Annotated[int, Field(ge=1, le=MAX_VARIABLES)]
    clauses: Annotated[tuple[Clause, ...], Field(min_length=1, max_length=10 * MAX_VARIABLES)]
    """As in DIMACS: 3 is x3, and -3 is its negation."""
    planted: Planted = ()

    def __post_init__(self) -> None:
        if not all(0 < abs(term) <= self.variables for clause in self.clauses for term in clause):
            raise ValueError(f"a literal is a variable from 1 to {self.variables}, or its negative")
        check_planted(self.planted, self.judge)

    def judge(self, values: Sequence[int]) -> Verdict:
        if fault := bad_labels(values, 2, "values", self.variables):
            return fault
        true = {name if value else -name for name, value in enumerate(values, 1)}
        if false := list(filter(true.isdisjoint, self.clauses)):
            score = credit(len(false), len(self.clauses) / 8)
            return Verdict.wrong("clause", f"{_written(false[0])} is false", score)
        return Verdict.correct()


class Sat(Environment[Size, Formula]):
    """Satisfy every clause of a Boolean formula.

    The answer lists each variable's value, 0 or 1. Level d has d + 5 variables, and 4.3 times as
    many clauses of three literals. Counting a variable's signs says nothing of its planted value.
    The failures are `length` and `range` (invalid) and `clause` (wrong), which scores
    0.5 × max(0, 1 − 8 × share of clauses false)^5.
    """

    def params(self, difficulty: int) -> Size:
        return Size(variables=difficulty + 5)

    @resisting(easy=lambda params: params.variables < 8)
    def generate(self, params: Size, rng: Random) -> Formula:
        count = params.variables
        values = rng.choices((0, 1), k=count)

        literals = [
            (-name, name) if value else (name, -name) for name, value in enumerate(values, 1)
        ]
        random = rng.random  # `sample` and `choices` would take most of the time

        def clause() -> Clause | None:
            a, b, c = sorted((int(random() * count), int(random() * count), int(random() * count)))
            p, q, r = _TRUTHS[bisect(_ODDS, random() * _ODDS[-1])]
            return (literals[a][p], literals[b][q], literals[c][r]) if a < b < c else None

        clauses = sorted(distinct(clause, round(params.ratio * count)))
        rng.shuffle(clauses)
        return Formula(count, tuple(clauses), tuple(values))

    def prompt(self, problem: Formula) -> str:
        clauses = "\n".join(map(_written, problem.clauses))
        return (
            f"Make each of the variables x1 to x{problem.variables} true or false, so that every "
            f"line below is true.\n{clauses}\n"
            "Give the values in order from x1, separated by spaces: 1 for true and 0 for false."
        )

    def verify(self, problem: Formula, answer: str) -> Verdict:
        text = answer.lower().replace("true", "1").replace("false", "0")
        if "x" in text:
            return problem.judge([int(v) if v in (0, 1) else 2 for v in parse.values(text)])
        packed = len(text) == problem.variables and text.isdigit()
        return problem.judge(parse.integers(" ".join(text) if packed else text))

    def solve(self, problem: Formula) -> str:
        if problem.planted:
            return spaced(problem.planted)
        true = set(_search(problem))
        return spaced(int(name in true) for name in range(1, problem.variables + 1))

    def cheap_answers(self, problem: Formula) -> Iterator[tuple[str, str]]:
        yield "the commonest literal, heeding forced ones", spaced(_greedy(problem))
        votes, names = Counter(chain(*problem.clauses)), range(1, problem.variables + 1)
        yield "each variable's commoner sign", spaced(int(votes[n] >= votes[-n]) for n in names)
        values, unmet = [], list(problem.clauses)
        for name in names:
            count = sum([(name in clause) - (-name in clause) for clause in unmet])
            values.append(int(count >= 0))
            true = name if count >= 0 else -name
            unmet = [clause for clause in unmet if true not in clause]
        yield "in order, the sign that meets most clauses", spaced(values)
        yield "the strongest lean, with short clauses counting more", spaced(_leaning(problem))


def _written(clause: Clause) -> str:
    return " or ".join(f"x{term}" if term > 0 else f"(not x{-term})" for term in clause)


def _search(problem: Formula) -> Choices:
    """Find literals that satisfy the formula. Branching on a shortest clause propagates units."""

    def options(chosen: Choices) -> Iterable[int] | None:
        true = set(chosen)
        unmet = filter(true.isdisjoint, problem.clauses)
        live = ([term for term in clause if -term not in true] for clause in unmet)
        shortest = min(live, key=len, default=None)
        return [shortest[0], -shortest[0]] if shortest and len(shortest) > 1 else shortest

    return backtrack(options, sum(map(len, problem.clauses)))


def _greedy(problem: Formula) -> list[int]:
    """Assign the variables by unit propagation, with no backtracking."""
    values, unmet = [0] * problem.variables, list(problem.clauses)
    while unmet:
        shortest = min(unmet, key=len)
        true = shortest[0] if len(shortest) == 1 else Counter(chain(*unmet)).most_common(1)[0][0]
        values[abs(true) - 1] = int(true > 0)
        unmet = _given(true, unmet)
    return values


def _leaning(problem: Formula) -> list[int]:
    """Assign the variable whose signs differ most in Jeroslow and Wang's weights, and go on."""
    values, unmet = [0] * problem.variables, list(problem.clauses)
    while unmet:
        leans = [0.0] * (problem.variables + 1)
        for clause in unmet:
            weight = 0.5 ** len(clause)
            for term in clause:
                leans[abs(term)] += weight if term > 0 else -weight
        name = leans.index(max(leans, key=abs)) or abs(unmet[0][0])
        values[name - 1] = int(leans[name] > 0)
        unmet = _given(name if leans[name] > 0 else -name, unmet)
    return values


def _given(true: int, clauses: list[Clause]) -> list[Clause]:
    """Return what is left to meet once this literal is true, without the clauses that fail."""
    shortened = (
        tuple([term for term in clause if term != -true]) if -true in clause else clause
        for clause in clauses
        if true not in clause
    )
    return list(filter(None, shortened))
