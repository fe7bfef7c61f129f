import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings

import gym_core
import mapf_reference as reference
from gym_core import Unsolved
from gym_core_mapf import grading
from gym_core_mapf.solver import cbs
from gym_core_mapf.solver.optimum import Optimum
from run_folders import ROOT, read_lines

mapf = gym_core.make("mapf")
OBJECTIVES = pytest.mark.parametrize("objective", ["sum_of_costs", "makespan"])
CASES = read_lines(ROOT / "tests/cases/mapf_optima.jsonl")


def paths_in(response):
    lines = (re.findall(r"\((\d+),(\d+)\)", line) for line in response.splitlines())
    return [[(int(row), int(column)) for row, column in line] for line in lines]


def cost_of(paths, objective):
    return (max if objective == "makespan" else sum)(len(path) - 1 for path in paths)


@OBJECTIVES
def test_solve_gives_every_recorded_optimum(cli, tmp_path, objective):
    lines = [
        {"env": "mapf", "problem": case["problem"] | {"objective": objective}} for case in CASES
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for case, line in zip(CASES, cli("solve", "in.jsonl", "--json").lines, strict=True):
        assert line["problem"]["optimal_cost"] == case[objective]
        if case[objective] is None:
            assert line["reference"] is None
            assert line["message"].startswith("there is no plan")
        else:
            paths = paths_in(line["reference"])
            assert not reference.failures(case["problem"], paths)
            assert cost_of(paths, objective) == case[objective]


@pytest.mark.slow
@OBJECTIVES
@pytest.mark.parametrize(
    "first_merge", [0, cbs._FIRST_MERGE, 50_000], ids=["joint", "usual", "cbs"]
)
def test_costs_equal_a_brute_force_search_however_soon_agents_merge(
    monkeypatch, objective, first_merge
):
    monkeypatch.setattr(cbs, "_FIRST_MERGE", first_merge)

    @settings(max_examples=120)
    @given(reference.boards())
    def check(board):
        found, best = Optimum(mapf.load(board), objective), reference.optimum(board, objective)
        assert found.cost == best
        if best is not None:
            assert not reference.failures(board, found.plan)
            plan = found.plan_without_waits
            assert (plan is not None) == (reference.optimum(board, objective, waits=False) == best)
            if plan:
                assert not reference.failures(board, plan)
                assert cost_of(plan, objective) == best
                assert all(a != b for path in plan for a, b in pairwise(path))

    check()


def test_seven_agents_in_one_group_are_told_apart():
    # On a ring, each must go three cells clockwise or five the other way, and none can pass.
    ring = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]
    board = {"size": 3, "holes": [(1, 1)], "starts": ring[:7], "goals": (ring * 2)[3:10]}
    assert mapf.complete(mapf.load(board)).optimal_cost == 21
    board["goals"] = [ring[1], ring[0], *ring[2:7]]
    with pytest.raises(Unsolved, match="there is no plan"):
        mapf.solve(mapf.load(board))


def test_a_budget_gives_the_same_answer_or_none_and_never_a_wrong_one():
    outcomes = set()
    for case in CASES:
        board = mapf.load(case["problem"])
        for budget in (500, 3000, 20_000):
            try:
                assert (
                    Optimum(board, "sum_of_costs", budget).plan
                    == Optimum(board, "sum_of_costs").plan
                )
                outcomes.add("ended")
            except cbs.BudgetSpent:
                outcomes.add("spent")
    assert outcomes == {"ended", "spent"}


def test_a_spent_budget_is_reported_as_that(monkeypatch):
    monkeypatch.setattr(grading, "Optimum", lambda *args: Optimum(*args, budget=10))
    grading._solved.cache_clear()
    board = {"size": 9, "holes": [], "starts": [[8, 7]], "goals": [[8, 8]]}
    with pytest.raises(Unsolved, match="spent its budget"):
        mapf.solve(mapf.load(board))
    verdict = mapf.score(board, "<answer>Agent 0: (8,7) (8,8)</answer>")
    assert verdict.status == "error"
    assert "the plan is valid, but the solver spent its budget" in verdict.message
    assert mapf.score(board, "<answer>Agent 0: (8,7)</answer>").failures == ("goal",)
    grading._solved.cache_clear()


def test_solve_corrects_a_stated_optimum():
    board = mapf.load(
        {"size": 3, "holes": [], "starts": [[0, 0]], "goals": [[2, 2]], "optimal_cost": 9}
    )
    assert mapf.complete(board).optimal_cost == 4
