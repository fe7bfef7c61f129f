from itertools import islice
from random import Random

import pytest

import gym_core
from gym_core import InputError, Unsolved

sudoku = gym_core.make("sudoku")


def completions(grid, rows, cols):
    """Every completion, by plain backtracking that shares nothing with the product's search."""
    grid, side = [list(row) for row in grid], rows * cols

    def free(r, c):
        top, left = r - r % rows, c - c % cols
        box = [grid[top + i][left + j] for i in range(rows) for j in range(cols)]
        return set(range(1, side + 1)) - {*grid[r], *(row[c] for row in grid), *box}

    def fill():
        blanks = [(r, c) for r in range(side) for c in range(side) if not grid[r][c]]
        if not blanks:
            yield tuple(map(tuple, grid))
            return
        r, c = min(blanks, key=lambda cell: len(free(*cell)))
        for value in free(r, c):
            grid[r][c] = value
            yield from fill()
        grid[r][c] = 0

    return fill()


def problem(grid, rows=2, cols=2):
    return {"box_rows": rows, "box_cols": cols, "grid": grid}


def response(grid):
    return "<answer>" + "\n".join(" ".join(map(str, row)) for row in grid) + "</answer>"


EMPTY = [[0] * 4] * 4
ALL_GRIDS = set(completions(EMPTY, 2, 2))


def test_every_legal_completion_is_right_and_nothing_else_is():
    assert len(ALL_GRIDS) == 288
    clued, rng = problem([[1, 0, 0, 0], [0] * 4, [0] * 4, [0, 0, 0, 1]]), Random(0)
    shuffled = [tuple(rng.sample(grid, 4)) for grid in sorted(ALL_GRIDS) for _ in range(5)]
    for grid in [*ALL_GRIDS, *shuffled]:
        right = grid in ALL_GRIDS and grid[0][0] == grid[3][3] == 1
        assert sudoku.score(clued, response(grid)).score == right


@pytest.mark.parametrize(
    ("rows", "status", "failure", "message"),
    [
        ("1234 2341 3412 4123", "wrong", "box", "box 1 repeats 2"),
        ("1234 3412 1234 3412", "wrong", "column", "column 1 repeats 1"),
        ("1234 3412 2143 4322", "wrong", "row", "row 4 repeats 2"),
        ("1234 3412 2143 4320", "invalid", "range", "row 4, column 4 is not one of 1 to 4"),
        ("1234 3412 2143 432", "invalid", "shape", "expected 4 rows of 4 numbers"),
    ],
)
def test_a_verdict_names_the_broken_rule(rows, status, failure, message):
    verdict = sudoku.score(problem(EMPTY), response(rows.split()))
    assert (verdict.status, verdict.failures, verdict.message) == (status, (failure,), message)


def test_the_generator_reaches_every_4x4_grid():
    assert {sudoku.sample(index=index).problem.solution for index in range(5000)} == ALL_GRIDS


def test_a_level_draws_box_sides_up_to_level_plus_two_and_blanks_a_tenth_to_nine_tenths():
    puzzles = [sudoku.sample(1, index=index).problem for index in range(400)]
    assert {(p.box_rows, p.box_cols) for p in puzzles} == {(2, 2), (2, 3), (3, 2), (3, 3)}
    blanks = {sum(row.count(0) for row in p.grid) for p in puzzles if p.side == 9}
    assert blanks == {8, 16, 24, 32, 40, 48, 56, 64, 72}


@pytest.mark.parametrize(
    ("rows", "cols", "ratio", "blanks"),
    [(2, 2, 0.9, 10), (2, 3, 0.9, 23), (3, 2, 0.5, 18), (3, 3, 0.62, 50), (4, 4, 0.3, 76)],
)
def test_unique_puzzles_have_one_completion(rows, cols, ratio, blanks):
    unique = gym_core.make("sudoku", unique=True)
    params = {"box_rows": rows, "box_cols": cols, "blank_ratio": ratio}
    for index in range(8):
        puzzle = unique.sample(0, params, index=index).problem
        assert list(islice(completions(puzzle.grid, rows, cols), 2)) == [puzzle.solution]
        assert sum(row.count(0) for row in puzzle.grid) >= blanks


def test_the_solver_finds_a_completion_exactly_when_there_is_one():
    rng, outcomes = Random(0), set()
    for _ in range(600):
        grid = [[rng.randint(1, 4) * (rng.random() < 0.3) for _ in range(4)] for _ in range(4)]
        clues = [(r, c) for r in range(4) for c in range(4) if grid[r][c]]
        fitting = {response(g) for g in ALL_GRIDS if all(g[r][c] == grid[r][c] for r, c in clues)}
        outcomes.add(bool(fitting))
        if fitting:
            assert sudoku.reference(sudoku.load(problem(grid))) in fitting
        else:
            with pytest.raises(Unsolved, match="there is no solution"):
                sudoku.solve(sudoku.load(problem(grid)))
    assert outcomes == {True, False}


@pytest.mark.parametrize(("rows", "cols"), [(3, 3), (3, 4), (4, 4)])
@pytest.mark.parametrize("ratio", [0.3, 0.6, 0.9])
def test_the_solver_needs_no_planted_solution(rows, cols, ratio):
    grid = sudoku.sample(0, {"box_rows": rows, "box_cols": cols, "blank_ratio": ratio}).problem.grid
    bare = sudoku.load(problem(grid, rows, cols))
    assert sudoku.score(bare, sudoku.reference(bare)).status == "correct"


def test_a_stale_planted_solution_is_not_trusted():
    stale = next(grid for grid in sorted(ALL_GRIDS) if grid[0][0] == 1)
    edited = sudoku.load({**problem([[2, 0, 0, 0], *EMPTY[1:]]), "solution": stale})
    assert sudoku.solve(edited).startswith("2 ")


def test_a_spent_budget_is_not_passed_off_as_no_solution(monkeypatch):
    monkeypatch.setattr("gym_core_puzzles.sudoku.environment.SOLVE_BUDGET", 5)
    with pytest.raises(Unsolved, match="may still exist"):
        sudoku.solve(sudoku.load(problem(EMPTY)))


@pytest.mark.parametrize(
    ("grid", "message"),
    [(EMPTY[:3], "must have 4 rows of 4"), ([[5, 0, 0, 0], *EMPTY[1:]], "row 1 of the grid")],
)
def test_a_grid_that_does_not_fit_its_boxes_is_refused(grid, message):
    with pytest.raises(InputError, match=message):
        sudoku.load(problem(grid))
