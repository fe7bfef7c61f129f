"""Sudoku a cell at a time. A number once written stays."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gym_core import DeadEnd, Dynamics, Illegal
from gym_core_families.notation import fold, grid_text
from gym_core_puzzles.sudoku.puzzle import Puzzle, flatten
from gym_core_puzzles.sudoku.search import SOLVE_BUDGET, Board, moves


@dataclass(frozen=True)
class Filling:
    puzzle: Puzzle
    cells: tuple[int, ...]

    def board(self) -> Board:
        return Board(self.puzzle.box_rows, self.puzzle.box_cols, self.cells)

    def blanks(self) -> list[int]:
        return [cell for cell, value in enumerate(self.cells) if not value]

    def action(self, cell: int, value: int) -> str:
        row, column = divmod(cell, self.puzzle.side)
        return f"{row + 1} {column + 1} {value}"


class Steps(Dynamics[Puzzle, Filling]):
    def start(self, problem: Puzzle) -> Filling:
        return Filling(problem, tuple(flatten(problem.grid)))

    def goal(self, problem: Puzzle) -> str:
        return (
            f"{problem.rules} An action fills one blank for good. It is three numbers: the row and "
            "the column, both from 1, and the number to write."
        )

    def observe(self, state: Filling) -> str:
        return grid_text(fold(state.cells, state.puzzle.side))

    def actions(self, state: Filling) -> Iterator[str]:
        board = state.board()
        for blank in state.blanks():
            for cell, bit in moves(blank, board.options(blank)):
                yield state.action(cell, bit.bit_length())

    def step(self, state: Filling, action: str) -> Filling:
        side, numbers = state.puzzle.side, _read(action)
        if len(numbers) != 3 or not all(1 <= number <= side for number in numbers):
            raise Illegal(f"give a row, a column and a number, each from 1 to {side}")
        row, column, value = numbers
        cell = (row - 1) * side + column - 1
        if state.cells[cell]:
            raise Illegal(f"row {row}, column {column} is not blank")
        cells = (*state.cells[:cell], value, *state.cells[cell + 1 :])
        if repeat := state.puzzle.repeat(cells):
            raise Illegal(repeat[1].replace("repeats", "would repeat"))
        return Filling(state.puzzle, cells)

    def solved(self, state: Filling) -> bool:
        return all(state.cells) and not state.puzzle.repeat(state.cells)

    def turns(self, problem: Puzzle) -> int:
        return 3 * flatten(problem.grid).count(0) // 2 + 2

    def expert(self, state: Filling) -> str:
        """Fill the blank with the fewest options, as a person would."""
        puzzle, board = state.puzzle, state.board()
        if repeat := puzzle.repeat(state.cells):
            raise DeadEnd(repeat[1])
        whole: list[int] | None = flatten(puzzle.solution or ())
        if not (whole and _completes(state, whole)):
            whole = board.complete(SOLVE_BUDGET)
        if whole is None:
            raise DeadEnd("no completion obeys the rules")
        cell = min(state.blanks(), key=lambda cell: board.options(cell).bit_count())
        return state.action(cell, whole[cell])


def _read(action: str) -> list[int]:
    """Read a row, a column and a number, in that order unless words say otherwise."""
    if re.search(r"\b(?:or|not|maybe)\b", text := action.lower()):
        return []
    found = re.findall(r"(?:(?<![a-z])(r|c|row|col|column) ?[:=]? ?)?(-?[0-9]+)", text)
    named = {label[:1]: int(number) for label, number in found}
    if named.keys() == {""}:
        return [int(number) for _, number in found]
    return [named["r"], named["c"], named[""]] if len(found) == len(named) == 3 else []


def _completes(state: Filling, whole: list[int]) -> bool:
    puzzle = state.puzzle
    if len(whole) != len(state.cells) or not all(1 <= value <= puzzle.side for value in whole):
        return False
    agrees = all(have in (0, want) for have, want in zip(state.cells, whole, strict=True))
    return agrees and not puzzle.repeat(whole)
