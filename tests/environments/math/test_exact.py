"""The maths environments that work in whole numbers and fractions."""

from fractions import Fraction
from itertools import combinations_with_replacement, permutations, product
from math import prod
from operator import add, mul, sub, truediv
from random import Random

import pytest
import sympy
from sympy.ntheory.modular import solve_congruence

import gym_core
from gym_core import DeadEnd, InputError, OutOfBudget
from gym_core_math import countdown, prime_factorisation

SYSTEM = {"coefficients": [[2, 1], [4, -1]], "totals": [4, -1]}
CUBIC = {"factors": [[2, -1], [1, 0, 1]]}
CONGRUENCES = {"moduli": [4, 6], "remainders": [3, 5]}
ROUND = {"numbers": [3, 3, 8, 8], "target": 24}


def generated(name, levels=(0, 1, 4, 9), count=5):
    environment = gym_core.make(name)
    for level, seed in product(levels, range(count)):
        yield environment, environment.generate(environment.params(level), Random(seed))


@pytest.mark.parametrize(
    ("name", "problem", "answer", "outcome"),
    [
        ("countdown", ROUND, r"24 = \frac{8}{3 - \frac{8}{3}}", "correct"),
        ("countdown", ROUND, "8/(3-8/3) = 8/(1/3) = 24", "correct"),
        ("countdown", ROUND, "3+3+8+8 = 8/(3-8/3)", "wrong value"),
        ("countdown", ROUND, "8*8/(3-3)", "wrong division"),
        ("countdown", ROUND, "33-8-8", "invalid numbers"),
        ("linear_system", SYSTEM, "1/2, 3", "correct"),
        ("linear_system", SYSTEM, r"\left(\frac{1}{2},\ 3\right)", "correct"),
        ("linear_system", SYSTEM, "x_2 = 3 and x_{1} = 0.5", "correct"),
        ("linear_system", SYSTEM, "x2 = 1/2, x1 = 3", "wrong equation"),
        ("linear_system", SYSTEM, "0.5000001 3", "wrong equation"),
        ("linear_system", SYSTEM, "x1 = 1/2, x1 = 3", "malformed parse"),
        ("linear_system", SYSTEM, "1/2, 3, 0", "invalid length"),
        ("linear_system", SYSTEM, "1/2, x2 = 3", "malformed parse"),
        ("linear_system", SYSTEM, "[]", "malformed parse"),
        ("linear_system", {"coefficients": [[1, 1]], "totals": [5]}, "7 -2", "correct"),
        ("polynomial_factoring", CUBIC, "(x²+1)(2x−1)", "correct"),
        ("polynomial_factoring", CUBIC, r"-2(\frac12 - x)(1 + x x)", "correct"),
        ("polynomial_factoring", CUBIC, "(x^2+1)(2x+1)", "wrong product"),
        ("polynomial_factoring", CUBIC, "(x^2+1)(4x-2)", "wrong product"),
        ("polynomial_factoring", CUBIC, "1*(2x^3 - x^2 + 2x - 1)", "wrong unfactored"),
        ("polynomial_factoring", {"factors": [[1, 1], [1, -1]]}, "x^2 - 1", "wrong unfactored"),
        ("polynomial_factoring", {"factors": [[1, 0], [1, 0]]}, "x^2", "correct"),
        ("polynomial_factoring", CUBIC, "(x^2+1)(2x-1)x/x", "invalid polynomial"),
        ("polynomial_factoring", CUBIC, "(x^2+1)(2x-1)/0", "invalid polynomial"),
        ("polynomial_factoring", CUBIC, "((x+1)^30)^30", "invalid limit"),
        ("prime_factorisation", {"number": 360}, r"360 = 2^{3} \cdot 3^2 \times 5", "correct"),
        ("prime_factorisation", {"number": 360}, "5 × 2³ × 3**2 = 360", "correct"),
        ("prime_factorisation", {"number": 360}, "[2, 2, 2, 3, 3, 5]", "correct"),
        ("prime_factorisation", {"number": 360}, "360", "wrong prime"),
        ("prime_factorisation", {"number": 6}, "1 * 2 * 3", "wrong prime"),
        ("prime_factorisation", {"number": 6}, "2 * 3 * 5^0", "wrong prime"),
        ("prime_factorisation", {"number": 6}, "2^99999999999", "wrong product"),
        ("prime_factorisation", {"number": 6}, "-2 * -3", "malformed parse"),
        ("prime_factorisation", {"number": 512}, "2^3^2", "malformed parse"),
        ("chinese_remainder", CONGRUENCES, "x = 11", "correct"),
        ("chinese_remainder", CONGRUENCES, "23", "suboptimal least"),
        ("chinese_remainder", CONGRUENCES, "7", "wrong remainder"),
        ("chinese_remainder", CONGRUENCES, "-1", "invalid negative"),
    ],
)
def test_verdicts_worked_by_hand(name, problem, answer, outcome):
    verdict = gym_core.make(name).score(problem, f"<answer>{answer}</answer>")
    assert [verdict.status, *verdict.failures] == outcome.split()


