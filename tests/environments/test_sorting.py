import pytest

import gym_core


def counts(levels, **settings):
    sorting = gym_core.make("sorting", **settings)
    return [len(sorting.sample(level).problem.numbers) for level in range(levels)]


def test_the_ladder_is_rlves():
    assert counts(15) == [3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 23, 26]


def test_a_setting_starts_the_ladder_at_two():
    assert counts(3, start=2) == [2, 3, 4]


@pytest.mark.parametrize(("params", "top"), [({}, 15), ({"max_value": 40}, 40)])
def test_values_run_from_0_to_five_times_the_count_unless_given(params, top):
    sorting = gym_core.make("sorting")
    problems = [sorting.sample(0, params, index=index).problem for index in range(300)]
    assert {number for problem in problems for number in problem.numbers} == set(range(top + 1))


@pytest.mark.parametrize(
    ("answer", "status", "failure", "score"),
    [
        ("1 2 4 3", "wrong", "order", 1 / 1024),
        ("1 2 3 9", "wrong", "numbers", 59049 / 1048576),
        ("4 3 2 1", "wrong", "order", 0),
        ("1 2 3 4 4", "invalid", "length", 0),
    ],
)
def test_partial_credit_is_the_share_of_right_positions_to_the_tenth(
    answer, status, failure, score
):
    verdict = gym_core.make("sorting").score(
        {"numbers": [4, 2, 1, 3]}, f"<answer>{answer}</answer>"
    )
    assert (verdict.status, verdict.failures, verdict.score) == (status, (failure,), score)
