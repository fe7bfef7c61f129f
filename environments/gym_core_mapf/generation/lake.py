"""Holes that leave the ice in one piece."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from gym_core_mapf.compiling import compiled
from gym_core_mapf.solver.grid import Ints, neighbours


def connected_holes(size: int, count: int, rng: Random) -> Ints:
    """Melt cells at random, each uniformly among those that would not split the ice."""
    return _melt(size, count, rng.getrandbits(63))


@compiled
def _melt(size: int, count: int, seed: int) -> Ints:
    graph = neighbours(size, np.empty(0, np.int32))
    cells = np.arange(len(graph)).astype(np.int32)  # the holes come first
    ice = np.ones(len(graph), np.bool_)
    state, holes = np.uint64(seed), 0
    while holes < count:
        # Knuth's 64-bit generator, written out so that no library's version can change a board.
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        place = holes + np.int64(state >> np.uint64(33)) % (len(cells) - holes)
        cell = cells[place]
        ice[cell] = not _can_melt(graph, ice, cell)
        if not ice[cell]:
            cells[place], cells[holes] = cells[holes], cell
            holes += 1
    return np.sort(cells[:count])


@compiled
def _can_melt(graph: Ints, ice: NDArray[np.bool_], cell: int) -> bool:
    """Whether the cell's neighbours still reach one another without it."""
    beside = [other for other in graph[cell] if other >= 0 and ice[other]]
    unseen, queue, missing = ice.copy(), beside[:1], len(beside) - 1
    unseen[cell] = unseen[queue[0]] = False
    head = 0
    while missing and head < len(queue):
        for direction in range(4):
            other = graph[queue[head], direction]
            if other >= 0 and unseen[other]:
                unseen[other] = False
                missing -= other in beside
                queue.append(other)
        head += 1
    return missing == 0
