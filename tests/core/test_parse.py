import operator
from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

from gym_core import OverLimit, Unreadable, parse


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0", 0),
        (" -12 ", -12),
        ("−12", -12),
        ("+7", 7),
        ("1,234,567", 1234567),
        ("1{,}234", 1234),
        (r"1\,234", 1234),
        ("36.0", 36),
        ("007", 7),
    ],
)
def test_integer(text, value):
    assert parse.integer(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1 2",
        "1,23",
        "12,34,567",
        "1_0",
        "٣",
        "²",
        "0x10",
        "1e3",
        "3.5",
        "1.000",
        "--1",
    ],
)
def test_what_is_not_one_integer_is_unreadable(text):
    with pytest.raises(Unreadable):
        parse.integer(text)


@pytest.mark.parametrize(
    "text",
    [
        "1 -2 30",
        "1,-2,30",
        "[1, -2, 30]",
        "(1; -2; 30)",
        "1\n-2\n30",
        r"1\ -2\ 30",
        r"\left[1,\, -2,\, 30\right]",
    ],
)
def test_integers(text):
    assert parse.integers(text) == [1, -2, 30]


@pytest.mark.parametrize("text", ["[]", "1 2 or 3", "[1 2] [3]", "[1 2", "1.5 2", "1_0 2", "٣ 2"])
def test_what_is_not_one_list_is_unreadable(text):
    with pytest.raises(Unreadable):
        parse.integers(text)


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n3 4",
        "1,2\r\n\r\n3,4",
        "[[1, 2], [3, 4]]",
        "[\n [1, 2],\n [3, 4]\n]",
        "| 1 | 2 |\n|:--|--:|\n| 3 | 4 |",
        "1 | 2\n--+--\n3 | 4",
        r"\begin{array}{c|c} 1 & 2 \\ \hline 3 & 4 \end{array}",
        r"\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}",
    ],
)
def test_grid(text):
    assert parse.grid(text) == parse.grid(text, digits=True) == [[1, 2], [3, 4]]


def test_digits_are_split_only_on_request():
    assert parse.grid("12\n34", digits=True) == [[1, 2], [3, 4]]
    assert parse.grid("12\n34") == [[12], [34]]
    assert parse.grid("10 2\n3 4", digits=True) == [[10, 2], [3, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "[(2,0), (1,-1)]",
        "(2, 0) -> (1, -1)",
        "(2,0)→(1,-1)",
        "[[2, 0], [1, -1]]",
        "( 2 , 0 ) (1,-1)",
    ],
)
def test_coordinates(text):
    assert parse.coordinates(text) == [(2, 0), (1, -1)]


@pytest.mark.parametrize("text", ["", "(1,2) or (3,4)", "(1,2), (3,", "(1,2,3)", "(a,b)"])
def test_what_is_not_a_list_of_pairs_is_unreadable(text):
    with pytest.raises(Unreadable):
        parse.coordinates(text)


@pytest.mark.parametrize(
    ("text", "value", "operands"),
    [
        ("8/(3-8/3)", 24, [8, 3, 8, 3]),
        ("8 ÷ (3 − 8 ÷ 3)", 24, [8, 3, 8, 3]),
        (r"2 + 3 \times 4", 14, [2, 3, 4]),
        ("10 - 4 - 3", 3, [10, 4, 3]),
        ("8 / 4 / 2", 1, [8, 4, 2]),
        ("-2 * -3 - -1", 7, [2, 3, 1]),
        (r"\frac{8}{3 - \dfrac{8} {3}}", 24, [8, 3, 8, 3]),
        (r"12 / \frac{1+1}{3} * 2", 36, [12, 1, 1, 3, 2]),
        (r"2(3 + 4) x \left[5\,-\,1\right]", 56, [2, 3, 4, 5, 1]),
        ("1/(1/0)", None, [1, 1, 0]),
        ("1/(3-3)", None, [1, 3, 3]),
        (r"2 \* 3", 6, [2, 3]),
    ],
)
def test_arithmetic(text, value, operands):
    assert parse.arithmetic(text) == (value, operands)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "9**9",
        "(1",
        "1)",
        "1 2",
        "1+",
        "0x18",
        "(1]",
        r"\frac{1}",
        r"\frac{1}{2}{3}",
        "1}{2",
        "1 end",
        "5!",
        "1e3",
        "2 1/2",
    ],
)
def test_what_is_not_arithmetic_is_unreadable(text):
    with pytest.raises(Unreadable):
        parse.arithmetic(text)


def _joined(parts):
    (left, a), (sign, apply), (right, b) = parts
    return f"({left}{sign}{right})", apply(a, b)


_SIGNS = st.sampled_from([("+", operator.add), ("-", operator.sub), ("*", operator.mul)])
_LEAVES = st.tuples(st.integers(0, 99), st.integers(1, 9)).map(
    lambda pair: (f"{pair[0]}/{pair[1]}", Fraction(*pair))
)


@given(st.recursive(_LEAVES, lambda inner: st.tuples(inner, _SIGNS, inner).map(_joined)))
def test_arithmetic_gives_the_value_that_the_tree_was_built_with(tree):
    assert parse.arithmetic(tree[0]).value == tree[1]


