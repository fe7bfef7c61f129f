"""The prompt."""

from gym_core_mapf.board import Board, cell_text

_AIMS = {
    "sum_of_costs": (
        "Minimise the sum, over the agents, of the step at which each reaches its goal for the "
        "last time."
    ),
    "makespan": "Minimise the step at which the last agent reaches its goal for the last time.",
}
_RULES = """\
At each step, every agent moves one cell up, down, left or right, or waits where it is.
No agent may leave the lake or enter a hole.
No two agents may be on one cell at the same step, or swap cells. An agent may enter a cell that \
another leaves in the same step.
An agent that has finished stays on its goal, and still blocks that cell."""
_FORMAT = """\
Give one line for each agent, with its cell at every step from its start to its goal. Repeat a \
cell to wait. A line has this form:
Agent N: [(row,column), (row,column), ...]"""


def full_prompt(board: Board) -> str:
    return "\n".join(
        [*_map(board), *_facts(board), "", _RULES, _AIMS[board.objective], "", _FORMAT]
    )


def step_goal(board: Board) -> str:
    action = (
        "An action is one step: for each agent in order, one of up, down, left, right and wait, "
        "with commas between."
    )
    return "\n".join([*_map(board), _RULES, _AIMS[board.objective], action])


def _map(board: Board) -> list[str]:
    size, holes = board.size, set(board.holes)
    rows = (" ".join("H" if (r, c) in holes else "." for c in range(size)) for r in range(size))
    opening = (
        f"Plan paths across a frozen lake of {size}×{size} cells. A cell is (row,column), and "
        "(0,0) is at the top left. On this map, H is a hole:"
    )
    return [opening, *rows]


def brief_prompt(board: Board) -> str:
    aim = " Minimise the makespan." if board.objective == "makespan" else ""
    return "\n".join([f"Cross the {board.size}×{board.size} lake.{aim}", *_facts(board)])


def _facts(board: Board) -> list[str]:
    trips = enumerate(zip(board.starts, board.goals, strict=True))
    return [
        f"Holes: {', '.join(map(cell_text, sorted(set(board.holes)))) or 'none'}",
        *(f"Agent {n}: {cell_text(start)} to {cell_text(goal)}" for n, (start, goal) in trips),
    ]