@pytest.mark.parametrize(
    ("name", "problem", "cause"),
    [
        ("countdown", {"numbers": [1] * 101, "target": 1}, "at most 100"),
        ("linear_system", {"coefficients": [[1], [1, 2]], "totals": [1, 2]}, "same length"),
        ("linear_system", {"coefficients": [[1]], "totals": [1, 2]}, "one total"),
        ("polynomial_factoring", {"factors": [[1, 0, -4]]}, "no rational root"),
        ("prime_factorisation", {"number": 1}, "greater than or equal to 2"),
        ("chinese_remainder", {"moduli": [3], "remainders": [3]}, "less than its modulus"),
    ],
)
def test_a_bad_problem_is_refused_with_the_cause(name, problem, cause):
    with pytest.raises(InputError, match=cause):
        gym_core.make(name).load(problem)


def expressions(numbers):
    """Every expression of the numbers in this order, with its value."""
    if len(numbers) == 1:
        yield str(numbers[0]), Fraction(numbers[0])
    for cut in range(1, len(numbers)):
        for (a, u), (b, v) in product(expressions(numbers[:cut]), expressions(numbers[cut:])):
            for sign, apply in zip("+-*/", (add, sub, mul, truediv), strict=True):
                if v or sign != "/":
                    yield f"({a}{sign}{b})", apply(u, v)


@pytest.mark.parametrize("numbers", [(7,), (0, 2, 2), (2, 3, 7), (3, 3, 8, 8), (1, 5, 5, 5)])
def test_countdown_agrees_with_every_expression_there_is(numbers):
    environment = countdown.Countdown()
    values = dict(pair for order in set(permutations(numbers)) for pair in expressions(order))
    for text, value in values.items():
        assert environment.verify(countdown.Round(numbers, 24), text).valid == (value == 24)
    for target in range(-3, 30):
        problem = countdown.Round(numbers, target, "1 + 1")
        if {target, -target} & set(values.values()):
            assert environment.verify(problem, environment.solve(problem)).valid
        else:
            with pytest.raises(DeadEnd):
                environment.solve(problem)


def test_countdown_plants_a_solution_that_is_not_the_plain_sum():
    for environment, problem in generated("countdown"):
        assert sympy.sympify(problem.solution) == problem.target != sum(problem.numbers)
        assert environment.verify(problem, problem.solution).valid


def test_searches_give_up_at_their_budget(monkeypatch):
    monkeypatch.setattr(countdown, "MAX_STEPS", 1000)
    monkeypatch.setattr(prime_factorisation, "MAX_STEPS", 1000)
    with pytest.raises(OutOfBudget):
        countdown.Countdown().solve(countdown.Round((1, 2, 3, 4, 5, 6), 10**9))
    hard = prime_factorisation.Number(sympy.nextprime(10**11) * sympy.nextprime(10**12))
    with pytest.raises(OutOfBudget):
        prime_factorisation.PrimeFactorisation().solve(hard)


