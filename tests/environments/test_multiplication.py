import pytest

import gym_core


@pytest.mark.parametrize("level", [0, 3, 30])
def test_operands_fill_the_range_below_ten_to_the_level_plus_two(level):
    environment = gym_core.make("multiplication")
    pairs = [environment.sample(level, index=index).problem for index in range(100)]
    operands = [operand for pair in pairs for operand in (pair.left, pair.right)]
    assert min(operands) >= 0
    assert 9 * 10 ** (level + 1) < max(operands) < 10 ** (level + 2)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ("56088", "correct"),
        ("56,088", "correct"),
        ("56089", "wrong"),
        ("-56088", "wrong"),
        ("123*456", "malformed"),
        ("56088 or 56089", "malformed"),
    ],
)
def test_only_the_product_is_right(answer, status):
    problem = {"left": 123, "right": 456}
    verdict = gym_core.make("multiplication").score(problem, f"<answer>{answer}</answer>")
    assert (verdict.status, verdict.score) == (status, status == "correct")
