"""The high level: conflict-based search (Sharon et al., 2015), with merging and bypassing.

Plain CBS blows up on agents that keep getting in each other's way, and never ends where there is
no plan. So two groups that have cost enough work are merged into one meta-agent, and the search
restarts (Boyarski et al., 2015). A merge is tried with a budget in proportion to that work, so a
merge that is too large to search wastes only a share of the effort. Each group's own search is
finite, which in the end gives a plan or a proof.
"""

from collections import Counter
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count

import numpy as np

from gym_core_mapf.solver import joint, paths as path_arrays
from gym_core_mapf.solver.grid import UNREACHABLE, Ints, distances
from gym_core_mapf.solver.pair_costs import PairCosts

Agents = tuple[int, ...]
Constraint = tuple[int, int, int, int]

# Budgets count low-level nodes. A call of the low level takes about as long as this many.
_CALL_COST = 200
_FIRST_MERGE = 4 * _CALL_COST
_MERGE_BUDGET_FACTOR = 8
_MERGE_BACKOFF = 3
# Bounds one search's memory.
_MAX_LOW_LEVEL_NODES = 12_000_000


class BudgetSpent(Exception):
    """The search gave up. There may or may not be a plan."""


@dataclass(order=True)
class _Node:
    cost: int
    conflict_count: int
    number: int
    conflicts: list[tuple[int, int, int]] = field(compare=False)
    constraints: tuple[Constraint, ...] = field(compare=False)
    paths: Ints = field(compare=False)


class Search:
    """One search. The steps that it takes do not depend on `budget`, only where it stops."""

    def __init__(
        self,
        graph: Ints,
        starts: Ints,
        goals: Ints,
        *,
        makespan: bool,
        budget: int,
        waits: bool = True,
        bound: int = joint.NO_BOUND,
    ) -> None:
        self._graph, self._starts = graph, starts
        self._makespan, self._waits, self._bound, self._budget = makespan, waits, bound, budget
        self._to_goal = distances(graph, goals)
        self._pair_costs = PairCosts(graph, goals)
        self._shortest: list[int] = self._to_goal[np.arange(len(starts)), starts].tolist()
        self._spent = 0
        self._group_of: list[Agents] = [(agent,) for agent in range(len(starts))]
        self._numbers = count(0, -1)  # among equals, the newest node comes first

    def run(self) -> Ints | None:
        """An optimal plan, or None as a proof that there is none within the bound."""
        if UNREACHABLE in self._shortest:
            return None
        # Until it is planned, an agent is taken to stay on its start.
        root: Ints | None = self._starts[:, None].copy()
        for group in self._group_of:
            root = None if root is None else self._replan(group, root, ())
        while root is not None:
            root, solved = self._search_tree(root)
            if solved:
                break
        return root

    def _search_tree(self, root: Ints) -> tuple[Ints | None, bool]:
        """A plan and True, a new root after a merge and False, or None if there is no plan."""
        heap = [self._node(root, ())]
        work: Counter[Agents] = Counter()
        next_merge: dict[Agents, int] = {}
        while heap and heap[0].cost <= self._bound:
            node = heappop(heap)
            if not node.conflicts:
                return node.paths, True
            step, a, b = min(node.conflicts)
            both = tuple(sorted(self._group_of[a] + self._group_of[b]))
            if work[both] >= next_merge.get(both, _FIRST_MERGE):
                next_merge[both] = _MERGE_BACKOFF * work[both]
                outcome, merged = self._plan(both, root, (), _MERGE_BUDGET_FACTOR * work[both])
                if outcome != joint.SPENT:
                    for agent in both:
                        self._group_of[agent] = both
                    return merged, False
            before = self._spent
            for child in self._split(node, step, a, b):
                heappush(heap, child)
            work[both] += self._spent - before
        return None, True

    def _split(self, node: _Node, step: int, a: int, b: int) -> list[_Node]:
        children = []
        swap = node.paths[a, step] != node.paths[b, step]
        for agent in (a, b):
            source, cell = node.paths[agent, step - 1 : step + 1].tolist()
            constraints = (*node.constraints, (agent, step, cell, source if swap else -1))
            paths = self._replan(self._group_of[agent], node.paths, constraints)
            if paths is None:
                continue
            child = self._node(paths, constraints)
            # A bypass: paths as cheap and with fewer conflicts need no new constraint.
            if child.cost <= node.cost and child.conflict_count < node.conflict_count:
                child.constraints = node.constraints
                return [child]
            children.append(child)
        return children

    def _node(self, paths: Ints, constraints: tuple[Constraint, ...]) -> _Node:
        cost, conflicts = path_arrays.cost(paths, self._makespan), path_arrays.conflicts(paths)
        return _Node(cost, len(conflicts), next(self._numbers), conflicts, constraints, paths)

    def _replan(
        self, group: Agents, paths: Ints, constraints: tuple[Constraint, ...]
    ) -> Ints | None:
        outcome, planned = self._plan(group, paths, constraints, _MAX_LOW_LEVEL_NODES)
        if outcome == joint.SPENT:
            raise BudgetSpent
        return planned

    def _plan(
        self, group: Agents, paths: Ints, constraints: tuple[Constraint, ...], limit: int
    ) -> tuple[int, Ints | None]:
        """`paths`, with the group's best under the constraints in place of its own."""
        members = np.array(group, np.int32)
        rest = [agent for agent in range(len(paths)) if agent not in group]
        own = [(group.index(rule[0]), *rule[1:]) for rule in constraints if rule[0] in group]
        # Two agents alone are searched about as fast as their table is filled.
        pairs, filling = self._pair_costs.rows(
            group if len(group) > 2 and not self._makespan else ()
        )
        self._spent += filling
        outcome, made, new = joint.search(
            self._graph,
            self._to_goal[members],
            self._starts[members],
            np.array(own, np.int32).reshape(-1, 4),
            paths[rest],
            self._pair_costs.tables,
            pairs,
            self._makespan,
            self._waits,
            self._bound - (0 if self._makespan else sum(self._shortest[agent] for agent in rest)),
            min(limit, _MAX_LOW_LEVEL_NODES, self._budget - self._spent),
        )
        self._spent += made + _CALL_COST
        if self._spent > self._budget:
            raise BudgetSpent
        if outcome != joint.FOUND:
            return outcome, None
        return outcome, path_arrays.replaced(paths, members, new)
