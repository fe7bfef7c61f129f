"""MAPF by brute force, written from the rules alone. It shares no code with the product."""

from heapq import heappop, heappush
from itertools import combinations, product

from hypothesis import strategies as st

STEPS = [(0, 1), (1, 0), (0, -1), (-1, 0)]


def free_cells(board):
    return set(product(range(board["size"]), repeat=2)) - set(map(tuple, board["holes"]))


def collide(before, after):
    pairs = combinations(range(len(after)), 2)
    return any(
        after[i] == after[j] or (after[i], after[j]) == (before[j], before[i]) for i, j in pairs
    )


def optimum(board, objective="sum_of_costs", waits=True):
    """Dijkstra over every joint state, with the set of agents that have stopped for good."""
    free, goals = free_cells(board), tuple(map(tuple, board["goals"]))
    steps = [*STEPS, (0, 0)] if waits else STEPS
    heap, seen = [(0, tuple(map(tuple, board["starts"])), ())], set()
    while heap:
        cost, cells, stopped = heappop(heap)
        if len(stopped) == len(cells):
            return cost
        if (cells, stopped) in seen:
            continue
        seen.add((cells, stopped))
        choices = []
        for agent, (r, c) in enumerate(cells):
            if agent in stopped:
                choices.append([(r, c)])
                continue
            choices.append([(r + dr, c + dc) for dr, dc in steps if (r + dr, c + dc) in free])
            if (r, c) == goals[agent]:
                heappush(heap, (cost, cells, tuple(sorted((*stopped, agent)))))
        price = 1 if objective == "makespan" else len(cells) - len(stopped)
        for after in product(*choices):
            if (after, stopped) not in seen and not collide(cells, after):
                heappush(heap, (cost + price, after, stopped))
    return None


def needs_wait(board):
    return optimum(board, waits=False) != optimum(board)


def failures(board, paths):
    """The checks that a plan with one path for each agent fails."""
    length = max(map(len, paths))
    states = list(zip(*(path + path[-1:] * (length - len(path)) for path in paths), strict=True))
    cells = [cell for path in paths for cell in path]
    moves = [(path[i], path[i + 1]) for path in paths for i in range(len(path) - 1)]
    checks = {
        "start": list(map(list, states[0])) != list(map(list, board["starts"])),
        "goal": list(map(list, states[-1])) != list(map(list, board["goals"])),
        "move": any((b[0] - a[0], b[1] - a[1]) not in [*STEPS, (0, 0)] for a, b in moves),
        "bounds": any(min(cell) < 0 or max(cell) >= board["size"] for cell in cells),
        "hole": any(list(cell) in list(map(list, board["holes"])) for cell in cells),
        "conflict": any(collide(states[max(0, t - 1)], states[t]) for t in range(length)),
    }
    return {name for name, failed in checks.items() if failed}


@st.composite
def boards(draw, max_agents=3):
    size = draw(st.integers(3, 4))
    cells = draw(st.permutations(list(product(range(size), repeat=2))))
    agents = draw(st.integers(2, max_agents))
    free = cells[: draw(st.integers(agents + 2, 11))]
    goals = draw(st.permutations(free))[:agents]
    return {"size": size, "holes": cells[len(free) :], "starts": free[:agents], "goals": goals}
