"""The learners here are simulated. docs/results.md has the results on real models."""

import json
import runpy
from collections import Counter
from random import Random
from statistics import fmean, median

import pytest
from scipy.optimize import isotonic_regression

import gym_core
from gym_core_difficulty.frontier import curve
from gym_core_difficulty.frontier.curriculum import Frontier
from run_folders import ROOT, events, group, interrupted_after, rehearse

SEEDS = range(10)
MULTIPLICATION = gym_core.make("multiplication")


def frontier(ids="a", **settings):
    return Frontier(Frontier.Settings(**settings), dict.fromkeys(ids, MULTIPLICATION))


def skilled(skill, width=1):
    return lambda task: 1 / (1 + 2.7 ** min((task.level - skill) / width, 50))


def play(curriculum, chance, steps, rng, prompts=8):
    """The tasks drawn, by a learner whose chance on each is `chance(task)`."""
    drawn = []
    for _ in range(steps):
        tasks = [curriculum.sample(rng) for _ in range(prompts)]
        for task in tasks:
            p = chance(task)
            rewards = [int(rng.random() < p) for _ in range(8)]
            curriculum.observe(group(rewards, task.environment, task.level))
        curriculum.end_step()
        drawn += tasks
    return drawn


def middle(tasks):
    return median(task.level for task in tasks)


def share(tasks, id):
    return fmean(task.environment == id for task in tasks)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_finds_a_frozen_learner_in_a_fifth_of_the_windows_steps_and_keeps_groups_mixed(seed):
    benchmark = runpy.run_path(ROOT / "benchmarks/frontier_simulated.py")
    run = benchmark["rehearse"]("frontier", seed, 60)
    steps = benchmark["arrival"](run)
    assert benchmark["arrival"](benchmark["rehearse"]("sliding_window", seed, 5 * steps)) is None
    assert benchmark["mixed_share"](run) >= 0.8


@pytest.mark.parametrize("seed", SEEDS)
def test_it_comes_down_when_skill_drops(seed):
    curriculum, rng = frontier(), Random(seed)
    assert middle(play(curriculum, skilled(20), 40, rng)[-80:]) == pytest.approx(20, abs=1)
    assert middle(play(curriculum, skilled(8), 30, rng)[-80:]) == pytest.approx(8, abs=1)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_dead_environment_gets_little_until_it_comes_alive(seed):
    curriculum, rng, live = frontier("ab"), Random(seed), skilled(5)
    dead = play(curriculum, lambda task: live(task) * (task.environment == "a"), 100, rng)
    assert 0 < share(dead[-400:], "b") < 0.08
    assert {task.level for task in dead if task.environment == "b"} <= {0, 1}
    assert share(play(curriculum, live, 80, rng)[-200:], "b") > 0.35


@pytest.mark.parametrize(
    "chance",
    [lambda rng: 1, lambda rng: rng.randrange(2)],
    ids=["mastered", "each problem always or never solved"],
)
def test_an_environment_whose_groups_agree_gets_little(chance):
    curriculum, rng, live = frontier("ab"), Random(0), skilled(5)
    curriculum._caps["b"] = 6
    tasks = play(curriculum, lambda t: live(t) if t.environment == "a" else chance(rng), 100, rng)
    assert share(tasks[-400:], "b") < 0.08


@pytest.mark.parametrize("seed", SEEDS)
def test_a_forgotten_level_is_found_and_trained(seed):
    curriculum, rng, able = frontier(), Random(seed), skilled(10)
    before = play(curriculum, able, 60, rng)[-320:]
    after = play(curriculum, lambda task: able(task) if task.level else 0.5, 150, rng)[-320:]
    assert fmean(task.level == 0 for task in before) < 0.03
    assert fmean(task.level == 0 for task in after) > 0.08
    assert middle(after) == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("start", "skill", "width"), [(0, 300, 1), (0, 100, 10), (0, 7.5, 0.01), (400, 3, 1)]
)
def test_it_settles_near_any_skill_from_any_start(start, skill, width):
    for seed in SEEDS:
        tasks = play(frontier(start=start), skilled(skill, width), 60, Random(seed))
        assert middle(tasks[-160:]) == pytest.approx(skill, abs=max(1, width))


