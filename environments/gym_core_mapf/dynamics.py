"""MAPF a step at a time: in each turn, every agent moves or waits."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

from gym_core import DeadEnd, Dynamics, Illegal, Verdict
from gym_core_mapf import template
from gym_core_mapf.board import Board, Cell, cell_text
from gym_core_mapf.grading import grade, optimal_plan
from gym_core_mapf.plans import Plan

_MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1), "wait": (0, 0)}
_NAMES = {move: name for name, move in _MOVES.items()}
_LABEL = re.compile(r"agent ?[0-9]{1,2} ?:?")
_MOST_WALKED, _LONGEST_ACTION = 2000, 1000
Cells = tuple[Cell, ...]


@dataclass(frozen=True)
class Lake:
    board: Board
    cells: Cells
    earlier: tuple[Cells, ...] = field(compare=False)
    """Where the agents were at each step so far, for the cost."""


class Steps(Dynamics[Board, Lake]):
    def start(self, problem: Board) -> Lake:
        return Lake(problem, problem.starts, ())

    def goal(self, problem: Board) -> str:
        return template.step_goal(problem)

    def observe(self, state: Lake) -> str:
        places = enumerate(zip(state.cells, state.board.goals, strict=True))
        return "\n".join(
            f"Agent {n} is on {cell_text(a)}, bound for {cell_text(b)}." for n, (a, b) in places
        )

    def actions(self, state: Lake) -> Iterator[str]:
        return map(", ".join, _joint_moves(state, (), None))

    def random_action(self, state: Lake, rng: Random) -> str:
        return ", ".join(next(_joint_moves(state, (), rng)))

    def step(self, state: Lake, action: str) -> Lake:
        text = action.lower()
        labels = [int(re.sub(r"\D", "", label)) for label in _LABEL.findall(text)]
        moves = re.findall(r"[^\s,;.\[\]()'\"]+", _LABEL.sub(" ", text))
        count = len(state.cells)
        if (
            len(moves) != count
            or not set(moves) <= set(_MOVES)
            or labels not in ([], [*range(count)])
        ):
            raise Illegal(f"give {count} of up, down, left, right and wait, in the agents' order")
        for agent in range(count):
            if why := _fault(state, moves[: agent + 1]):
                raise Illegal(why)
        return Lake(state.board, _moved(state, moves), (*state.earlier, state.cells))

    def solved(self, state: Lake) -> bool:
        return state.cells == state.board.goals

    def turns(self, problem: Board) -> int:
        return 2 * (problem.optimal_cost or problem.size**2 * len(problem.starts)) + 2

    def outcome(self, state: Lake) -> Verdict:
        paths = zip(*state.earlier, state.cells, strict=True)
        return grade(state.board, list(enumerate(paths)))

    def expert(self, state: Lake) -> str:
        """On the optimal plan it keeps to it: planning afresh would forget the costs so far."""
        so_far = [*state.earlier, state.cells]
        steps = _steps(state.board)
        if steps[: len(so_far)] != so_far:
            so_far, steps = so_far[-1:], _steps(replace(state.board, starts=state.cells))
        if len(steps) == len(so_far):
            raise DeadEnd("every agent is already on its goal")
        pairs = zip(state.cells, steps[len(so_far)], strict=True)
        return ", ".join(_NAMES[b[0] - a[0], b[1] - a[1]] for a, b in pairs)


def walked(board: Board, actions: str) -> Plan:
    """The agents' paths under these actions, one on each line. An illegal one moves nobody."""
    steps = Steps()
    state = steps.start(board)
    for action in actions.split("\n", _MOST_WALKED)[:_MOST_WALKED]:
        with suppress(Illegal):
            state = steps.step(state, action[:_LONGEST_ACTION])
    return list(enumerate(zip(*state.earlier, state.cells, strict=True)))


def _steps(board: Board) -> list[Cells]:
    paths = optimal_plan(board)
    length = max(map(len, paths))
    return [tuple(tuple(p[min(step, len(p) - 1)]) for p in paths) for step in range(length)]  # type: ignore[misc]


def _moved(state: Lake, moves: Sequence[str]) -> Cells:
    pairs = zip(state.cells, map(_MOVES.__getitem__, moves), strict=False)
    return tuple((row + down, column + right) for (row, column), (down, right) in pairs)


def _fault(state: Lake, moves: Sequence[str]) -> str | None:
    """What is wrong with the last of these moves, given those before it."""
    *others, cell = _moved(state, moves)
    agent = len(others)
    if not state.board.holds(cell):
        return f"agent {agent} would leave the lake"
    if cell in state.board.holes:
        return f"agent {agent} would fall into the hole at {cell_text(cell)}"
    for other, there in enumerate(others):
        if there == cell:
            return f"agents {other} and {agent} would both be on {cell_text(cell)}"
        if (there, cell) == (state.cells[agent], state.cells[other]):
            return f"agents {other} and {agent} would swap cells"
    return None


def _joint_moves(
    state: Lake, first: tuple[str, ...], rng: Random | None
) -> Iterator[tuple[str, ...]]:
    if len(first) == len(state.cells):
        yield first
        return
    # Waiting comes first, so that the first admissible action needs no backtracking.
    for move in rng.sample(list(_MOVES), len(_MOVES)) if rng else reversed(_MOVES):
        if not _fault(state, (*first, move)):
            yield from _joint_moves(state, (*first, move), rng)
