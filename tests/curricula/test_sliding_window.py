"""Traces worked by hand from RLVE's rule. With 4 rollouts, a check needs 8 × 4 = 32 attempts."""

from collections import Counter
from random import Random

import pytest

import gym_core
from gym_core_difficulty.sliding_window import SlidingWindow
from run_folders import events, group, read_lines, rehearse

ALL, THREE, NONE = [1, 1, 1, 1], [1, 1, 1, 0], [0, 0, 0, 0]


def window(**settings):
    environments = {name: gym_core.make(name) for name in ("sorting", "sudoku")}
    return SlidingWindow(SlidingWindow.Settings(**settings), environments)


def step(curriculum, groups, level, environment="sorting"):
    for rewards in groups:
        curriculum.observe(group(rewards, environment, level))
    curriculum.end_step()
    bounds = curriculum.describe()[environment]
    return bounds["low"], bounds["high"]


def test_a_trace_worked_by_hand():
    curriculum = window()
    trace = [
        ([ALL] * 7, 0, (0, 0)),  # 28 attempts: too few to check
        ([ALL], 0, (0, 1)),  # 32/32, carried over from the step before
        ([ALL] * 20, 0, (0, 1)),  # below the top level, so not counted
        ([ALL] * 7 + [NONE], 1, (0, 1)),  # 28/32 = 0.875 fails, and the counters reset
        ([ALL] * 7, 1, (0, 1)),  # 28/28 is too few; without the reset, 56/60 would pass
        ([THREE] * 3, 1, (0, 2)),  # 37/40
        ([ALL] * 9 + [NONE], 2, (0, 3)),  # 36/40 is exactly 0.9
        ([NONE] * 8, 3, (0, 3)),  # 0/32: the top never falls
        ([ALL] * 8, 3, (1, 4)),  # 32/32; without the reset, 32/64 would fail
        ([ALL] * 80, 4, (2, 5)),  # one level a step, however much evidence
        ([], 5, (2, 5)),  # and none of that evidence is left over
    ]
    assert [step(curriculum, groups, level) for groups, level, _ in trace] == [t[2] for t in trace]


def test_partial_credit_does_not_count_as_right():
    assert step(window(), [[0.99] * 4] * 8, 0) == (0, 0)


def test_the_check_waits_for_the_end_of_the_step():
    assert step(window(), [ALL] * 8 + [NONE] * 2, 0) == (0, 0)


def test_each_environment_has_its_own_window_and_stops_at_its_last_level():
    curriculum = window()
    for level in [*range(9), 8]:
        step(curriculum, [ALL] * 8, level, "sudoku")
    assert curriculum.describe() == {
        "sorting": {"low": 0, "high": 0},
        "sudoku": {"low": 5, "high": 8},
    }


def test_an_environment_is_drawn_uniformly_and_then_a_level_in_its_window():
    curriculum, rng = window(), Random(0)
    for level in range(5):
        step(curriculum, [ALL] * 8, level)
    drawn = Counter((task.environment, task.level) for task in map(curriculum.sample, [rng] * 8000))
    expected = {("sudoku", 0): 4000, **{("sorting", level): 1000 for level in (2, 3, 4, 5)}}
    assert drawn == pytest.approx(expected, rel=0.1)


def test_groups_that_dynamic_sampling_discards_are_counted(monkeypatch):
    # Each step draws 4 groups and then refills with 4. Only those with a mix are trained on.
    script = iter(
        [ALL] * 7 + [THREE]  # 31/32 passes, though the one group kept has only 3/4
        + [NONE] * 7 + [THREE]  # 3/32 fails
        + [ALL] * 8  # 32/32 passes, with no update at all
        + [ALL] * 8
    )  # fmt: skip

    def replies(trainer, request, samples):
        right = trainer.setup.environments["sorting"].reference(request.problem)
        outcomes = next(script) if samples > 1 else [0]
        return [gym_core.Reply(right if outcome else "", 1) for outcome in outcomes]

    monkeypatch.setattr("gym_core_simulated.trainer.Simulated._replies", replies)
    trainer = {"kind": "simulated", "steps": 4, "prompts": 4, "rollouts": 4, "max_refills": 1}
    rehearse(curriculum={"kind": "sliding_window", "window": 1}, trainer=trainer, sample_groups=8)
    steps = events(kind="step")
    assert [event["envs"]["sorting"]["high"] for event in steps] == [0, 1, 1, 2]
    assert [event["trained_groups"] for event in steps] == [1, 1, 0, 0]
    assert len(read_lines("run/rollouts.jsonl")[-1]["problem"]["numbers"]) == 5
