"""Levels worked by hand from the rule in SCALER's `difficulty_control.py`."""

from random import Random
from statistics import fmean

import pytest

import gym_core
from gym_core_difficulty.scaler import Scaler
from run_folders import group


def after(*accuracies, **settings):
    curriculum = Scaler(Scaler.Settings(**settings), {"sorting": gym_core.make("sorting")})
    for accuracy in accuracies:
        curriculum.observe(group([int(n < 8 * accuracy) for n in range(8)]))
        curriculum.end_step()
    return curriculum


@pytest.mark.parametrize(
    ("accuracies", "settings", "level"),
    [
        ((1, 0.75, 0.375), {}, 1.25),
        ((0, 0, 0.75), {}, 0.5),
        ((1,), {"gain": 10}, 1),
        ((0.5,), {"target": 0.75, "start": 3}, 2.5),
    ],
)
def test_the_level_moves_by_the_gap_in_accuracy(accuracies, settings, level):
    assert after(*accuracies, **settings).describe()["sorting"]["level"] == level


def test_a_level_between_two_draws_both_in_proportion():
    curriculum, rng = after(1, 0.625), Random(0)
    levels = [curriculum.sample(rng).level for _ in range(2000)]
    assert set(levels) == {1, 2}
    assert fmean(levels) == pytest.approx(1.25, abs=0.03)
