from math import comb

import pytest

import gym_core

# After 1 4 2 3 come 2134, 2143, 2314, 2341, 2413, 3124, 3142, 3412 and 4123.
NINE = {"permutation": [1, 4, 2, 3]}
# The array goes to 1 12 13 and then to 5 5 13.
SUMS = {
    "array": [1, 2, 3],
    "operations": [
        {"kind": "add", "left": 2, "right": 3, "value": 10},
        {"kind": "sum", "left": 1, "right": 2},
        {"kind": "set", "left": 1, "right": 2, "value": 5},
        {"kind": "sum", "left": 1, "right": 3},
    ],
}


def grade(name, problem, answer):
    return gym_core.make(name).score(problem, f"<answer>{answer}</answer>")


@pytest.mark.parametrize(
    ("name", "problem", "answer", "status", "failures", "score"),
    [
        ("bubble_sort_count", NINE, "9", "correct", (), 1),
        ("bubble_sort_count", NINE, "18", "wrong", ("value",), 1 / 1024),
        ("bubble_sort_count", NINE, "3", "wrong", ("value",), 1 / 59049),
        ("bubble_sort_count", NINE, "0", "wrong", ("value",), 0),
        ("bubble_sort_count", NINE, "9" * 4000, "wrong", ("value",), 0),
        ("bubble_sort_count", NINE, "-9", "invalid", ("range",), 0),
        ("bubble_sort_count", {"permutation": [2, 1]}, "0", "correct", (), 1),
        ("bubble_sort_count", {"permutation": [2, 1]}, "1", "wrong", ("value",), 0),
        ("range_queries", SUMS, "[13, 23]", "correct", (), 1),
        ("range_queries", SUMS, "13 24", "wrong", ("value",), 1 / 1024),
        ("range_queries", SUMS, "13", "invalid", ("length",), 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_partial_credit_follows_its_formula(name, problem, answer, status, failures, score):
    environment = gym_core.make(name)
    verdict = environment.verify(environment.load(problem), answer)  # before any cheap rule's share
    assert (verdict.status, verdict.failures) == (status, failures)
    assert verdict.score == pytest.approx(score)


def test_a_long_count_that_is_out_by_one_is_still_wrong():
    verdict = grade("bubble_sort_count", {"permutation": [*range(1, 61)]}, comb(120, 60) // 61)
    assert verdict.status == "wrong"
    assert verdict.score == 0  # it is the Catalan number, which a cheap rule gives


@pytest.mark.parametrize(
    ("name", "problem", "value"),
    [
        ("coin_game", {"coins": [8, 15, 3, 7]}, 22),
        ("digit_count", {"low": 1, "high": 20, "banned": 2, "modulus": 3}, 5),
        ("distinct_subsequences", {"text": "aba"}, 6),
        ("histogram_rectangle", {"heights": [3, 1, 4, 5, 2]}, 8),
        ("josephus", {"people": 41, "step": 3}, 31),
        ("lattice_paths", {"rows": ["...", ".#.", "..."]}, 2),
    ],
)
def test_only_the_exact_value_earns_anything(name, problem, value):
    scores = [grade(name, problem, given).score for given in (value - 1, value, value + 1, -value)]
    assert scores == [0, 1, 0, 0]
    assert grade(name, problem, f"{value} or {value + 1}").status == "malformed"


@pytest.mark.parametrize(
    ("name", "problem", "cause"),
    [
        ("bubble_sort_count", {"permutation": [0, 1]}, "each of 1 to 2 once"),
        ("coin_game", {"coins": [1] * 501}, "at most 500"),
        ("digit_count", {"low": 5, "high": 4, "banned": 1, "modulus": 2}, "not exceed"),
        ("digit_count", {"low": 0, "high": 10**300, "banned": 1, "modulus": 2}, "300 digits"),
        ("digit_count", {"low": 0, "high": 9, "banned": 0, "modulus": 2}, "banned"),
        ("distinct_subsequences", {"text": "a b"}, "a-z"),
        ("histogram_rectangle", {"heights": [1, -1]}, "heights.1"),
        ("josephus", {"people": 3, "step": 2, "start": 4}, "1 to 3"),
        ("lattice_paths", {"rows": ["..", "."]}, "same length"),
        ("range_queries", {**SUMS, "array": [1, 2]}, "right <= 2"),
        ("range_queries", {**SUMS, "operations": []}, "should be a sum"),
    ],
)
def test_a_bad_problem_is_refused_with_its_cause(name, problem, cause):
    with pytest.raises(gym_core.InputError, match=cause):
        gym_core.make(name).load(problem)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("bubble_sort_count", {"length": 4}),
        ("coin_game", {"coins": 2, "max_value": 2}),
        ("digit_count", {"digits": 2, "max_modulus": 2}),
        ("distinct_subsequences", {"length": 2, "letters": 26}),
        ("histogram_rectangle", {"bars": 3, "max_height": 2}),
        ("josephus", {"max_people": 4, "max_step": 1000}),
        ("lattice_paths", {"side": 2, "obstacle_ratio": 0.5}),
        ("range_queries", {"length": 2, "queries": 1, "max_value": 1}),
    ],
)
def test_the_tightest_params_and_the_top_level_make_problems_that_load_and_pass(name, params):
    environment = gym_core.make(name)
    samples = [environment.sample(0, params, index=index) for index in range(30)]
    for sample in [*samples, environment.sample(environment.highest_level)]:
        assert environment.score(environment.dump(sample.problem), sample.reference).score == 1
