import re
from collections import Counter
from itertools import combinations, pairwise, permutations, product

import pytest

import gym_core
import mapf_reference as reference
from gym_core import InputError
from gym_core_mapf.generation.reserve import is_reserved
from run_folders import read_lines, rehearse

mapf = gym_core.make("mapf")


def boards(count, **params):
    return [mapf.dump(mapf.problem(mapf.task(None, params, index=i))) for i in range(count)]


def waits_in(response):
    return any(
        a == b for line in response.splitlines() for a, b in pairwise(re.findall(r"\(.*?\)", line))
    )


@pytest.mark.parametrize("objective", ["sum_of_costs", "makespan"])
@pytest.mark.parametrize("wait_ratio", [0, 1])
@pytest.mark.parametrize(
    ("size", "agents", "hole_ratio"),
    [(3, 2, 0), (3, 2, 0.5), (3, 3, 0.4), (4, 3, 0.4), (6, 2, 0.3), (3, 4, 0.3)],
)
def test_brute_force_confirms_the_optimum_and_the_wait(
    size, agents, hole_ratio, wait_ratio, objective
):
    knobs = {"size": size, "agents": agents, "hole_ratio": hole_ratio, "wait_ratio": wait_ratio}
    for board in boards(6, objective=objective, **knobs):
        assert board["optimal_cost"] == reference.optimum(board, objective)
        assert reference.needs_wait(board) == wait_ratio
        if not wait_ratio:
            assert not waits_in(mapf.reference(mapf.load(board)))


@pytest.mark.parametrize(
    ("size", "ratio", "holes"),
    [(3, 0.5, 5), (5, 0.1, 3), (5, 0.3, 8), (5, 0.58, 15), (32, 0.5, 512), (4, 0, 0)],
)
def test_hole_counts_round_half_up_and_the_ice_stays_in_one_piece(size, ratio, holes):
    for board in boards(5, size=size, hole_ratio=ratio):
        free = reference.free_cells(board)
        assert len(board["holes"]) == size**2 - len(free) == holes
        frontier = [free.pop()]
        for r, c in frontier:
            frontier += [cell for dr, dc in reference.STEPS if (cell := (r + dr, c + dc)) in free]
            free -= set(frontier)
        assert not free


def test_the_wait_ratio_is_a_probability():
    made = boards(400, size=4, agents=2, hole_ratio=0.3, wait_ratio=0.3)
    assert sum(map(reference.needs_wait, made)) / 400 == pytest.approx(0.3, abs=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("hole_ratio", [0.1, 0.5])
def test_holes_starts_and_goals_spread_over_the_board(hole_ratio):
    made = boards(3000, size=10, agents=2, hole_ratio=hole_ratio, wait_ratio=1)
    for role in ("holes", "starts", "goals"):
        counts = Counter(tuple(cell) for board in made for cell in board[role])
        even = counts.total() / 100
        assert len(counts) == 100
        assert even / 4 < min(counts.values()) < max(counts.values()) < 2.2 * even
    first_is_longer = [
        (a > b) - (a < b)
        for board in made
        for a, b in [
            [
                abs(s[0] - g[0]) + abs(s[1] - g[1])
                for s, g in zip(board["starts"], board["goals"], strict=True)
            ]
        ]
    ]
    assert sum(first_is_longer) / 3000 == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    "knobs",
    [
        (32, 10, 0, 1),
        (32, 10, 0.5, 1),
        (32, 2, 0.9, 1),
        (10, 10, 0.5, 0),
        (4, 10, 0, 1),
        (3, 1, 0.8, 0),
    ],
)
def test_the_corners_of_the_knobs_are_met(knobs):
    (board,) = boards(
        1, **dict(zip(("size", "agents", "hole_ratio", "wait_ratio"), knobs, strict=True))
    )
    response = mapf.reference(mapf.load(board))
    assert (board["size"], len(board["starts"]), waits_in(response)) == (
        knobs[0],
        knobs[1],
        knobs[3],
    )
    assert mapf.score(board, response).status == "correct"


@pytest.mark.parametrize(
    ("knobs", "reason"),
    [
        ({"agents": 1, "wait_ratio": 0.1}, "one agent never needs to wait"),
        ({"agents": 10}, "has 8 free cells, and the generator needs 11 for 10 agents"),
        (
            {"agents": 3, "hole_ratio": 0.5, "wait_ratio": 1},
            "4 free cells, and the generator needs 5 for 3 agents with a wait",
        ),
        ({"size": 10, "agents": 10, "hole_ratio": 0.88, "wait_ratio": 1}, "needs 20 for 10"),
        ({"size": 33}, "less than or equal to 32"),
        ({"reserved": True}, "only the benchmark's sizes"),
    ],
)
def test_a_setting_that_cannot_be_met_is_refused_with_the_reason(knobs, reason):
    with pytest.raises(InputError, match=reason):
        mapf.task(0, knobs)


def test_three_agents_that_all_move_on_four_cells_never_need_a_wait():
    cells, solvable = list(product(range(3), repeat=2)), 0
    for free in combinations(cells, 4):
        holes = [cell for cell in cells if cell not in free]
        for starts, goals in product(combinations(free, 3), permutations(free, 3)):
            board = {"size": 3, "holes": holes, "starts": starts, "goals": goals}
            if reference.optimum(board) is not None:
                solvable += 1
                assert not reference.needs_wait(board)
    assert solvable > 500


def test_the_ladder_climbs_from_one_agent_on_3x3_to_the_limits():
    rungs = [(p.size, p.agents, p.hole_ratio, p.wait_ratio) for p in map(mapf.params, range(21))]
    assert (rungs[0][:2], rungs[-1][:2]) == ((3, 1), (32, 10))
    for low, high in pairwise(rungs):
        assert low != high
        assert all(a <= b for a, b in zip(low, high, strict=True))


def test_a_pin_that_rules_out_a_level_ends_the_ladder_there():
    summary = rehearse(
        environments=[{"name": "mapf", "params": {"agents": 1}}],
        eval={"problems": 2, "levels": 0},
        trainer={"kind": "simulated", "skill": 99, "steps": 8},
    )
    assert summary["envs"]["mapf"]["high"] == 3


def test_training_never_draws_a_board_that_is_kept_for_the_benchmark():
    knobs = {"size": 3, "agents": 3, "hole_ratio": 0.4, "wait_ratio": 0.5}
    assert not any(is_reserved(mapf.load(board)) for board in boards(60, **knobs))


def test_the_papers_config_trains_as_a_mix_with_the_requested_shares():
    changes = {
        "sample_groups": 600,
        "trainer.prompts": 600,
        "trainer.steps": 2,
        "trainer.rollouts": 2,
        "environments.0.params.objective": "sum_of_costs",  # whose reference shows the wait
    }
    gym_core.train("mapf_mix", out="run", overrides=changes | {"eval.problems": 1}, quiet=True)
    lines = read_lines("run/rollouts.jsonl")[::2]
    sizes = Counter(line["problem"]["size"] for line in lines)
    shares = [sizes[size] / len(lines) for size in range(3, 11)]
    assert shares == pytest.approx([0.05, 0.1, 0.15, 0.2, 0.2, 0.15, 0.1, 0.05], abs=0.03)
    holes = {(line["problem"]["size"], len(line["problem"]["holes"])) for line in lines}
    assert holes == {(3, 1), (4, 3), (5, 5), (6, 11), (7, 15), (8, 19), (9, 32), (10, 50)}
    waiting = [waits_in(mapf.reference(mapf.load(line["problem"]))) for line in lines]
    assert sum(waiting) / len(lines) == pytest.approx(0.5375, abs=0.04)
