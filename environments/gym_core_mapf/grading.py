"""The verdict on a plan, and the optimal plan that it is measured against."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from gym_core import DeadEnd, OutOfBudget, Unsolved, Verdict
from gym_core_mapf.board import Board, Path, plan_cost
from gym_core_mapf.checks import find_faults
from gym_core_mapf.plans import Plan
from gym_core_mapf.solver.cbs import BudgetSpent
from gym_core_mapf.solver.optimum import Optimum

_SPENT = "the solver spent its budget without finding the optimum or ruling out a plan"
# For a plan without waits, once the optimum is known. It is more than the generator ever needed.
_TIDYING_BUDGET = 1_000_000


def grade(problem: Board, plan: Plan) -> Verdict:
    optimum = problem.optimal_cost
    if faults := find_faults(problem, plan):
        failures = tuple(fault.check for fault in faults)
        message = "; ".join(fault.message for fault in faults)
        return Verdict("invalid", 0.0, failures, message, _known(optimal_cost=optimum))
    cost = plan_cost([path for _, path in plan], problem.objective)
    if optimum is None:
        try:
            optimum = plan_cost(optimal_plan(problem), problem.objective)
        except Unsolved as error:
            return Verdict(
                "error", message=f"the plan is valid, but {error}", metrics={"cost": cost}
            )
    metrics = _known(cost=cost, optimal_cost=optimum)
    if cost < optimum:
        message = f"a valid plan costs {cost}, so the board's optimal_cost of {optimum} is wrong"
        return Verdict("error", message=message, metrics=metrics)
    if cost == optimum:
        return Verdict("correct", 1.0, metrics=metrics)
    score = max(0.3, 1 - 0.7 * (cost - optimum) / (2 * optimum)) if optimum else 0.3
    return Verdict("suboptimal", score, (), f"costs {cost}, and the best is {optimum}", metrics)


def _known(**metrics: int | None) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if value is not None}


def optimal_plan(board: Board) -> list[Path]:
    outcome = _solved(replace(board, optimal_cost=None))
    if isinstance(outcome, str):
        raise (OutOfBudget if outcome is _SPENT else DeadEnd)(outcome)
    return outcome


@lru_cache(maxsize=256)
def _solved(board: Board) -> list[Path] | str:
    """An optimal plan, with no wait if possible, or why there is none: a group asks many times."""
    optimum = Optimum(board, board.objective)
    try:
        plan = optimum.plan
    except BudgetSpent:
        return _SPENT
    if plan is None:
        return "there is no plan: the agents cannot all reach their goals"
    optimum.budget = min(optimum.budget, _TIDYING_BUDGET)
    with suppress(BudgetSpent):
        return optimum.plan_without_waits or plan
    return plan
