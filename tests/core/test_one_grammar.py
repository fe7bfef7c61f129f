"""The helpers and the graders read one notation, so no spelling has two values."""

from fractions import Fraction

import pytest

import gym_core
from gym_core import Unreadable, parse
from gym_core_data import graders


@pytest.mark.parametrize(
    ("text", "value", "readers"),
    [
        ("1,000", 1000, "number arithmetic"),
        (r"1{,}000 + 2,\!000", 3000, "arithmetic"),
        ("5!", 120, ""),
        (r"2 \* 3", 6, "arithmetic"),
        (r"\frac12", Fraction(1, 2), "number arithmetic"),
        (r"-3\frac14", Fraction(-13, 4), ""),
        (r"0.1\overline{6}", Fraction(1, 6), "number"),
        (r"6.2 \times 10^{4}", 62000, "number"),
        (r"\bigl(1 + 2\bigr)\left[3 − 1\right]", 6, "arithmetic"),
        ("≈ 0.25", Fraction(1, 4), "number"),
        ("¾", Fraction(3, 4), "number arithmetic"),
    ],
)
def test_a_spelling_has_one_value_wherever_it_is_read(text, value, readers):
    assert parse.formula(text).steps == ((value, 0),)
    assert graders.grade("math", text, [f"0 + {value}"]).correct
    for name, read in (("number", parse.number), ("arithmetic", lambda t: parse.arithmetic(t)[0])):
        if name in readers:
            assert read(text) == value
        else:
            with pytest.raises(Unreadable):
                read(text)


@pytest.mark.parametrize(
    ("name", "problem", "right", "wrong"),
    [
        ("prime_factorisation", {"number": 6}, r"2 \* 3", r"2 \* 5"),
        ("countdown", {"numbers": [2, 3], "target": 6}, r"2 \* 3", "2 * 3!"),
        ("polynomial_minimum", {"coefficients": [7, -3, 1]}, "≈ 0.214", "≈ 2.14"),
        (
            "linear_system",
            {"coefficients": [[1, 1], [1, -1]], "totals": [5, -1]},
            "X2=3, X1=2",
            "X2=2, X1=3",
        ),
    ],
)
def test_the_environments_read_it_too(name, problem, right, wrong):
    score = gym_core.make(name).score
    assert score(problem, f"<answer>{right}</answer>").correct
    assert not score(problem, f"<answer>{wrong}</answer>").correct
