"""Our MAPF solver and generator beside w9-pathfinding's C++ CBS, in one run on one core.

pip install w9-pathfinding==0.1.3
python benchmarks/mapf_speed.py
"""

import argparse
from random import Random
from statistics import median
from time import perf_counter

from w9_pathfinding.envs import Grid
from w9_pathfinding.mapf import CBS

import gym_core
from gym_core_mapf.board import Board, Cell, plan_cost
from gym_core_mapf.generation.lake import connected_holes
from gym_core_mapf.generation.reserve import BENCHMARK_SIZES
from gym_core_mapf.solver import grid
from gym_core_mapf.solver.cbs import BudgetSpent
from gym_core_mapf.solver.optimum import Optimum

SECONDS = 0.1
NODES = 2_000_000  # more than 0.1 s of work, so that the clock is what decides
HOLE_PERCENTS = (10, 20, 30, 40, 50)


def hole_count(size: int, percent: int) -> int:
    return (percent * size**2 + 50) // 100


def random_board(size: int, agents: int, percent: int, rng: Random) -> tuple[Board, int] | None:
    """A uniform board with its agents' own shortest costs, unless one is cut off from its goal."""
    cells: list[Cell] = [divmod(cell, size) for cell in rng.sample(range(size**2), size**2)]
    count = hole_count(size, percent)
    holes, free = cells[:count], cells[count:]
    starts, goals = free[:agents], rng.sample(free, agents)
    graph = grid.neighbours(size, grid.numbered(holes, size))
    table = grid.distances(graph, grid.numbered(goals, size))
    shortest = table[range(agents), grid.numbered(starts, size)].tolist()
    if grid.UNREACHABLE in shortest:
        return None
    return Board(size, tuple(holes), tuple(starts), tuple(goals)), sum(shortest)


def peer(board: Board, seconds: float) -> tuple[int | None, float]:
    """The peer's cost, and the time of its search alone."""
    holes, span = set(board.holes), range(board.size)
    weights = [[-1 if (row, column) in holes else 1 for column in span] for row in span]
    solver = CBS(Grid(weights, edge_collision=True), seed=0)
    starts, goals = ([cell[::-1] for cell in cells] for cells in (board.starts, board.goals))
    start = perf_counter()
    try:
        paths = solver.mapf(starts, goals, max_time=seconds)
    except RuntimeError:
        paths = []
    took = perf_counter() - start
    return (plan_cost(paths, "sum_of_costs") if paths else None), took


def ours(board: Board) -> tuple[int | None, bool, float]:
    """Our cost, whether the search ended, and the whole time."""
    start = perf_counter()
    try:
        return Optimum(board, "sum_of_costs", NODES).cost, True, perf_counter() - start
    except BudgetSpent:
        return None, False, perf_counter() - start


def uniform_holes(size: int, agents: int, percent: int, rng: Random) -> Board:
    while (drawn := random_board(size, agents, percent, rng)) is None:
        pass
    return drawn[0]


def whole_ice(size: int, agents: int, percent: int, rng: Random) -> Board:
    holes = connected_holes(size, hole_count(size, percent), rng).tolist()
    free = [divmod(cell, size) for cell in range(size**2) if cell not in holes]
    starts, goals = (tuple(rng.sample(free, agents)) for _ in range(2))
    return Board(size, tuple(divmod(hole, size) for hole in holes), starts, goals)


def compare_solvers(count: int) -> None:
    shapes = [(size, agents) for agents, sizes in BENCHMARK_SIZES.items() for size in sizes]
    print(f"Of {count} boards, solved within {SECONDS} s each:")
    print(
        "| boards | ours | peer | ratio | only the peer | proved unsolvable | median time ratio |"
    )
    for draw in (uniform_holes, whole_ice):
        rng, own, theirs, peer_only, proofs, ratios = Random(0), 0, 0, 0, 0, []
        for _ in range(count):
            board = draw(*rng.choice(shapes), rng.choice(HOLE_PERCENTS), rng)
            (cost, ended, took), (peer_cost, peer_took) = ours(board), peer(board, SECONDS)
            if ended and peer_cost not in (None, cost):
                raise SystemExit(f"we found {cost} and the peer {peer_cost} on {board}")
            solved = cost is not None and took <= SECONDS
            own += solved
            theirs += peer_cost is not None
            peer_only += peer_cost is not None and not solved
            proofs += ended and cost is None and took <= SECONDS
            if solved and peer_cost is not None:
                ratios.append(took / peer_took)
        figures = [own, theirs, f"{own / theirs:.3f}", peer_only, proofs, f"{median(ratios):.1f}"]
        print(f"| {draw.__name__} | {' | '.join(map(str, figures))} |")
    print("Wherever both found a plan, the costs were equal.")


def by_rejection(percent: int, rng: Random, seconds: float) -> float:
    """Draw boards until the peer's optimum has an odd excess. Gives the time of its searches."""
    searching = 0.0
    while True:
        if drawn := random_board(10, 2, percent, rng):
            cost, took = peer(drawn[0], seconds)
            searching += took
            if cost is not None and (cost - drawn[1]) % 2:
                return searching


def compare_generators(count: int) -> None:
    mapf = gym_core.make("mapf")
    print("Milliseconds for a 10×10 two-agent board that needs a wait:")
    print("| holes | ours | rejection | ratio | its searches alone | ratio |")
    for percent in HOLE_PERCENTS:
        knobs = {"size": 10, "agents": 2, "hole_ratio": percent / 100, "wait_ratio": 1}
        tasks = [mapf.task(None, knobs, index=index) for index in range(10 * count)]
        mapf.problem(tasks[0])  # compiles
        start = perf_counter()
        for task in tasks:
            mapf.problem(task)
        own = 1000 * (perf_counter() - start) / len(tasks)
        # A short limit suits rejection best: a board that is slow to solve is cheap to replace.
        rng, start = Random(percent), perf_counter()
        searching = 1000 * sum(by_rejection(percent, rng, 0.002) for _ in range(count)) / count
        whole = 1000 * (perf_counter() - start) / count
        figures = (
            f"{own:.2f} | {whole:.1f} | {whole / own:.0f} | {searching:.1f} | {searching / own:.0f}"
        )
        print(f"| {percent}% | {figures} |")


def confirm_benchmark() -> None:
    boards = [board for _, board in gym_core.make("mapf").benchmark()]
    solved = [(board, cost) for board in boards if (cost := peer(board, SECONDS)[0]) is not None]
    equal = sum(board.optimal_cost == cost for board, cost in solved)
    print(
        f"The peer solves {len(solved)} of the {len(boards)} benchmark boards; {equal} at our cost."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="MAPF speed beside w9-pathfinding.")
    parser.add_argument("--boards", type=int, default=1000)
    parser.add_argument("--instances", type=int, default=100)
    arguments = parser.parse_args()
    for seed in range(20):  # compiles
        ours(whole_ice(4, 4, 40, Random(seed)))
    compare_solvers(arguments.boards)
    compare_generators(arguments.instances)
    confirm_benchmark()


if __name__ == "__main__":
    main()
