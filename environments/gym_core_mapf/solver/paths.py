"""Every agent's path in one array: a row an agent, with its last cell repeated to the end."""

import numpy as np

from gym_core_mapf.compiling import compiled
from gym_core_mapf.solver.grid import Ints


@compiled
def replaced(paths: Ints, agents: Ints, new: Ints) -> Ints:
    """A copy in which `agents` take the paths `new`."""
    result = np.empty((len(paths), max(paths.shape[1], new.shape[1])), np.int32)
    for step in range(result.shape[1]):
        for agent in range(len(paths)):
            result[agent, step] = paths[agent, min(step, paths.shape[1] - 1)]
        for row, agent in enumerate(agents):
            result[agent, step] = new[row, min(step, new.shape[1] - 1)]
    return result


@compiled
def cost(paths: Ints, makespan: bool) -> int:
    total = 0
    for path in paths:
        arrival = len(path) - 1
        while arrival and path[arrival - 1] == path[-1]:
            arrival -= 1
        total = max(total, arrival) if makespan else total + arrival
    return total


@compiled
def conflicts(paths: Ints) -> list[tuple[int, int, int]]:
    """For each pair of agents that conflict, the first step at which they do, and the pair."""
    found = []
    for a in range(len(paths)):
        for b in range(a):
            for step in range(1, paths.shape[1]):
                swap = paths[a, step] == paths[b, step - 1] and paths[b, step] == paths[a, step - 1]
                if swap or paths[a, step] == paths[b, step]:
                    found.append((step, b, a))
                    break
    return found
