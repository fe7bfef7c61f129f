import math
from contextlib import suppress
from fractions import Fraction
from random import Random

import pytest
import sympy
from hypothesis import given, strategies as st

from gym_core import OverLimit, Unreadable, parse

x = 0.7
sin, cos, log, exp, sqrt = math.sin, math.cos, math.log, math.exp, math.sqrt


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2^3^2 - 2**-1", 511.5),
        ("-x^2", -(x**2)),
        ("1 - x - 2/x/3", 1 - x - 2 / x / 3),
        ("2x cos x", 2 * x * cos(x)),
        ("2xcosx + xe^x", 2 * x * cos(x) + x * exp(x)),
        (r"x\sin(x)", x * sin(x)),
        ("(x+1)(x-1)", x * x - 1),
        ("1/2 x^2", x * x / 2),
        ("x^2/2", x * x / 2),
        ("x^10", x**10),
        ("e^-x^2", exp(-x * x)),
        (r"\frac12x + \frac x 3 + \dfrac{1}2", x / 2 + x / 3 + 0.5),
        (r"\sqrt[3]{x} + \sqrt x + \sqrt{2}x", x ** (1 / 3) + sqrt(x) + sqrt(2) * x),
        (r"\sin^2 x + cos^3(2x)", sin(x) ** 2 + cos(2 * x) ** 3),
        (r"\sin x^2 + sin(x)^2", sin(x * x) + sin(x) ** 2),
        (r"\sin 2\pi x \cos x", sin(2 * math.pi * x) * cos(x)),
        (r"\sin x e^x + \cos x (x+1)", sin(x) * exp(x) + cos(x) * (x + 1)),
        (r"\sin\frac{x}{2} + \ln \cos x", sin(x / 2) + log(cos(x))),
        (r"\sin^{-1} x + tan⁻¹(x) + arccos x", math.asin(x) + math.atan(x) + math.acos(x)),
        (r"\sec^2 x \cot x + cosec x", 1 / cos(x) / sin(x) + 1 / sin(x)),
        (r"\ln|x-1| - 2|x - 3|", log(1 - x) - 2 * (3 - x)),
        (r"\left|x - 2\left|x\right|\right| + \lvert -x \rvert", 2 * x),
        (r"|x \ln|x||", -x * log(x)),
        (r"e^{2x} + \mathrm{e}^x + E", exp(2 * x) + exp(x) + math.e),
        (r"\operatorname{arsinh}(x) \cdot \text{sgn}(-x)", -math.asinh(x)),
        (r"\log_2 x + \log_{10}(x) + log(x, 3)", log(x, 2) + log(x, 10) + log(x, 3)),
        ("log2(x) + log2x", log(x, 2) + log(2 * x)),
        ("x² − 2×√x + π ÷ ½", x * x - 2 * sqrt(x) + 2 * math.pi),
        ("0.25x + .5 + 1e-3", x / 4 + 0.501),
        (r"\displaystyle \Bigl[\,x + 1\,\Bigr]\left\{2\right\}", 2 * x + 2),
        ("F(x) = sympy.sin(x)", sin(x)),
        (r"\int 2x\,dx = x^2", x * x),
    ],
)
def test_notation(text, value):
    assert parse.formula(text).at(x=x) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        *["", "x +", "(x", "x)", "(x]", "|x", "2 3", "x2", "y", "sin", "sin()", "x, x", "x or 1"],
        *["nan", "oo", "x!", "1_0", "٣", r"\frac{1}", "Integral(x, x)", r"\int x dx", "x =", "x^"],
    ],
)
def test_what_is_not_a_formula_is_unreadable(text):
    with pytest.raises(Unreadable) as caught:
        parse.formula(text)
    assert not isinstance(caught.value, OverLimit)


@pytest.mark.parametrize(
    ("within", "past"),
    [
        ("x+" * 4999 + "10", "x+" * 5000 + "1"),
        ("(" * 64 + "x" + ")" * 64, "(" * 65 + "x" + ")" * 65),
        ("sin " * 64 + "x", "sin " * 65 + "x"),
        ("log(" * 64 + "x" + ")" * 64, "log(" * 65 + "x" + ")" * 65),
        ("x^" * 64 + "x", "x^" * 65 + "x"),
        ("x^1000", "x^1001"),
        ("(x^10 + 1)^100", "(x^10 + 1)^101"),
        ("9**9**3", "9**9**9**9"),
        ("10^999", "10^999 * 10"),
        ("9" * 1000, "9" * 1001),
    ],
    ids=lambda text: text[:12],
)
def test_a_formula_just_past_a_limit_is_over_it(within, past):
    assert parse.formula(within).steps
    with pytest.raises(OverLimit):
        parse.formula(past)


def test_the_caller_names_the_variables():
    read = parse.formula(r"ab + \sin ab + \theta", ["a", "b", r"\theta"])
    assert read.at(a=2, b=3, **{r"\theta": 1}) == pytest.approx(7 + sin(6))


def test_a_fold_sees_exact_constants_from_the_leaves_up():
    tree = parse.formula("0.1 + 1/5 - sec x").fold(lambda leaf: leaf, lambda *node: node)
    assert tree == ("-", Fraction(3, 10), ("^", ("cos", "x"), -1))


@pytest.mark.parametrize("text", ["1/0", "1/(x-x)", "log(-x)", "(-x)^0.5", "e^(e^(99x))"])
def test_an_undefined_value_is_nan(text):
    assert math.isnan(parse.formula(text).at(x=x))


X = sympy.Symbol("x")
NAMES = "sin cos tan cot sec csc exp log sqrt cbrt Abs sign asin acos atan acot asec acsc"
NAMES += " sinh cosh tanh coth sech csch asinh acosh atanh acoth"


def random_tree(rng, size):
    if size == 1:
        return rng.choice([X, X, X + rng.randint(1, 30), X / 3, sympy.pi * X, 2**X])
    if size == 2 or rng.random() < 0.4:
        return getattr(sympy, rng.choice(NAMES.split()))(random_tree(rng, size - 1))
    left = rng.randint(1, size - 2)
    a, b = random_tree(rng, left), random_tree(rng, size - 1 - left)
    ratio = sympy.Rational(rng.choice([-7, -2, -1, 3, 5]), rng.randint(1, 4))
    return rng.choice(
        [lambda: a + b, lambda: a - ratio * b, lambda: a * b, lambda: a / b, lambda: a**ratio * b]
    )()


def test_what_sympy_prints_is_read_as_the_same_function():
    rng, compared = Random(0), 0
    for _ in range(200):
        tree = random_tree(rng, rng.randint(2, 7))
        parts = [part.evalf(subs={X: x}) for part in sympy.preorder_traversal(tree)]
        if not all(part.is_real for part in parts) or tree.has(sympy.re):
            continue
        compared += 1
        for text in (
            str(tree),
            sympy.latex(tree),
            sympy.latex(tree, mul_symbol="dot", inv_trig_style="full", ln_notation=True),
            sympy.latex(tree, fold_frac_powers=True, root_notation=False),
        ):
            assert parse.formula(text).at(x=x) == pytest.approx(float(parts[0]), rel=1e-7), text
    assert compared > 100


PIECES = r"x e 2 10 .5 + - * / ^ ( ) { } [ ] | _ , = sin log sqrt \frac \left| \right| ² ⁻ ½ \ "


@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\0", "\ud800"])).map("".join))
def test_any_text_is_a_whole_tree_or_unreadable(text):
    with suppress(Unreadable):
        read = parse.formula(text)
        assert read.fold(lambda _: 1, lambda _, *sizes: 1 + sum(sizes)) == len(read.steps)
