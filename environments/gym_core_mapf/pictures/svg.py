"""A plan as one animated SVG, with no script and no outside file. It holds no model text."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape

from gym_core_mapf.board import Board, Cell, Path, plan_cost
from gym_core_mapf.checks import Fault, find_faults, known_paths
from gym_core_mapf.pictures import palette
from gym_core_mapf.plans import Plan

MAX_STEPS = 400

_UNIT = 40  # the side of a cell
_MIN_WIDTH = 9 * _UNIT
_LINE = 18
_CHARACTER = 6.8
_SECONDS_A_STEP = 0.6
_PAUSE = 2  # steps for which the last state is held


def draw(board: Board, plan: Plan | None) -> str:
    """Without animation, as in a still viewer, it shows the starts, the routes and the faults."""
    faults = find_faults(board, plan) if plan else []
    whole = known_paths(board, plan or [])
    paths = [whole.get(agent, [start])[: MAX_STEPS + 1] for agent, start in enumerate(board.starts)]
    frames = max(map(len, paths)) + _PAUSE
    clock = f'dur="{frames * _SECONDS_A_STEP:g}s" repeatCount="indefinite"'
    # When each step is reached, and just after, by when a fault's mark has come on.
    moments = (f"{n * _SECONDS_A_STEP + 0.015:.3f}" for n in range(1, frames - _PAUSE + 1))

    side = (board.size + 2) * _UNIT  # a margin of one cell, where agents that leave the map stand
    width = max(side, _MIN_WIDTH)
    notes = _notes(board, plan, faults)
    if any(len(path) > MAX_STEPS + 1 for path in whole.values()):
        notes.append(f"only the first {MAX_STEPS} steps are shown")
    lines = [line for note in notes for line in textwrap.wrap(note, int((width - 20) / _CHARACTER))]
    height = side + _LINE * len(lines) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" font-family="sans-serif" font-size="13" text-anchor="middle" '
        f'data-steps="{" ".join(moments)}">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<g transform="translate({(width - side) // 2 + _UNIT} {_UNIT})">',
        *_lake(board),
        *(part for agent, path in enumerate(paths) for part in _route(board, agent, path)),
        *(_agent(board, agent, path, frames, clock) for agent, path in enumerate(paths)),
        *(_mark(board, fault, frames, clock) for fault in faults if fault.cell),
        "</g>",
        *(
            f'<text x="{width // 2}" y="{side + _LINE * row + 14}" '
            f'fill="{palette.FAULT if faults else palette.INK}">{escape(line)}</text>'
            for row, line in enumerate(lines)
        ),
        "</svg>",
    ]
    return "\n".join(parts) + "\n"


def _notes(board: Board, plan: Plan | None, faults: Sequence[Fault]) -> list[str]:
    if plan is None:
        return ["no readable plan"]
    if faults:
        return [f"{fault.check}: {fault.message}" for fault in faults]
    cost = plan_cost([path for _, path in plan], board.objective)
    best = "" if board.optimal_cost is None else f", optimum {board.optimal_cost}"
    return [f"valid plan: {board.objective.replace('_', ' ')} {cost}{best}"]


def _centre(board: Board, cell: Cell) -> tuple[int, int]:
    y, x = (min(max(n, -1), board.size) * _UNIT + _UNIT // 2 for n in cell)
    return x, y


def _lake(board: Board) -> Iterator[str]:
    side = board.size * _UNIT
    yield f'<rect width="{side}" height="{side}" fill="{palette.ICE}"/>'
    for row, column in sorted(set(board.holes)):
        yield (
            f'<rect x="{column * _UNIT}" y="{row * _UNIT}" width="{_UNIT}" height="{_UNIT}" '
            f'fill="{palette.HOLE}"/>'
        )
    rules = "".join(f"M0 {n}H{side}M{n} 0V{side}" for n in range(_UNIT, side, _UNIT))
    yield f'<path d="{rules}" stroke="white" stroke-width="2"/>'
    for n in range(board.size):
        middle = n * _UNIT + _UNIT // 2
        yield f'<text x="{middle}" y="-7" fill="gray">{n}</text>'
        yield f'<text x="-12" y="{middle + 5}" fill="gray">{n}</text>'


def _route(board: Board, agent: int, path: Path) -> Iterator[str]:
    colour, (x, y) = palette.AGENTS[agent], _centre(board, board.goals[agent])
    lane = round(16 * ((agent + 0.5) / len(board.starts) - 0.5))  # so that shared stretches show
    points = " ".join("{},{}".format(*_centre(board, cell)) for cell in path)
    yield (
        f'<polyline points="{points}" transform="translate({lane} {lane})" fill="none" '
        f'stroke="{colour}" stroke-width="3" stroke-linejoin="round" opacity="0.55"/>'
    )
    yield (
        f'<rect x="{x - 16}" y="{y - 16}" width="32" height="32" rx="5" fill="none" '
        f'stroke="{colour}" stroke-width="3"/>'
    )
    yield f'<text x="{x}" y="{y + 5}" fill="{colour}" font-weight="bold">{agent}</text>'


def _agent(board: Board, agent: int, path: Path, frames: int, clock: str) -> str:
    cells = [path[0], *path, *[path[-1]] * (frames - len(path))]
    places = ["{} {}".format(*_centre(board, cell)) for cell in cells]
    return (
        f'<g class="agent" transform="translate({places[0]})">'
        f'<animateTransform attributeName="transform" type="translate" values="{";".join(places)}" '
        f'{clock}/><circle r="12" fill="{palette.AGENTS[agent]}" stroke="white" stroke-width="2"/>'
        f'<text y="5" fill="white" font-weight="bold">{agent}</text></g>'
    )


def _mark(board: Board, fault: Fault, frames: int, clock: str) -> str:
    """A cross, faint until the step at which the fault happens."""
    assert fault.cell
    x, y = _centre(board, fault.cell)
    when = min(1, ((fault.step or 0) + 1) / frames)
    return (
        f'<path class="fault" d="M{x - 16} {y - 16}l32 32m0 -32l-32 32" stroke="{palette.FAULT}" '
        f'stroke-width="4" stroke-linecap="round"><animate attributeName="opacity" values="0.25;1" '
        f'keyTimes="0;{when:.4f}" calcMode="discrete" {clock}/></path>'
    )
