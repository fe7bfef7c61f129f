"""A MAPF problem, and what a plan for it costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import Field

MAX_SIZE = 32
MAX_AGENTS = 10

Cell = tuple[int, int]
"""A row and a column, from 0."""
Path = Sequence[Cell]
"""An agent's cell at step 0, 1, 2 and so on. It stays on the last one."""
Objective = Literal["sum_of_costs", "makespan"]


@dataclass(frozen=True)
class Board:
    size: Annotated[int, Field(ge=2, le=MAX_SIZE)]
    holes: tuple[Cell, ...]
    starts: Annotated[tuple[Cell, ...], Field(min_length=1, max_length=MAX_AGENTS)]
    goals: tuple[Cell, ...]
    objective: Objective = "sum_of_costs"
    optimal_cost: Annotated[int, Field(ge=0)] | None = None

    def __post_init__(self) -> None:
        if len(self.starts) != len(self.goals):
            raise ValueError(f"there are {len(self.starts)} starts but {len(self.goals)} goals")
        for hole in self.holes:
            if not self.holds(hole):
                raise ValueError(f"the hole {cell_text(hole)} {self._off_map}")
        for role, cells in (("start", self.starts), ("goal", self.goals)):
            for agent, cell in enumerate(cells):
                if not self.holds(cell):
                    raise ValueError(f"agent {agent}'s {role} {cell_text(cell)} {self._off_map}")
                if cell in self.holes:
                    raise ValueError(f"agent {agent}'s {role} {cell_text(cell)} is on a hole")
                if (first := cells.index(cell)) < agent:
                    raise ValueError(
                        f"agents {first} and {agent} have the same {role} {cell_text(cell)}"
                    )

    @property
    def layout(self) -> str:
        """The same for two boards that differ only in the order of their holes and agents."""
        trips = sorted(zip(self.starts, self.goals, strict=True))
        return repr((self.size, sorted(self.holes), trips))

    @property
    def _off_map(self) -> str:
        return f"is off the map, whose rows and columns run from 0 to {self.size - 1}"

    def holds(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.size and 0 <= cell[1] < self.size


def cell_text(cell: Cell) -> str:
    row, column = (str(n) if abs(n) < 10**9 else f"{str(n)[:9]}..." for n in cell)
    return f"({row},{column})"


def arrival(path: Path) -> int:
    """The step at which the agent last reaches its final cell."""
    step = len(path) - 1
    while step and path[step - 1] == path[-1]:
        step -= 1
    return step


def plan_cost(paths: Sequence[Path], objective: Objective) -> int:
    arrivals = map(arrival, paths)
    return sum(arrivals) if objective == "sum_of_costs" else max(arrivals)


def has_wait(paths: Sequence[Path]) -> bool:
    """Some agent stands still before its last arrival."""
    return any(a == b for path in paths for a, b in pairwise(path[: arrival(path) + 1]))
