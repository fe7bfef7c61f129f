from random import Random

import pytest
from scipy.stats import binomtest

from gym_core.records.rates import change_interval, share_interval


@pytest.mark.parametrize(("right", "total"), [(0, 1), (0, 192), (7, 20), (150, 192), (64, 64)])
def test_a_share_has_scipys_wilson_interval(right, total):
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert share_interval(right, total) == pytest.approx(expected)


@pytest.mark.parametrize(("gain", "loss"), [(0.25, 0.05), (0.1, 0.1), (0.1, 0.4)])
def test_a_changes_interval_covers_the_truth_19_times_in_20(gain, loss):
    rng, covered = Random(0), 0
    for _ in range(4000):
        moves = rng.choices([1, -1, 0], [gain, loss, 1 - gain - loss], k=100)
        low, high = change_interval(moves.count(1), moves.count(-1), 100)
        covered += low <= gain - loss <= high
    assert covered / 4000 == pytest.approx(0.95, abs=0.015)
