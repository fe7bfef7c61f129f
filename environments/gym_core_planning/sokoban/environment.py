from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Self

from pydantic import Field, model_validator

from gym_core import Dynamics, Environment, Illegal, InputError, Params, Unsolved
from gym_core_planning.sokoban import search
from gym_core_planning.sokoban.room import MOVES, Map, Room, beside

_LADDER = [(4, 1), (5, 1), (6, 1), (5, 2), (6, 2), (7, 2), (7, 3), (8, 4)]
_TRIES = 5000
_EASY = search.BUDGET // 20  # what a generated map may cost, so that the expert has room to spare


class Layout(Params):
    size: int = Field(ge=4, le=12, description="The side of the square room.")
    boxes: int = Field(ge=1, le=5, description="How many boxes.")
    wall_ratio: float = Field(0.15, ge=0, le=0.35, description="The share of cells that are walls.")

    @model_validator(mode="after")
    def _roomy(self) -> Self:
        if self.boxes > self.size - 2:
            raise ValueError(f"a room of side {self.size} takes at most {self.size - 2} boxes")
        return self


class Pushing(Dynamics[Map, Room]):
    def start(self, problem: Map) -> Room:
        return Room.of(problem)

    def goal(self, problem: Map) -> str:
        return (
            "Push every box onto a target. You cannot pull, push two boxes at once, or leave the "
            "room. On the map, # is a wall, - floor, . a target, $ a box, * a box on a target, "
            "@ you and + you on a target. An action is up, down, left or right."
        )

    def observe(self, state: Room) -> str:
        return "\n".join(" ".join(row) for row in state.rows())

    def actions(self, state: Room) -> Iterator[str]:
        return (name for name in MOVES if not _blocked(state, name))

    def step(self, state: Room, action: str) -> Room:
        name = action.lower().removeprefix("move ").removeprefix("push ")
        if why := _blocked(state, name) if name in MOVES else "give up, down, left or right":
            raise Illegal(why)
        there = beside(state.player, MOVES[name])
        boxes = frozenset(beside(b, MOVES[name]) if b == there else b for b in state.boxes)
        return replace(state, player=there, boxes=boxes)

    def solved(self, state: Room) -> bool:
        return state.boxes == state.targets

    def turns(self, problem: Map) -> int:
        return 2 * (len(problem.rows) + len(problem.rows[0])) * len(problem.cells("$*"))

    def expert(self, state: Room) -> str:
        return search.next_move(state)


def _blocked(room: Room, name: str) -> str | None:
    there, beyond = (beside(room.player, MOVES[name], times) for times in (1, 2))
    if there not in room.floor:
        return "a wall is in the way"
    if there in room.boxes and (beyond not in room.floor or beyond in room.boxes):
        return "the box cannot move that way"
    return None


class Sokoban(Environment[Layout, Map]):
    """Push every box onto a target."""

    dynamics = Pushing()
    max_difficulty = len(_LADDER) - 1

    def params(self, difficulty: int) -> Layout:
        return Layout(size=_LADDER[difficulty][0], boxes=_LADDER[difficulty][1])

    def generate(self, params: Layout, rng: Random) -> Map:
        for _ in range(_TRIES):
            room = _pulled_apart(params, rng)
            if not room.boxes & room.targets:
                drawn, easy = Map(room.rows()), params.boxes < 2 or params.size < 6
                if (easy or not self.is_cheap(drawn)) and _fair(room):
                    return drawn
        raise InputError(f"found no map for {params}; give the boxes more room")

    def cheap_answers(self, problem: Map) -> Iterator[tuple[str, str]]:
        for name, order in (("first", 1), ("last", -1)):
            moves = _greedy(Room.of(problem), order)
            yield f"the {name} push that brings a box nearer a target", "\n".join(moves)


def _pulled_apart(params: Layout, rng: Random) -> Room:
    """Play backward from a solved room, so that there is a solution."""
    cells = [divmod(n, params.size) for n in rng.sample(range(params.size**2), params.size**2)]
    floor = cells[round(params.wall_ratio * len(cells)) :]
    player, *boxes = floor[: params.boxes + 1]
    targets = frozenset(boxes)
    for _ in range(8 * params.size * params.boxes):
        move = rng.choice(list(MOVES.values()))
        there, behind = beside(player, move), beside(player, move, -1)
        if there in floor and there not in boxes:
            if behind in boxes and rng.random() < 0.8:
                boxes[boxes.index(behind)] = player
            player = there
    return Room((params.size, params.size), frozenset(floor), targets, frozenset(boxes), player)


def _fair(room: Room) -> bool:
    """The expert finishes in two thirds of the turns, and no single move does."""
    game = Pushing()
    with suppress(Unsolved):
        for moves in range(1, 2 * game.turns(Map(room.rows())) // 3 + 1):
            room = game.step(room, search.next_move(room, _EASY))
            if game.solved(room):
                return moves > 1
    return False


def _greedy(room: Room, order: int) -> Iterator[str]:
    def distance(room: Room) -> int:
        free = room.targets - room.boxes
        loose = room.boxes - room.targets
        return sum(min(abs(r - row) + abs(c - column) for r, c in free) for row, column in loose)

    game = Pushing()
    while not game.solved(room):
        pushes = [*search.pushes(room, search.walks(room))][::order]
        best = min(pushes, key=lambda push: distance(push[1]), default=None)
        if best is None or distance(best[1]) >= distance(room):
            return
        (stand, move), after = best
        while room.player != stand:
            yield (step := search.walks(room)[stand])
            room = game.step(room, step)
        yield move
        room = after
