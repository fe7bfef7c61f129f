from random import Random

import pytest
from scipy.optimize import linprog

import gym_core

ENV = gym_core.make("linear_programming")
# The best point is (8/5, 6/5), worth 14/5. Raising both equally reaches 8/3.
PLANE = {"objective": [1, 1], "matrix": [[1, 2], [3, 1]], "limits": [4, 6]}


def by_scipy(objective, matrix, limits):
    return linprog([-gain for gain in objective], matrix, limits, options={"presolve": False})


def optimum(problem):
    verdict = ENV.score(problem, ENV.reference(problem))
    assert verdict.status == "correct"
    return verdict.metrics["objective"]


@pytest.mark.parametrize("level", [0, 2, 8, 25])
def test_the_optimum_is_scipys_and_a_whole_number(level):
    for index in range(10):
        problem = ENV.sample(level, index=index).problem
        assert optimum(problem) == pytest.approx(-by_scipy(**ENV.dump(problem)).fun)
        assert optimum(problem).is_integer()


def test_degenerate_and_unbounded_programmes_agree_with_scipy():
    rng, unbounded = Random(0), 0
    for _ in range(150):
        objective, *matrix = (rng.choices(range(-3, 5), k=4) for _ in range(5))
        data = {"objective": objective, "matrix": matrix, "limits": rng.choices([0, 0, 3, 7], k=4)}
        result = by_scipy(**data)
        if result.success:
            assert optimum(ENV.load(data)) == pytest.approx(-result.fun)
        else:
            unbounded += 1
            with pytest.raises(gym_core.InputError, match="no maximum"):
                ENV.load(data)
    assert 10 < unbounded < 100


def test_a_programme_on_which_the_steepest_rule_cycles_is_solved():
    matrix = [[1, -11, -5, 18], [1, -3, -1, 2], [1, 0, 0, 0]]
    problem = ENV.load({"objective": [10, -57, -9, -24], "matrix": matrix, "limits": [0, 0, 1]})
    assert optimum(problem) == 1


@pytest.mark.parametrize(
    ("answer", "status", "failures", "score"),
    [
        ("8/5 6/5", "correct", (), 1),
        ("(1.6, 1.2)", "correct", (), 1),
        (r"x_1 = \frac{8}{5},\ x_2 = \frac{6}{5}", "correct", (), 1),
        ("x2 = 8/5, x1 = 6/5", "wrong", ("constraint",), 0),
        ("22/15 19/15", "suboptimal", ("objective",), 0.5 / 32),
        ("4/3 4/3", "suboptimal", ("objective",), 0),
        ("1.6 1.2000000000000000001", "wrong", ("constraint",), 0),
        ("-1 0", "wrong", ("negative",), 0),
        ("1.6 1.2 0", "invalid", ("length",), 0),
        ("1e-300 0", "invalid", ("limit",), 0),
        ("nan nan", "malformed", ("parse",), 0),
    ],
)
def test_verdicts_worked_by_hand(answer, status, failures, score):
    verdict = ENV.score(PLANE, f"<answer>{answer}</answer>")
    assert (verdict.status, verdict.failures, verdict.score) == (status, failures, score)


def test_every_point_of_an_optimal_edge_is_correct():
    edge = {"objective": [1, 1], "matrix": [[2, 2]], "limits": [6]}
    for answer in ("3 0", "0 3", "1/7 20/7"):
        assert ENV.score(edge, f"<answer>{answer}</answer>").status == "correct"


@pytest.mark.parametrize(
    ("change", "message"),
    [({"limits": [4, -6]}, "limit of 0 or more"), ({"objective": [1]}, "as long as")],
)
def test_a_bad_programme_is_refused_with_its_cause(change, message):
    with pytest.raises(gym_core.InputError, match=message):
        ENV.load({**PLANE, **change})
