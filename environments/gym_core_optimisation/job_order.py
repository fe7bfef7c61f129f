from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.numbered import bad_order, spaced
from gym_core_families.resisting import resisting
from gym_core_optimisation.grading import CACHED, graded

MAX_JOBS = 2000
MAX_AMOUNT = 10_000

Amounts = Annotated[
    tuple[Annotated[int, Field(ge=1, le=MAX_AMOUNT)], ...], Field(min_length=1, max_length=MAX_JOBS)
]


class Backlog(Params):
    jobs: int = Field(ge=2, le=MAX_JOBS, description="How many jobs.")
    max_value: int = Field(ge=2, le=MAX_AMOUNT, description="The largest duration or weight.")


@dataclass(frozen=True)
class Jobs:
    durations: Amounts
    weights: Amounts

    def __post_init__(self) -> None:
        if len(self.durations) != len(self.weights):
            raise ValueError("there must be as many weights as durations")


class JobOrder(Environment[Backlog, Jobs]):
    """Order jobs for the least weighted sum of finishing times.

    The answer lists the jobs in the order that they run. Level d has d + 4 jobs, with durations and
    weights up to 2d + 9. The failures are `length`, `range` and `repeat` (invalid) and `objective`
    (suboptimal). The last scores 0.5 × g^5, where g is the share of the way to the optimum from the
    mean of all orders.
    """

    def params(self, difficulty: int) -> Backlog:
        return Backlog(jobs=difficulty + 4, max_value=2 * difficulty + 9)

    @resisting(easy=lambda params: params.jobs < 7)
    def generate(self, params: Backlog, rng: Random) -> Jobs:
        values, count = range(1, params.max_value + 1), params.jobs
        return Jobs(tuple(rng.choices(values, k=count)), tuple(rng.choices(values, k=count)))

    def prompt(self, problem: Jobs) -> str:
        jobs = "\n".join(
            f"Job {job}: duration {duration}, weight {problem.weights[job]}"
            for job, duration in enumerate(problem.durations)
        )
        return (
            "A machine runs all these jobs one after another, starting at time 0. A job costs its "
            "weight times the time at which it finishes. Find an order with the least total cost."
            f"\n{jobs}\nGive the job numbers in the order that they run, separated by spaces."
        )

    def verify(self, problem: Jobs, answer: str) -> Verdict:
        order = parse.integers(answer)
        if fault := bad_order(order, len(problem.weights), "jobs"):
            return fault
        best = _by_ratio(problem)
        least = _cost(problem, best)
        mean = (least + _cost(problem, best[::-1])) / 2  # each pair is once either way round
        return graded(_cost(problem, order), least, mean)

    def solve(self, problem: Jobs) -> str:
        return spaced(_by_ratio(problem))

    def cheap_answers(self, problem: Jobs) -> Iterator[tuple[str, str]]:
        durations, weights = problem.durations, problem.weights
        ranks = {
            "the shortest first": durations,
            "the heaviest first": [-weight for weight in weights],
            "by duration less weight": [a - b for a, b in zip(durations, weights, strict=True)],
        }
        for name, rank in ranks.items():
            yield name, spaced(sorted(range(len(weights)), key=rank.__getitem__))


def _cost(problem: Jobs, order: Sequence[int]) -> int:
    time = cost = 0
    for job in order:
        time += problem.durations[job]
        cost += time * problem.weights[job]
    return cost


@lru_cache(CACHED)
def _by_ratio(problem: Jobs) -> list[int]:
    """Smith's rule: the least duration per unit of weight goes first."""
    ratios = list(map(Fraction, problem.durations, problem.weights))
    return sorted(range(len(ratios)), key=ratios.__getitem__)
