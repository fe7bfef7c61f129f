from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import Environment, Params, Verdict, parse
from gym_core_families.notation import table
from gym_core_families.numbered import bad_order, spaced
from gym_core_families.resisting import resisting
from gym_core_optimisation.grading import CACHED, graded

MAX_WORKERS = 150
MAX_COST = 10**9

Row = Annotated[tuple[Annotated[int, Field(ge=0, le=MAX_COST)], ...], Field(max_length=MAX_WORKERS)]


class Workforce(Params):
    workers: int = Field(ge=2, le=MAX_WORKERS, description="How many workers, and as many jobs.")
    max_cost: int = Field(ge=2, le=MAX_COST, description="The most that one job may cost.")


@dataclass(frozen=True)
class Costs:
    costs: Annotated[tuple[Row, ...], Field(min_length=1, max_length=MAX_WORKERS)]

    def __post_init__(self) -> None:
        if any(len(row) != len(self.costs) for row in self.costs):
            raise ValueError("costs must be square: a row for each worker, a column for each job")


class Assignment(Environment[Workforce, Costs]):
    """Give each worker a job, at the least total cost.

    The answer lists each worker's job. Level d has d + 4 workers, and costs up to five times that.
    The failures are `length`, `range` and `repeat` (invalid) and `objective` (suboptimal). The last
    scores 0.5 × g^5, where g is the share of the way to the optimum from the mean of all
    assignments.
    """

    def params(self, difficulty: int) -> Workforce:
        return Workforce(workers=difficulty + 4, max_cost=5 * (difficulty + 4))

    @resisting(easy=lambda params: params.workers < 7)
    def generate(self, params: Workforce, rng: Random) -> Costs:
        prices, count = range(1, params.max_cost + 1), params.workers
        return Costs(tuple(tuple(rng.choices(prices, k=count)) for _ in range(count)))

    def prompt(self, problem: Costs) -> str:
        return (
            "Give each worker a different job, so that the total cost is as low as possible. "
            f"Each row has a worker's costs for jobs 0 to {len(problem.costs) - 1}, in order.\n"
            f"{table(problem.costs, 'Worker')}\n"
            "Give each worker's job number, starting with worker 0's, separated by spaces."
        )

    def verify(self, problem: Costs, answer: str) -> Verdict:
        jobs, costs = parse.integers(answer), problem.costs
        if fault := bad_order(jobs, len(costs), "jobs"):
            return fault
        mean = sum(map(sum, costs)) / len(costs)
        return graded(_total(problem, jobs), _total(problem, _cheapest(problem)), mean)

    def solve(self, problem: Costs) -> str:
        return spaced(_cheapest(problem))

    def cheap_answers(self, problem: Costs) -> Iterator[tuple[str, str]]:
        costs, every = problem.costs, range(len(problem.costs))
        jobs: dict[int, int] = {}
        while len(jobs) < len(costs):
            free = sorted(set(every).difference(jobs.values()))
            offers = {
                w: sorted([(costs[w][job], job) for job in free]) for w in every if w not in jobs
            }
            worker = min(offers, key=lambda w: offers[w][0][0] - offers[w][:2][-1][0])
            jobs[worker] = offers[worker][0][1]
        yield "the worker with most to lose first", spaced(jobs[worker] for worker in every)
        cells = sorted((costs[worker][job], worker, job) for worker in every for job in every)
        yield "the cheapest pair first", _matched(cells)
        yield "each worker's cheapest job, in turn", _matched(sorted(cells, key=itemgetter(1)))
        yield "each job's cheapest worker, in turn", _matched(sorted(cells, key=itemgetter(2)))


def _total(problem: Costs, jobs: list[int]) -> int:
    return sum(row[job] for row, job in zip(problem.costs, jobs, strict=True))


@lru_cache(CACHED)
def _cheapest(problem: Costs) -> list[int]:
    """The Hungarian method: each worker joins by the cheapest chain of swaps to a free job."""
    costs, count = problem.costs, len(problem.costs)
    prices = [0] * count  # net of these, every worker holds a job that is cheapest for them
    holder: dict[int, int] = {}
    jobs = [-1] * count
    for newcomer in range(count):
        ahead = {job: costs[newcomer][job] - prices[job] for job in range(count)}
        taker, passed = [newcomer] * count, {}
        while (job := min(ahead, key=ahead.__getitem__)) in holder:
            passed[job], row = ahead.pop(job), costs[holder[job]]
            offset = passed[job] - row[job] + prices[job]
            for other, known in ahead.items():
                if (distance := offset + row[other] - prices[other]) < known:
                    ahead[other], taker[other] = distance, holder[job]
        for other, distance in passed.items():
            prices[other] += distance - ahead[job]
        while job >= 0:
            worker = holder[job] = taker[job]
            jobs[worker], job = job, jobs[worker]
    return jobs


def _matched(cells: list[tuple[int, int, int]]) -> str:
    jobs: dict[int, int] = {}
    taken = set()
    for _, worker, job in cells:
        if worker not in jobs and job not in taken:
            jobs[worker] = job
            taken.add(job)
    return spaced(job for _, job in sorted(jobs.items()))