def test_start_is_the_first_steps_level_and_may_be_a_file_from_probe(tmp_path):
    path = tmp_path / "probe.json"
    levels = {"a": {"start": 7}, "b": {"start": 2}}
    path.write_text(json.dumps({"format": 1, "environments": levels}))
    assert frontier("ab", start=str(path)).describe() == {
        "a": {"low": 7, "high": 7, "share": 0.5},
        "b": {"low": 2, "high": 2, "share": 0.5},
    }


def test_draws_follow_what_is_logged():
    curriculum, rng = frontier("ab"), Random(0)
    play(curriculum, lambda task: skilled(12)(task) * (task.environment == "a"), 30, rng)
    logged, tasks = curriculum.describe()["a"], [curriculum.sample(rng) for _ in range(20_000)]
    assert share(tasks, "a") == pytest.approx(logged["share"], abs=0.01)
    levels = [task.level for task in tasks if task.environment == "a"]
    assert set(levels) >= set(range(logged["low"] + 1))
    assert max(levels) == logged["high"] + 1
    assert fmean(logged["low"] <= n <= logged["high"] for n in levels) == pytest.approx(0.9, 0.02)


def test_a_cap_that_falls_holds_at_once():
    curriculum, rng = frontier(), Random(0)
    play(curriculum, skilled(20), 30, rng)
    curriculum.observe(group([1, 0], "a", 20))
    curriculum._caps["a"] = 5
    assert curriculum.describe()["a"]["high"] == 5
    assert max(task.level for task in play(curriculum, skilled(20), 20, rng)) == 5
    del curriculum._caps["a"]
    assert middle(play(curriculum, skilled(20), 30, rng)[-80:]) == pytest.approx(20, abs=1)


def test_nothing_moves_before_the_end_of_the_step():
    curriculum = frontier("ab")

    def draws():
        return Counter((t.environment, t.level) for t in map(curriculum.sample, [Random(0)] * 200))

    before = draws()
    for _ in range(20):
        curriculum.observe(group([1] * 8, "a"))
    assert draws() == before
    curriculum.end_step()
    assert draws() != before


def test_a_resumed_run_equals_one_never_interrupted():
    blocks = {
        "environments": ["sorting", "multiplication"],
        "curriculum": "frontier",
        "trainer": {"kind": "simulated", "steps": 16, "save_every": 5},
    }
    rehearse("whole", **blocks)
    with interrupted_after(8):
        rehearse(**blocks)
    rehearse(**blocks)
    assert events() == events("whole")


def test_a_step_refits_only_the_environments_that_it_drew_and_the_state_stays_small(monkeypatch):
    curriculum, rng = frontier([f"e{n}" for n in range(500)], start=500), Random(0)
    fits, success = [], curve.success
    monkeypatch.setattr(curve, "success", lambda counts: fits.append(counts) or success(counts))
    play(curriculum, skilled(700, 50), 20, rng)
    assert len(fits) <= 20 * 8
    alone = frontier()
    play(alone, skilled(600, 100), 300, rng)
    assert len(alone.state["envs"]["a"]["counts"]) < 150


def test_a_levels_chance_is_its_own_rate_with_eight_rollouts_from_the_isotonic_fit():
    rng = Random(0)
    for _ in range(100):
        totals = [rng.randint(1, 40) for _ in range(rng.randint(1, 12))]
        counts = [(level, rng.randint(0, total), total) for level, total in enumerate(totals)]
        rates = [right / total for _, right, total in counts]
        fit = [
            isotonic_regression(rates[level:], weights=totals[level:], increasing=False).x[0]
            for level in range(len(totals))
        ]
        expected = [(right + 8 * fit[level]) / (total + 8) for level, right, total in counts]
        assert [chance for _, chance in curve.success(counts)] == pytest.approx(expected)
