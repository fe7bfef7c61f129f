"""A lake as a graph. A cell is numbered `row * size + column`."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gym_core_mapf.board import Cell
from gym_core_mapf.compiling import compiled

Ints = NDArray[np.int32]
UNREACHABLE = -1


def numbered(cells: Iterable[Cell], size: int) -> Ints:
    return np.array([row * size + column for row, column in cells], np.int32)


@compiled
def neighbours(size: int, holes: Ints) -> Ints:
    """For each cell, the free cell in each of four directions, or -1."""
    free = np.ones(size * size, np.bool_)
    for hole in holes:
        free[hole] = False
    table = np.full((size * size, 4), -1, np.int32)
    for cell in range(size * size):
        row, column = divmod(cell, size)
        inside = (row > 0, column > 0, column < size - 1, row < size - 1)
        for direction, other in enumerate((cell - size, cell - 1, cell + 1, cell + size)):
            if free[cell] and inside[direction] and free[other]:
                table[cell, direction] = other
    return table


@compiled
def distances(graph: Ints, sources: Ints) -> Ints:
    """For each source, the length of the shortest path to each cell."""
    table = np.full((len(sources), len(graph)), UNREACHABLE, np.int32)
    queue = np.empty(len(graph), np.int32)
    for row, source in enumerate(sources):
        table[row, source], queue[0], head, tail = 0, source, 0, 1
        while head < tail:
            cell, head = queue[head], head + 1
            for direction in range(4):
                other = graph[cell, direction]
                if other >= 0 and table[row, other] == UNREACHABLE:
                    table[row, other], queue[tail] = table[row, cell] + 1, other
                    tail += 1
    return table
