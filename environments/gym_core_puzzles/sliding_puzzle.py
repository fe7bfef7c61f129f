from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from heapq import heappop, heappush
from itertools import chain, combinations
from random import Random
from typing import Annotated

from pydantic import Field

from gym_core import DeadEnd, Environment, OutOfBudget, Params, Verdict, parse
from gym_core_families.notation import fold
from gym_core_families.numbered import spaced
from gym_core_families.resisting import resisting, ties
from gym_core_families.solutions import solves

MAX_SIZE = 10
MAX_STEPS = 2_000_000

Row = Annotated[tuple[int, ...], Field(min_length=2, max_length=MAX_SIZE)]
Grid = Annotated[tuple[Row, ...], Field(min_length=2, max_length=MAX_SIZE)]


class Size(Params):
    size: int = Field(ge=3, le=MAX_SIZE, description="The side of the square board.")
    moves: int = Field(ge=1, le=1000, description="How many moves lie between start and goal.")


@dataclass(frozen=True)
class Boards:
    start: Grid
    goal: Grid
    solution: str | None = None

    def __post_init__(self) -> None:
        if len(set(map(len, self.start + self.goal))) > 1 or len(self.start) != len(self.goal):
            raise ValueError("start and goal must be rectangles of the same shape")
        tiles = list(range(len(self.start) * len(self.start[0])))
        if not sorted(chain(*self.start)) == sorted(chain(*self.goal)) == tiles:
            raise ValueError(f"each board must hold 0 (the gap) to {tiles[-1]}, once each")
        if self.start == self.goal:
            raise ValueError("the start is already the goal")


class SlidingPuzzle(Environment[Size, Boards]):
    """Slide tiles into the gap until the board matches the goal.

    The answer is the tiles that move, in order; any sequence that ends on the goal is right. Level
    d scrambles a random goal with 3 + 2d + ⌊d² / 5⌋ moves, on a board of side
    3 + ⌊(d + 4) / 8⌋. Failures: `move`, `goal`. There is no partial credit.
    """

    max_difficulty = 8 * (MAX_SIZE - 2) - 1

    def params(self, difficulty: int) -> Size:
        return Size(
            size=min(3 + (difficulty + 4) // 8, MAX_SIZE),
            moves=3 + 2 * difficulty + difficulty**2 // 5,
        )

    @resisting(easy=lambda params: params.moves < 9)
    def generate(self, params: Size, rng: Random) -> Boards:
        size = params.size
        goal = rng.sample(range(size * size), size * size)
        board, moved = goal, [0]
        while board == goal:
            board, moved, gap = goal.copy(), [0], goal.index(0)
            for _ in range(params.moves):
                cell = rng.choice([c for c in _beside(size, size)[gap] if board[c] != moved[-1]])
                moved.append(board[cell])
                board[gap], board[cell], gap = board[cell], 0, cell
        return Boards(fold(board, size), fold(goal, size), spaced(moved[:0:-1]))

    def prompt(self, problem: Boards) -> str:
        start, goal = (
            "\n".join(" ".join(str(tile or "_") for tile in row) for row in grid)
            for grid in (problem.start, problem.goal)
        )
        return (
            "A move slides a tile into the gap (_) from directly above, below, left or right of "
            f"it. Turn the start into the goal.\nStart:\n{start}\nGoal:\n{goal}\n"
            "Give the number of each tile that you slide, in order, separated by spaces."
        )

    def verify(self, problem: Boards, answer: str) -> Verdict:
        beside = _beside(len(problem.start), len(problem.start[0]))
        cells = {tile: cell for cell, tile in enumerate(chain(*problem.start))}
        for number, tile in enumerate(parse.integers(answer), 1):
            if cells.get(tile) not in beside[cells[0]]:
                return Verdict.invalid("move", f"move {number} is not of a tile beside the gap")
            cells[0], cells[tile] = cells[tile], cells[0]
        if away := sum(
            cells[tile] != cell for cell, tile in enumerate(chain(*problem.goal)) if tile
        ):
            return Verdict.wrong("goal", f"tiles out of place: {away}")
        return Verdict.correct()

    def solve(self, problem: Boards) -> str:
        if problem.solution and solves(self, problem, problem.solution):
            return problem.solution
        return spaced(_search(problem))

    def cheap_answers(self, problem: Boards) -> Iterator[tuple[str, str]]:
        for label, order in ties(len(problem.start) * len(problem.start[0]), 8):
            yield f"the move that brings a tile nearer{label}", spaced(_nearer(problem, order))


@cache
def _beside(height: int, width: int) -> list[list[int]]:
    cells = range(height * width)
    return [[b for b in cells if _distance(a, b, width) == 1] for a in cells]


def _distance(a: int, b: int, width: int) -> int:
    return abs(a // width - b // width) + abs(a % width - b % width)


def _search(problem: Boards) -> list[int]:
    """Weighted A* on the tiles' distances from home. The result need not be the shortest."""
    start, goal, width = (
        bytes(chain(*problem.start)),
        bytes(chain(*problem.goal)),
        len(problem.goal[0]),
    )
    swaps = sum(a > b for a, b in combinations(map(goal.index, start), 2))
    if (swaps + _distance(start.index(0), goal.index(0), width)) % 2:
        raise DeadEnd("start and goal differ in parity, so no moves join them")
    beside = _beside(len(problem.start), width)
    parents = {start: start}
    frontier = [(0, 0, start)]
    while goal not in parents:
        if len(parents) * len(start) > MAX_STEPS:
            raise OutOfBudget(f"the search gave up after {len(parents):,} boards")
        priority, _, board = heappop(frontier)
        gap = board.index(0)
        for cell in beside[gap]:
            tile, home = board[cell], goal.index(board[cell])
            after = board.translate(bytes.maketrans(bytes((0, tile)), bytes((tile, 0))))
            if after not in parents:
                parents[after] = board
                change = _distance(gap, home, width) - _distance(cell, home, width)
                heappush(frontier, (priority + 1 + 4 * change, len(parents), after))
    moves, board = [], goal
    while board != start:
        moves.append(parents[board][board.index(0)])
        board = parents[board]
    return moves[::-1]


def _nearer(problem: Boards, order: list[int]) -> list[int]:
    """Always make the move that brings its tile nearest home, and never go straight back."""
    board, goal, width = [*chain(*problem.start)], [*chain(*problem.goal)], len(problem.goal[0])
    beside, home = _beside(len(problem.goal), width), {tile: n for n, tile in enumerate(goal)}
    moves, gap = [0], board.index(0)

    def change(cell: int) -> tuple[int, int]:
        wanted = home[board[cell]]
        return _distance(gap, wanted, width) - _distance(cell, wanted, width), order[cell]

    while board != goal and len(moves) <= 10 * len(board):
        cell = min((c for c in beside[gap] if board[c] != moves[-1]), key=change)
        moves.append(board[cell])
        board[gap], board[cell], gap = board[cell], 0, cell
    return moves[1:]
