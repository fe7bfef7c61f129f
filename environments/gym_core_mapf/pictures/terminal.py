"""A board for the terminal. It reads without colour too."""

from rich.text import Text

from gym_core_mapf.board import Board, Cell
from gym_core_mapf.checks import find_faults, known_paths
from gym_core_mapf.pictures import palette
from gym_core_mapf.plans import Plan

_ON_ICE = f"on {palette.ICE}"


def draw(board: Board, plan: Plan | None) -> Text:
    """Each cell has two characters: who starts there, then whose goal it is."""
    marks: dict[Cell, list[tuple[str, str]]] = {
        (row, column): [(" ", _ON_ICE), (".", f"{palette.INK} {_ON_ICE}")]
        for row in range(board.size)
        for column in range(board.size)
    }
    for agent, path in known_paths(board, plan or []).items():
        for cell in marks.keys() & set(path):
            marks[cell][1] = ("•", f"{palette.AGENTS[agent]} {_ON_ICE}")
    for hole in board.holes:
        marks[hole] = [("#", f"#6f8ba6 on {palette.HOLE}")] * 2
    for agent, (start, goal) in enumerate(zip(board.starts, board.goals, strict=True)):
        marks[start][0] = (str(agent), f"bold #ffffff on {palette.AGENTS[agent]}")
        marks[goal][1] = (chr(ord("a") + agent), f"bold {palette.AGENTS[agent]} {_ON_ICE}")
    faults = {fault.cell for fault in find_faults(board, plan)} if plan else set()

    text = Text("   " + "".join(f"{column:>2} " for column in range(board.size)))
    for (row, column), pair in marks.items():
        if column == 0:
            text.append(f"\n{row:>2} ")
        text.append_tokens(pair)
        if (row, column) in faults:
            text.append("!", f"bold #ffffff on {palette.FAULT}")
        else:
            text.append(" ", f"on {palette.HOLE}" if pair[0][0] == "#" else _ON_ICE)
    last = len(board.starts) - 1
    legend = f"0 to {last} starts, a to {chr(ord('a') + last)} goals" if last else "0 start, a goal"
    text.append(
        f"\n{legend}, ## hole" + ", • path" * bool(plan) + ", ! fault" * bool(faults), "dim"
    )
    return text
