"""MAPF-FrozenLake as an environment."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import count
from random import Random

from pydantic import Field
from rich.text import Text

from gym_core import Environment, Settings, Task, Unreadable, Unsolved, Verdict
from gym_core_mapf import benchmark, template
from gym_core_mapf.board import Board, Path, plan_cost
from gym_core_mapf.checks import find_faults
from gym_core_mapf.generation.boards import generate
from gym_core_mapf.knobs import LADDER, Knobs
from gym_core_mapf.pictures import svg, terminal
from gym_core_mapf.plans import Plan, read_plan, write_plan
from gym_core_mapf.solver.cbs import BudgetSpent
from gym_core_mapf.solver.optimum import Optimum

# For a plan without waits, once the optimum is known. It is more than the generator ever needed.
_TIDYING_BUDGET = 1_000_000


class Wording(Settings):
    brief: bool = Field(False, description="Leave the map and the rules out of the prompt.")


class Mapf(Environment[Knobs, Board]):
    """Multi-agent path finding on a square lake with holes."""

    Settings = Wording
    settings: Wording
    max_difficulty = len(LADDER) - 1
    breakdown = ("agents", "size", "wait_ratio")
    guidelines = """
        - A larger lake means longer paths, and so more chances of a wrong step.
        - More holes mean more detours and narrower passages, where agents meet.
        - A board that needs a wait teaches agents to take turns. Raise wait_ratio where the
          failure is `conflict`, and hole_ratio where it is `hole`.
        - `parse`, `move`, `start` and `goal` failures call for smaller, simpler boards first.
        - A small lake with many holes has no room for the agents.
    """

    def params(self, difficulty: int) -> Knobs:
        return LADDER[difficulty]

    def generate(self, params: Knobs, rng: Random) -> Board:
        return generate(params, rng)

    def prompt(self, problem: Board) -> str:
        return (template.brief_prompt if self.settings.brief else template.full_prompt)(problem)

    def verify(self, problem: Board, answer: str) -> Verdict:
        plan, optimum = read_plan(answer), problem.optimal_cost
        if faults := find_faults(problem, plan):
            failures = tuple(fault.check for fault in faults)
            message = "; ".join(fault.message for fault in faults)
            return Verdict("invalid", 0.0, failures, message, _known(optimal_cost=optimum))
        cost = plan_cost([path for _, path in plan], problem.objective)
        if optimum is None:
            try:
                optimum = plan_cost(_optimal_plan(problem), problem.objective)
            except Unsolved as error:
                return Verdict(
                    "error", message=f"the plan is valid, but {error}", metrics={"cost": cost}
                )
        metrics = _known(cost=cost, optimal_cost=optimum)
        if cost < optimum:
            message = (
                f"a valid plan costs {cost}, so the board's optimal_cost of {optimum} is wrong"
            )
            return Verdict("error", message=message, metrics=metrics)
        if cost == optimum:
            return Verdict("correct", 1.0, metrics=metrics)
        score = max(0.3, 1 - 0.7 * (cost - optimum) / (2 * optimum)) if optimum else 0.3
        return Verdict("suboptimal", score, (), f"costs {cost}, and the best is {optimum}", metrics)

    def solve(self, problem: Board) -> str:
        return write_plan(_optimal_plan(problem))

    def complete(self, problem: Board) -> Board:
        try:
            return replace(
                problem, optimal_cost=plan_cost(_optimal_plan(problem), problem.objective)
            )
        except Unsolved:
            return replace(problem, optimal_cost=None)

    def benchmark(self) -> Iterator[tuple[Task, Board]]:
        seen = set()
        for index, knobs in enumerate(benchmark.recipe()):
            for attempt in count():
                seed = Random(f"mapf benchmark {index} {attempt}").getrandbits(53)
                board = generate(knobs, Random(seed))
                if board.layout not in seen:
                    seen.add(board.layout)
                    yield Task(self.id, None, knobs.model_dump(mode="json"), index, seed), board
                    break

    def picture(self, problem: Board, answer: str | None) -> Text:
        return terminal.draw(problem, _readable(answer))

    def svg(self, problem: Board, answer: str | None) -> str:
        return svg.draw(problem, _readable(answer))


def _known(**metrics: int | None) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if value is not None}


def _readable(answer: str | None) -> Plan | None:
    with suppress(Unreadable):
        return None if answer is None else read_plan(answer)
    return None


def _optimal_plan(board: Board) -> list[Path]:
    outcome = _solved(replace(board, optimal_cost=None))
    if isinstance(outcome, str):
        raise Unsolved(outcome)
    return outcome


@lru_cache(maxsize=256)
def _solved(board: Board) -> list[Path] | str:
    """An optimal plan, with no wait if possible, or why there is none: a group asks many times."""
    optimum = Optimum(board, board.objective)
    try:
        plan = optimum.plan
    except BudgetSpent:
        return "the solver spent its budget without finding the optimum or ruling out a plan"
    if plan is None:
        return "there is no plan: the agents cannot all reach their goals"
    optimum.budget = min(optimum.budget, _TIDYING_BUDGET)
    with suppress(BudgetSpent):
        return optimum.plan_without_waits or plan
    return plan
