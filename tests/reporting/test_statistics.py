from random import Random
from types import SimpleNamespace

import pytest
from scipy import stats

from gym_core.records.rates import Estimate, difference_of, holm, mean_of
from gym_core.reporting.curves import Arm, Curve, across_seeds, differences


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 4, 9, 37.2, 200, 5000])
def test_students_t_agrees_with_scipy(freedom):
    assert Estimate(0, 1, freedom).interval == pytest.approx(stats.t.interval(0.95, freedom))
    for t in (0, 0.01, 0.7, 1.7, 1.8, 3, -12, 80):
        expected = 2 * stats.t.sf(abs(t), freedom)
        assert Estimate(t, 1, freedom).p == pytest.approx(expected, rel=1e-6)


def test_means_and_their_difference_agree_with_scipy():
    first, second = [0.61, 0.72, 0.55, 0.68, 0.8], [0.5, 0.52, 0.49]
    for ours, theirs in (
        (mean_of(first), stats.ttest_1samp(first, 0)),
        (
            difference_of(mean_of(first), mean_of(second)),
            stats.ttest_ind(first, second, equal_var=False),
        ),
    ):
        assert ours.p == pytest.approx(theirs.pvalue)
        assert ours.interval == pytest.approx(tuple(theirs.confidence_interval()))


def test_holm_multiplies_by_the_tests_that_remain_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def study(rng, shifts, seeds, problems, luck, first_seeds=None):
    """Arms whose true accuracies are 0.5 + shift. Seeds, runs and problems each add noise."""
    shared = {}
    arms = []
    for number, shift in enumerate(shifts):
        curves, results = {}, {}
        start = first_seeds[number] if first_seeds else 0
        for seed in range(start, start + seeds):
            if seed not in shared:
                shared[seed] = (
                    rng.gauss(0, 0.05),
                    [(n % 2 + rng.random()) / 2 for n in range(problems)],
                )
            base, hardness = shared[seed]
            skill = 0.5 + shift + base + rng.gauss(0, luck)
            solved = [(hard if rng.random() < 0.8 else rng.random()) < skill for hard in hardness]
            results[seed] = {("env", n % 2, n): float(each) for n, each in enumerate(solved)}
            cells = {n: {"correct": sum(solved[n::2]), "rollouts": problems // 2} for n in (0, 1)}
            event = {"event": "eval", "step": 1, "tokens": 100, "levels": {"env": cells}}
            event |= {"accuracy": sum(solved) / problems, "problems": problems}
            curves[seed] = Curve.all_of(SimpleNamespace(events=[event].copy), "tokens")[0]
        arms.append(Arm(str(number), 100, curves, results))
    return arms


@pytest.mark.parametrize(
    ("seeds", "problems", "luck", "first_seeds"),
    [(2, 8, 0, None), (3, 40, 0.08, None), (5, 100, 0.08, None), (4, 40, 0.08, (0, 10))],
)
def test_the_intervals_cover_the_truth_95_times_in_100(seeds, problems, luck, first_seeds):
    rng, gaps, means = Random(0), 0, 0
    for _ in range(1000):
        first, second = study(rng, (0.1, 0), seeds, problems, luck, first_seeds)
        low, high = differences([(first, second)], [])[0]["interval"]
        gaps += low <= 0.1 <= high
        low, high = across_seeds(list(first.curves.values()), 100).interval
        means += low <= 0.6 <= high
    assert min(gaps, means) >= 935  # two standard errors under 950
    if problems == 100:  # where seeds differ far more than problems do, little is wasted
        assert max(gaps, means) <= 980


def test_five_equal_methods_seldom_get_any_difference_resolved():
    rng, fooled, fooled_unadjusted = Random(0), 0, 0
    for _ in range(300):
        arms = study(rng, [0] * 5, 5, 50, 0.15)
        found = differences([(a, b) for n, a in enumerate(arms) for b in arms[:n]], [])
        fooled += any(each["resolved"] for each in found)
        fooled_unadjusted += any(each["p"] < 0.05 for each in found)
    assert fooled <= 0.05 * 300 < 0.15 * 300 <= fooled_unadjusted