@pytest.mark.parametrize(
    ("text", "above", "below"),
    [
        (" −3 ", -3, 1),
        ("0.25", 1, 4),
        ("-.5", -1, 2),
        ("1e-3", 1, 1000),
        ("2.5E+2", 250, 1),
        (r"1.5 \times 10^{-2}", 3, 200),
        ("1,234", 1234, 1),
        ("6 / -8", -3, 4),
        (r"\frac{-3}{4}", -3, 4),
        (r"-\dfrac{ 1.5 }{2}", -3, 4),
        (r"\tfrac12", 1, 2),
        ("x = 7/2", 7, 2),
        (r"x_0 \approx -0.1", -1, 10),
    ],
)
def test_number(text, above, below):
    assert parse.number(text) == Fraction(above, below)


@pytest.mark.parametrize(
    "text",
    [
        *["", ".", "nan", "inf", "1_0", "٣", "1/0", "1/2/3", "1 2", "1 1/2", "0,125", "1e", "--1"],
        *[r"\frac123", r"\frac{1}", r"1\frac12", "x = 1 or 2", "x = y = 1", "2**3", "1/2*10^3"],
    ],
)
def test_what_is_not_one_number_is_unreadable(text):
    with pytest.raises(Unreadable) as caught:
        parse.number(text)
    assert not isinstance(caught.value, OverLimit)


@given(st.floats(allow_nan=False, allow_infinity=False), st.fractions())
def test_number_reads_what_python_prints(real, ratio):
    assert float(parse.number(repr(real))) == real
    assert parse.number(str(ratio)) == ratio


@pytest.mark.parametrize(
    ("read", "within", "past"),
    [
        (parse.integer, "9" * 4000, "9" * 4001),
        (parse.integers, "1 " + "9" * 4000, "1 " + "9" * 4001),
        (parse.grid, "1\n" * 49_999 + "1", "1\n" * 50_000 + "1"),
        (parse.grid, "9" * 4000, "9" * 4001),
        (parse.coordinates, f"(1, {'9' * 4000})", f"(1, {'9' * 4001})"),
        (parse.number, "9" * 1000, "9" * 1001),
        (parse.number, "1e1000", "1e1001"),
        (parse.number, "1/1e-1000", "1/1e-1001"),
        (parse.arithmetic, "1-2*(" * 128 + "1" + ")" * 128, "(" * 129 + "1" + ")" * 129),
        (parse.arithmetic, "1+" * 1999 + "11", "1+" * 2000 + "1"),
    ],
    ids=lambda value: getattr(value, "__name__", None) or len(value),
)
def test_an_answer_just_past_a_limit_is_over_it(read, within, past):
    assert read(within)
    with pytest.raises(OverLimit):
        read(past)


@pytest.mark.parametrize(
    ("read", "text", "value"),
    [
        (parse.integer, "56 088", 56088),
        (parse.integer, r"56,\! 088", 56088),
        (parse.integer, r"n = 123 \times 456 = 56,088", 56088),
        (parse.integer, "35.7 ≈ 36", 36),
        (parse.number, r"x = \frac{3}{14} \approx 0.214", Fraction(3, 14)),
        (parse.integers, "1,200 3,400", [1200, 3400]),
        (parse.integers, "[77, 1,200]", [77, 1200]),
        (parse.integers, "1{,}200,3", [1200, 3]),
        (parse.integers, "5,100,200", [5, 100, 200]),
        (parse.integers, "100,200,\n300,400", [100, 200, 300, 400]),
        (parse.values, "x2 = 3/4, x_{1} = 2", [2, Fraction(3, 4)]),
        (parse.values, "(x_2, x_1) = (3, 2)", [2, 3]),
        (parse.values, "X2=2, X1=3", [3, 2]),
        (parse.values, r"x\_2 = 2, x\_1 = 3", [3, 2]),
        (parse.number, "≈ 0.214", Fraction(214, 1000)),
        (parse.integer, "= 36", 36),
        (parse.values, "2, 3 / 4", [2, Fraction(3, 4)]),
        (parse.arithmetic, "1,200 + 3", (1203, [1200, 3])),
    ],
)
def test_labels_equations_and_thousands_marks_are_read(read, text, value):
    assert read(text) == value


@pytest.mark.parametrize(
    ("read", "text", "why"),
    [
        (parse.integer, "5 = 6", "two values"),
        (parse.integer, "x = 5, x = 6", "more than one answer"),
        (parse.number, "1/3 ≈ 0.5", "two values"),
        (parse.integers, "1,200\n3,400", "two numbers, or thousands"),
        (parse.values, "x1 = 2, x1 = 3", "each once"),
        (parse.values, "y=2, x=3", "x1 to x2"),
        (parse.values, "2, x2 = 3", "some have none"),
        (parse.formula, r"2\frac{1}{2}x", "their sum or their product"),
        (parse.formula, "2½ x", "their sum or their product"),
        (parse.formula, "y = 5x or y = 6x", "more than one answer"),
    ],
)
def test_what_is_ambiguous_is_unreadable_with_the_reason(read, text, why):
    with pytest.raises(Unreadable, match=why):
        read(text)


@pytest.mark.parametrize("text", [r"x^2\frac{1}{2}", r"\frac12\frac{x^2}{1}", r"2\frac{x^2}{4}"])
def test_a_fraction_after_an_exponent_or_with_a_variable_is_a_product(text):
    assert parse.formula(text).at(x=4) == 8
