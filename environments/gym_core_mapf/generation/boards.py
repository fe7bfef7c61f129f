"""Build a board an agent at a time, keeping each only if the solver confirms the knobs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from random import Random

import numpy as np

from gym_core import InputError
from gym_core_mapf.board import Board
from gym_core_mapf.generation.lake import connected_holes
from gym_core_mapf.generation.pairs import Trip, waiting_pairs
from gym_core_mapf.generation.reserve import is_reserved
from gym_core_mapf.knobs import Knobs
from gym_core_mapf.solver import grid
from gym_core_mapf.solver.cbs import BudgetSpent
from gym_core_mapf.solver.optimum import Optimum

Placed = tuple[Sequence[Trip], int]
"""Agents' trips, with their optimal cost."""

_BUDGET = 200_000
_MAX_LAKES = 2000
_MIN_BUDGET = 25_000
_TRIES = 16
# How often an agent's goal is drawn from the whole lake, for the first lake, the second and so
# on. Each further try halves the goals to the nearer ones, since short trips cross fewer others.
_FREE_TRIES = (6, 6, -2, -10, -10, -10)
_MAX_CANDIDATES = 200


def generate(knobs: Knobs, rng: Random) -> Board:
    waits = rng.random() < knobs.wait_ratio if knobs.needs_wait is None else knobs.needs_wait
    for free_tries in islice(cycle(_FREE_TRIES), _MAX_LAKES):
        if board := _Lake(knobs, waits, free_tries, rng).populate():
            return board
    raise InputError(f"found no board for {knobs} on {_MAX_LAKES} lakes; give the agents more room")


class _Lake:
    def __init__(self, knobs: Knobs, waits: bool, free_tries: int, rng: Random) -> None:
        self._knobs, self._waits, self._free_tries, self._rng = knobs, waits, free_tries, rng
        holes = connected_holes(knobs.size, knobs.holes, rng)
        self._graph = grid.neighbours(knobs.size, holes)
        self._holes = tuple(divmod(hole, knobs.size) for hole in holes.tolist())
        self._free = sorted(set(range(knobs.size**2)).difference(holes.tolist()))

    def populate(self) -> Board | None:
        """A whole board, or None if some agent finds no place on this lake."""
        placed = self._first_pair() if self._waits else self._add_agent(())
        while placed and len(placed[0]) < self._knobs.agents:
            placed = self._add_agent(placed[0])
        return self._board(*placed) if placed else None

    def _first_pair(self) -> Placed | None:
        pairs: Iterable[Placed] = islice(waiting_pairs(self._graph, self._free, self._rng), _TRIES)
        if self._free_tries < 0:
            pairs = sorted(pairs, key=lambda pair: pair[1])
        for trips, cost in pairs:
            optimum = self._optimum(trips, _BUDGET) if self._knobs.objective == "makespan" else cost
            if optimum is not None:
                return trips, optimum
        return None

    def _add_agent(self, trips: Sequence[Trip]) -> Placed | None:
        for tries, candidate in enumerate(self._with_one_more(trips)):
            budget = _BUDGET if tries <= self._free_tries else _MIN_BUDGET
            if (optimum := self._optimum(candidate, budget)) is not None:
                return candidate, optimum
        return None

    def _with_one_more(self, trips: Sequence[Trip]) -> Iterator[Sequence[Trip]]:
        rng, tries = self._rng, 0
        starts = sorted(set(self._free).difference(start for start, _ in trips))
        goals = sorted(set(self._free).difference(goal for _, goal in trips))
        for _ in range(_MAX_CANDIDATES):
            start = rng.choice(starts)
            near = [goal for goal in goals if goal != start]
            if tries > self._free_tries:
                away = grid.distances(self._graph, np.array([start], np.int32))[0].tolist()
                rng.shuffle(near)
                near.sort(key=away.__getitem__)
                del near[max(1, len(near) >> tries - self._free_tries) :]
            place = rng.randint(0, len(trips))  # so that no agent's number says when it came
            candidate = (*trips[:place], (start, rng.choice(near)), *trips[place:])
            if self._allowed(candidate):
                yield candidate
                if (tries := tries + 1) == _TRIES:
                    return

    def _allowed(self, trips: Sequence[Trip]) -> bool:
        knobs = self._knobs
        return len(trips) < knobs.agents or is_reserved(self._board(trips)) == knobs.reserved

    def _board(self, trips: Sequence[Trip], optimum: int | None = None) -> Board:
        size = self._knobs.size
        starts = tuple(divmod(start, size) for start, _ in trips)
        goals = tuple(divmod(goal, size) for _, goal in trips)
        return Board(size, self._holes, starts, goals, self._knobs.objective, optimum)

    def _optimum(self, trips: Sequence[Trip], budget: int) -> int | None:
        """The board's optimal cost, if it is solvable and needs a wait exactly when it should."""
        board = self._board(trips)
        try:
            optimum = Optimum(board, "sum_of_costs", budget)
            if optimum.plan is None or (optimum.plan_without_waits is None) != self._waits:
                return None
            if board.objective == "makespan" and len(board.starts) == self._knobs.agents:
                optimum = Optimum(board, "makespan", budget)
                if not self._waits and optimum.plan_without_waits is None:
                    return None
            return optimum.cost
        except BudgetSpent:
            return None
