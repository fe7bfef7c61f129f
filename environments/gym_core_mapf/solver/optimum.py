"""A board's optimal plan, and whether it needs a wait."""

from dataclasses import dataclass
from functools import cached_property

from gym_core_mapf.board import Board, Objective, Path, arrival, has_wait, plan_cost
from gym_core_mapf.solver import grid, joint
from gym_core_mapf.solver.cbs import Search

BUDGET = 30_000_000


@dataclass
class Optimum:
    """Found on demand. Each member may raise `BudgetSpent`; each search has the whole budget."""

    board: Board
    objective: Objective
    budget: int = BUDGET

    @cached_property
    def plan(self) -> list[Path] | None:
        """An optimal plan, or None where it is proved that the board has no plan."""
        return self._search(waits=True, bound=joint.NO_BOUND)

    @property
    def cost(self) -> int | None:
        return None if self.plan is None else plan_cost(self.plan, self.objective)

    @cached_property
    def plan_without_waits(self) -> list[Path] | None:
        """An optimal plan in which nobody waits, or None where it is proved that there is none."""
        if self.plan is None or not has_wait(self.plan):
            return self.plan
        cost, board = plan_cost(self.plan, self.objective), self.board
        # Every move changes the parity of row + column, so only a wait can make this odd.
        parity = cost + sum(map(sum, board.starts + board.goals))
        if self.objective == "sum_of_costs" and parity % 2:
            return None
        return self._search(waits=False, bound=cost)

    def _search(self, *, waits: bool, bound: int) -> list[Path] | None:
        board, size = self.board, self.board.size
        found = Search(
            grid.neighbours(size, grid.numbered(board.holes, size)),
            grid.numbered(board.starts, size),
            grid.numbered(board.goals, size),
            makespan=self.objective == "makespan",
            budget=self.budget,
            waits=waits,
            bound=bound,
        ).run()
        if found is None:
            return None
        paths = [[divmod(cell, size) for cell in path] for path in found.tolist()]
        return [path[: arrival(path) + 1] for path in paths]
