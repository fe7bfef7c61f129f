"""The seven checks that follow parsing. Each takes time linear in the plan's length."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from gym_core_mapf.board import Board, Cell, Path, cell_text
from gym_core_mapf.plans import Plan


@dataclass(frozen=True)
class Fault:
    check: str
    message: str
    step: int | None = None
    cell: Cell | None = None


def find_faults(board: Board, plan: Plan) -> list[Fault]:
    """The earliest fault of each check that fails."""
    paths = known_paths(board, plan)
    faults = [*_agent_count(board, plan), *_earliest_conflict(paths)]
    for agent, path in paths.items():
        faults += _alone(board, agent, path)
    earliest: dict[str, Fault] = {}
    for fault in sorted(faults, key=lambda fault: fault.step or 0):
        earliest.setdefault(fault.check, fault)
    order = ("agent_count", "start", "goal", "move", "bounds", "hole", "conflict")
    return [earliest[check] for check in order if check in earliest]


def known_paths(board: Board, plan: Plan) -> dict[int, Path]:
    """The path of each of the board's agents that has one; the last, if it has several."""
    return {agent: path for agent, path in sorted(dict(plan).items()) if agent < len(board.starts)}


def _agent_count(board: Board, plan: Plan) -> Iterator[Fault]:
    counts, agents = Counter(agent for agent, _ in plan), len(board.starts)
    for agent in [*range(agents), *counts]:
        if agent >= agents:
            message = f"there is no agent {agent}; they are numbered 0 to {agents - 1}"
        elif counts[agent] != 1:
            message = f"agent {agent} has {counts[agent] or 'no'} paths"
        else:
            continue
        yield Fault("agent_count", message)
        return


def _alone(board: Board, agent: int, path: Path) -> Iterator[Fault]:
    def fault(check: str, step: int, what: str) -> Fault:
        message = f"agent {agent} at step {step} is on {cell_text(path[step])}, {what}"
        return Fault(check, message, step, path[step])

    if path[0] != board.starts[agent]:
        yield fault("start", 0, f"not on its start {cell_text(board.starts[agent])}")
    if path[-1] != board.goals[agent]:
        yield fault(
            "goal",
            len(path) - 1,
            f"and ends there, not on its goal {cell_text(board.goals[agent])}",
        )
    for step, (a, b) in enumerate(pairwise(path), 1):
        if abs(a[0] - b[0]) + abs(a[1] - b[1]) > 1:
            yield fault("move", step, f"which is not next to {cell_text(a)}")
            break
    holes = set(board.holes)
    for check, what, bad in (
        ("bounds", "which is off the map", lambda cell: not board.holds(cell)),
        ("hole", "which is a hole", holes.__contains__),
    ):
        first = next((step for step, cell in enumerate(path) if bad(cell)), None)
        if first is not None:
            yield fault(check, first, what)


def _earliest_conflict(paths: Mapping[int, Path]) -> Iterator[Fault]:
    moving = dict(paths)
    parked: dict[Cell, int] = {}
    before: dict[Cell, int] = {}
    step = 0
    while moving:
        now: dict[Cell, int] = {}
        for agent, path in moving.items():
            cell, left = path[step], before.get(path[step], agent)
            if (other := now.get(cell, parked.get(cell))) is not None:
                yield _conflict(agent, other, f"are both on {cell_text(cell)}", step, cell)
                return
            if left != agent and left in moving and moving[left][step] == path[step - 1]:
                what = f"swap {cell_text(path[step - 1])} and {cell_text(cell)}"
                yield _conflict(agent, left, what, step, cell)
                return
            now[cell] = agent
        before, step = now, step + 1
        for agent in [agent for agent, path in moving.items() if len(path) == step]:
            parked[moving.pop(agent)[-1]] = agent


def _conflict(a: int, b: int, what: str, step: int, cell: Cell) -> Fault:
    return Fault(
        "conflict", f"agents {min(a, b)} and {max(a, b)} {what} at step {step}", step, cell
    )
