"""A* over pushes. Following it a move at a time ends, since each push leaves fewer to make."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from heapq import heappop, heappush

from gym_core import DeadEnd, OutOfBudget
from gym_core_planning.sokoban.room import MOVES, Cell, Room, beside

BUDGET = 20_000
Push = tuple[Cell, str]
"""Where the player stands, and the way in which it then moves."""


def next_move(room: Room, budget: int = BUDGET) -> str:
    first_moves = walks(room)
    # From one cell of the region, so that the plan stays the same while the player walks.
    found = _first_push(replace(room, player=min(first_moves)), budget)
    if isinstance(found, bool):
        raise (
            DeadEnd("the boxes can no longer all reach targets")
            if found
            else OutOfBudget(f"no plan was found among {budget:,} positions")
        )
    stand, move = found
    return first_moves[stand] or move


def walks(room: Room) -> dict[Cell, str]:
    """Each cell that the player can walk to, with the first move of a shortest way there."""
    first, order = {room.player: ""}, [room.player]
    for cell in order:
        for name, move in MOVES.items():
            there = beside(cell, move)
            if there in room.floor and there not in room.boxes and there not in first:
                first[there] = first[cell] or name
                order.append(there)
    return first


@lru_cache(maxsize=4096)
def _first_push(start: Room, budget: int) -> Push | bool:
    """The first push of a plan with the fewest; else whether it is proved that there is none."""
    away = _pushes_to_a_target(start)
    if not start.boxes <= away.keys():
        return True
    waiting: list[tuple[int, int, int, Room, Push | None]] = [(0, 0, 0, start, None)]
    seen, pushed = set(), 0
    while waiting:
        _, made, _, room, first = heappop(waiting)
        if room.boxes == room.targets and first:
            return first
        region = walks(room)
        if (key := (room.boxes, min(region))) in seen:
            continue
        seen.add(key)
        if len(seen) > budget:
            return False
        for push, after in pushes(room, region):
            if after.boxes <= away.keys():
                pushed += 1
                total = 1 - made + sum(away[box] for box in after.boxes)
                heappush(waiting, (total, made - 1, pushed, after, first or push))
    return True


def pushes(room: Room, region: dict[Cell, str]) -> Iterator[tuple[Push, Room]]:
    for box in sorted(room.boxes):
        for name, move in MOVES.items():
            stand, there = beside(box, move, -1), beside(box, move)
            if stand in region and there in room.floor and there not in room.boxes:
                yield (stand, name), replace(room, boxes=room.boxes - {box} | {there}, player=box)


def _pushes_to_a_target(room: Room) -> dict[Cell, int]:
    """For a lone box. A cell that is missing is one that no box can leave for a target."""
    away, order = dict.fromkeys(room.targets, 0), sorted(room.targets)
    for cell in order:
        for move in MOVES.values():
            before = beside(cell, move)
            if before not in away and {before, beside(cell, move, 2)} <= room.floor:
                away[before] = away[cell] + 1
                order.append(before)
    return away
