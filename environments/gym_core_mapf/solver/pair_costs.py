"""A heuristic for the sum of costs: the exact cost of two agents alone, from any two cells.

In corridors, agents' own distances say little. Pairs that share no agent add up to a much
closer bound, which still never overestimates.
"""

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from gym_core_mapf.compiling import compiled
from gym_core_mapf.solver.grid import Ints, distances

HOPELESS = 100_000

_MAX_CELLS = 256  # a table has an entry for every two cells, so larger lakes go without
_NO_TABLES = np.empty((0, 0, 0), np.int32)
_NO_ROWS = np.empty((0, 3), np.int32)


class PairCosts:
    """A board's tables, each filled when it is first needed."""

    def __init__(self, graph: Ints, goals: Ints) -> None:
        self.tables = _NO_TABLES
        self._graph, self._goals = graph, goals
        self._numbers: dict[tuple[int, int], int] = {}

    def rows(self, group: Sequence[int]) -> tuple[Ints, int]:
        """Each two places in the group with their table's number, and the work that this took."""
        cells, rows, work = len(self._graph), [], 0
        if not group or cells > _MAX_CELLS:
            return _NO_ROWS, 0
        if not self._numbers:
            self.tables = np.empty((comb(len(self._goals), 2), cells + 1, cells + 1), np.int32)
        for (place_a, a), (place_b, b) in combinations(enumerate(group), 2):
            if (a, b) not in self._numbers:
                number = self._numbers[a, b] = len(self._numbers)
                work += _fill(self.tables[number], self._graph, self._goals[a], self._goals[b])
            rows.append((place_a, place_b, self._numbers[a, b]))
        return np.array(rows, np.int32), work


@compiled
def _fill(table: Ints, graph: Ints, goal_a: int, goal_b: int) -> int:
    """Set `table[a, b]` to the least cost from those cells, and count the states visited.

    Index `len(graph)` stands for an agent that has finished on its goal.
    """
    cells = len(graph)
    table[:] = HOPELESS
    table[cells, cells] = 0
    alone_a, alone_b = _around(graph, goal_a, goal_b), _around(graph, goal_b, goal_a)
    for cell in range(cells):
        table[cell, cells] = table[cell, goal_b] = alone_a[cell]
        table[cells, cell] = table[goal_a, cell] = alone_b[cell]
    table[goal_a, goal_b] = 0

    # Backwards from the states in which one agent can finish; until then a step costs 2.
    heap: list[Any] = [
        (table[goal_a, b], np.int64(goal_a), b) for b in range(cells) if alone_b[b] < HOPELESS
    ]
    heap += [(table[a, goal_b], a, np.int64(goal_b)) for a in range(cells) if alone_a[a] < HOPELESS]
    heapify(heap)
    visited = 0
    while heap:
        visited += 1
        cost, a, b = heappop(heap)
        if cost > table[a, b]:
            continue
        for move_a in range(5):
            from_a = np.int64(graph[a, move_a]) if move_a < 4 else a
            for move_b in range(5 if from_a >= 0 else 0):
                from_b = np.int64(graph[b, move_b]) if move_b < 4 else b
                legal = from_b >= 0 and from_a != from_b and not (from_a == b and from_b == a)
                if legal and cost + 2 < table[from_a, from_b]:
                    table[from_a, from_b] = cost + 2
                    heappush(heap, (table[from_a, from_b], from_a, from_b))
    return visited


@compiled
def _around(graph: Ints, goal: int, blocked: int) -> Ints:
    """Each cell's distance to `goal` when another agent stays on `blocked`."""
    cut = graph.copy()
    for cell in range(len(cut)):
        for direction in range(4):
            if cut[cell, direction] == blocked:
                cut[cell, direction] = -1
    away: Ints = distances(cut, np.array([goal], np.int32))[0]
    for cell in range(len(away)):
        if away[cell] < 0:
            away[cell] = HOPELESS
    return away
