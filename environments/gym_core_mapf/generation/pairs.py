"""Pairs of agents that need a wait.

On an open lake few pairs do. Rather than plant a crossing, which a model could learn to spot,
this sifts uniform pairs in compiled code, where a quick walk rules out most of them.
"""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

import numpy as np

from gym_core_mapf.compiling import compiled
from gym_core_mapf.solver import joint
from gym_core_mapf.solver.grid import Ints, distances
from gym_core_mapf.solver.paths import cost

Trip = tuple[int, int]
"""An agent's start and goal."""

_PAIRS_AT_A_TIME = 128
_BUDGET = 5_000


def waiting_pairs(
    graph: Ints, free: Sequence[int], rng: Random
) -> Iterator[tuple[tuple[Trip, Trip], int]]:
    """Two agents' trips, with their optimal sum of costs."""
    table = distances(graph, np.arange(len(graph), dtype=np.int32))
    cells = np.array(free, np.int32)
    for _ in range(len(free)):  # a larger lake needs more tries, and costs more to replace
        draws = np.frombuffer(rng.randbytes(16 * _PAIRS_AT_A_TIME), "<u4").reshape(-1, 4)
        candidates = cells[draws % len(cells)]
        row, optimum = _first_waiting(graph, table, candidates)
        if row >= 0:
            a, goal_a, b, goal_b = candidates[row].tolist()
            yield ((a, goal_a), (b, goal_b)), optimum


@compiled
def _first_waiting(graph: Ints, table: Ints, candidates: Ints) -> tuple[int, int]:
    none, no_tables = np.empty((0, 4), np.int32), np.empty((0, 0, 0), np.int32)
    # Typed values, since numba would compile the search again for each literal.
    typed: Any = np.bool_(False), np.bool_(True), np.int64(joint.NO_BOUND), np.int64(_BUDGET)
    no, yes, no_bound, budget = typed
    for row in range(len(candidates)):
        a, goal_a, b, goal_b = candidates[row]
        distinct = a != b and goal_a != goal_b and a != goal_a and b != goal_b
        if not distinct or _pass_freely(graph, table[goal_a], table[goal_b], a, b):
            continue
        starts, to_goal = np.array([a, b], np.int32), np.stack((table[goal_a], table[goal_b]))
        shared = (graph, to_goal, starts, none, none, no_tables, none, no)
        outcome, _, paths = joint.search(*shared, yes, no_bound, budget)
        if outcome != joint.FOUND:
            continue
        optimum = cost(paths, no)
        excess = optimum - table[a, goal_a] - table[b, goal_b]
        if excess % 2 or (excess and joint.search(*shared, no, optimum, budget)[0] == joint.NONE):
            return row, optimum
    return -1, 0


@compiled
def _pass_freely(graph: Ints, to_a: Ints, to_b: Ints, start_a: int, start_b: int) -> bool:
    """Whether one of a few greedy walks along shortest paths is free of conflict."""
    for turn in range(4):
        a, b, stuck = start_a, start_b, False
        while not stuck and (to_a[a] or to_b[b]):
            stuck = True
            for moves in range(16):
                next_a = graph[a, moves >> 2 ^ 3 * (turn & 1)] if to_a[a] else a
                next_b = graph[b, moves & 3 ^ 3 * (turn >> 1)] if to_b[b] else b
                if min(next_a, next_b) < 0 or to_a[next_a] > to_a[a] or to_b[next_b] > to_b[b]:
                    continue
                if next_a != next_b and (next_a != b or next_b != a):
                    a, b, stuck = next_a, next_b, False
                    break
        if not stuck:
            return True
    return False