def test_a_linear_system_is_solved_exactly_when_sympy_finds_it_consistent():
    environment, rng, outcomes = gym_core.make("linear_system"), Random(0), set()
    for _ in range(100):
        height, width = rng.randint(1, 4), rng.randint(1, 4)
        rows = sympy.Matrix(height, width + 1, lambda *_: rng.randint(-2, 2))
        left, right = rows[:, :-1], rows[:, -1]
        problem = environment.Problem(
            tuple(tuple(map(int, row)) for row in left.tolist()), tuple(map(int, right))
        )
        outcomes.add(consistent := left.rank() == rows.rank())
        if consistent:
            answer = environment.solve(problem)
            assert left * sympy.Matrix([sympy.Rational(v) for v in answer.split(", ")]) == right
            assert environment.verify(problem, answer).valid
        else:
            with pytest.raises(DeadEnd):
                environment.solve(problem)
    assert outcomes == {True, False}


def test_the_equations_in_the_prompt_hold_for_the_reference():
    for environment, problem in generated("linear_system", (0, 4), 3):
        values = {f"x{i}": v for i, v in enumerate(environment.solve(problem).split(", "), 1)}
        for line in environment.prompt(problem).splitlines()[1:-1]:
            assert sympy.sympify(line.replace("=", "-")).subs(values) == 0


def test_sympys_factors_of_the_prompts_polynomial_are_correct():
    for environment, problem in generated("polynomial_factoring"):
        shown = environment.prompt(problem).splitlines()[0].partition(": ")[2]
        factored = sympy.factor(sympy.parse_expr(shown, transformations="all"))
        for answer in (str(factored), sympy.latex(factored), environment.solve(problem)):
            assert environment.verify(problem, answer).valid
        assert not environment.verify(problem, str(-factored)).valid
        assert environment.verify(problem, shown).failures == ("unfactored",)


def test_prime_factors_are_sympys():
    environment = prime_factorisation.PrimeFactorisation()
    pseudoprimes = [2047, 3215031751, 3825123056546413051]
    planted = [problem.number for _, problem in generated("prime_factorisation", (0, 20, 43))]
    for number in [*range(2, 2500), *pseudoprimes, *planted, 1009**2]:
        problem = prime_factorisation.Number(number)
        powers = sorted(sympy.factorint(number).items())
        wanted = " * ".join(f"{p}^{k}" if k > 1 else str(p) for p, k in powers)
        assert environment.solve(problem) == wanted
        assert environment.verify(problem, str(number)).valid == sympy.isprime(number)


def test_only_the_list_of_primes_is_a_factorisation():
    environment, problem = gym_core.make("prime_factorisation"), {"number": 12}
    lists = [c for n in (1, 2, 3, 4) for c in combinations_with_replacement(range(1, 13), n)]
    right = [
        factors
        for factors in lists
        if prod(factors) <= 24 and environment.score(problem, f"<answer>{factors}</answer>").valid
    ]
    assert right == [(2, 2, 3)]


def test_the_least_solution_of_congruences_is_that_of_a_search():
    environment = gym_core.make("chinese_remainder")
    for remainders in product(range(4), range(6)):
        problem = environment.Problem((4, 6), remainders)
        fitting = [x for x in range(30) if (x % 4, x % 6) == remainders]
        verdicts = {x: environment.verify(problem, str(x)) for x in range(30)}
        assert [x for x in verdicts if verdicts[x].valid] == fitting
        assert [x for x in verdicts if verdicts[x].score] == fitting[:1]
        if not fitting:
            with pytest.raises(DeadEnd):
                environment.solve(problem)
    for _, problem in generated("chinese_remainder"):
        least, _ = solve_congruence(*zip(problem.remainders, problem.moduli, strict=True))
        assert environment.solve(problem) == str(least)
