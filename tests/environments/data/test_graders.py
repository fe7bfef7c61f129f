"""Expected verdicts are from mathematics, and for random formulas from sympy."""

from fractions import Fraction
from random import Random

import pytest
import sympy

import gym_core

dataset = gym_core.make("dataset")
dataset.isolation = None  # these tests are of the graders, and a worker would only slow them


def verdict(gold, answer, **fields):
    return dataset.score({"question": "?", "answer": gold, **fields}, f"<answer>{answer}</answer>")


def table(text):
    rows = [[cell.strip() for cell in line.split(" | ")] for line in text.strip().splitlines()]
    return [(row[0], answer) for row in rows for answer in row[1:]]


RIGHT = r"""
    18 | 18.0 | $18$ | \$18 | 18 dollars | x = 18 | 018 | \frac{36}{2} | **18** | The answer is 18.
    18 | 3 \times 6 = 18 | 18 \text{ apples} | She has 18 eggs left. | 1.8e1 | 18. | 18 m
    1234567 | 1,234,567 | 1 234 567 | 1{,}234{,}567 | 1.234567 \times 10^6 | 1.234567 million
    \frac{1}{3} | 1/3 | \dfrac13 | 0.333333 | 0.\overline{3} | 3^{-1} | ⅓ | {1 \over 3}
    2.5 | 2\frac{1}{2} | 2 1/2 | 2½ | 5/2 | 2,5 | \frac{5}{2} \approx 2.5
    1/2^40 | 2^{-40} | \frac{1}{1099511627776} | 4^{-20}
    2^{1009} | 2 \cdot 2^{1008} | 2**1009
    28\% | 28 | 0.28 | 28 percent | 28%
    15 \text{ cm}^2 | 15 | 15 cm² | 15 square centimetres
    12 m | 12 | 12 meters
    90^\circ | 90 | 90° | 90 degrees
    3\sqrt{2} | \sqrt{18} | 3√2 | 4.24264 | 3*sqrt(2) | \frac{6}{\sqrt 2}
    -2 | \sqrt[3]{-8} | −2 | \log_{1/2} 4 | \lfloor -1.5 \rfloor | 4\cos 120^\circ
    \frac{\pi}{4} | pi/4 | \arctan 1 | \tan^{-1}(1) | π/4
    120 | 5! | \binom{10}{3} | \sum_{k=1}^{15} k | \prod_{k=1}^{5} k
    0 | \sqrt{2}^2 - 2 | \sin\pi | e^{i\pi} + 1 | -0
    3+4i | 4i + 3 | (2+i)^2 | 3 + 4\mathrm{i}
    (1, 2) | (1,2) | \left(1, \frac{4}{2}\right) | x = 1, y = 2 | 1, 2 | (x, y) = (1, 2)
    x = 1, y = 2 | y = 2, x = 1 | (1, 2) | 1, 2
    \{1, 2, 3\} | {3, 2, 1} | 3, 1 and 2 | \{2, 1, 3, 3\}
    1 \pm \sqrt{2} | 1-\sqrt2, 1+\sqrt2 | x = 1 + \sqrt{2} \text{ or } x = 1 - \sqrt{2}
    [0, 1) | 0 \le x < 1 | x \in [0, 1) | 1 > t \geq 0
    (-\infty, 0) \cup (2, \infty) | (2, +\infty) \cup (-\infty, 0) | x < 0 \text{ or } x > 2
    x \ne 3 | \mathbb{R} \setminus \{3\} | (-\infty, 3) \cup (3, \infty)
    x \le 2 | 2 >= x | -3x \ge -6 | (-\infty, 2]
    \emptyset | \{\} | \varnothing
    \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} | \frac12\begin{bmatrix}2&4\\6&8\end{bmatrix}
    \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} | [[1, 2], [3, 4]]
    \begin{pmatrix} 1 \\ 2 \\ 3 \end{pmatrix} | (1, 2, 3)
    y = 2x + 1 | 2x - y + 1 = 0 | 1 + 2x | y - 1 = 2x
    f(x) = x^2 | f(n) = n \cdot n | x²
    (x+1)^2 | x^2 + 2x + 1 | (1 + x)(x + 1)
    \sin 2x | 2 \sin x \cos x | 2sin(x)cos(x)
    \ln(x^2) | 2\ln x
    \lceil n/2 \rceil | \lfloor \frac{n+1}{2} \rfloor
    \frac{n(n+1)}{2} | \binom{n+1}{2} | \sum_{k=1}^{n} k
    3:4 | 3 : 4
    \text{Monday} | monday | \textbf{Monday}
    So 9 * 2 = <<9*2=18>>18 #### 18 | 18
    First \boxed{4} fails. So it is \boxed{\frac{1}{2}}. | 0.5
"""
SYMBOLS = r"""
    1 2 0 0.5 x y e i f ( ) [ ] { } \{ \} | + - * / ^ _ , = < \le \in \ne ! % : \pm & \\ \frac \sqrt
    \sum \infty \cup \setminus \sin \log \gcd \binom \lfloor \rfloor \text{cm} ^\circ \emptyset
    \begin{pmatrix} \end{pmatrix} \mathbb{R} \max \bmod \overline or is \approx
"""
WRONG = r"""
    18 | 17 | -18 | 18.0001 | 1.8 | 18x | 18 thousand | 18 squared | 18^2 | 18! | 18 \text{ or more}
    18 | 17 or 18 | 18 or 17 | 17, 18 | 18; 17 | 17 and 18 | \{17, 18\}
    18 | (17, 18) | 18 \pm 1 | \pm 18
    18 | maybe 18 | not 18 | It is not 18. | 17/18 | 17 18 | 18 (or 17) | 17-18 | between 17 and 18
    18 | x \ge 18 | at least 18 | 18 \text{ or maybe } 17 | It is 17. Or it is 18.
    18 | 17 = 18 | 18 = 17
    18 | 18 \text{ apples, or seventeen} | either 17, or it is 18
    18 | 17 \approx 18 | x = 17 = 18 | 18 plus one
    18 | \boxed{17} \boxed{18} | It is 17 or it is 18 | 17 -> 18 | 18, 18.5 | [18, 19] | 18?17
    1/2^40 | 1/2^41 | 0 | 0.000000 | 1/(2^40 + 1)
    2^{1009} | 2^{1009} + 1 | 2^{1008}
    2^{200} + \sqrt{2} | 2^{200} + \sqrt{3}
    10^{-50} | 10^{-60} | 0
    \frac{1}{3} | 0.33 | 0.3333 | 0.333335
    100000.04 | 100000.0 | 100000
    5 \text{ cm} | 5 \text{ m} | 5 cm^2 | 5 kg
    $6 m$ | 6
    28\% | 2.8 | 0.28\%
    3+4i | 3-4i | 5 | 7
    (1, 2) | (2, 1) | [1, 2] | (1, 2, 3) | 2, 1 | 1
    x = 1, y = 2 | x = 2, y = 1 | (2, 1) | 2, 1
    \{1, 2, 3\} | 1, 2 | 1, 2, 3, 4 | 123
    1,000 | 1, 0 | 1
    3,4 | 3.4 | 34
    [0, 1) | [0, 1] | (0, 1) | 0 < x < 1
    x < 1 | y < 1 | x \le 1 | x > 1 | 1
    \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} | \begin{pmatrix} 1 & 3 \\ 2 & 4 \end{pmatrix}
    \begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} | (1, 2, 3, 4)
    y = 2x + 1 | y = 2x - 1 | 0 = 0 | x = x | y = y
    2x + y = 1 | 1
    x | \sqrt{x^2} | y | \frac{x}{0}
    \lfloor n/2 \rfloor | n/2 | \lceil n/2 \rceil
    \infty | -\infty | 1/0
    \text{yes} | no | sey
    no | on
"""


@pytest.mark.parametrize(("gold", "answer"), table(RIGHT))
def test_a_right_answer_is_paid_however_it_is_written(gold, answer):
    assert verdict(gold, answer).status == "correct"


@pytest.mark.parametrize(("gold", "answer"), table(WRONG))
def test_a_near_miss_or_a_hedge_earns_nothing(gold, answer):
    found = verdict(gold, answer)
    assert (found.status in ("wrong", "malformed"), found.score) == (True, 0)


@pytest.mark.parametrize(
    ("gold", "response", "right"),
    [
        ("18", "So\n#### 18", True),
        ("18", r"<think>\boxed{18}</think>I do not know.", False),
        ("18", r"\boxed{17} or \boxed{18}", False),
        ("18", r"\boxed{17}, \boxed{18}", False),
        ("18", "<answer>17</answer> or <answer>18</answer>", False),
        ("18", "<answer>17\n18</answer>", False),
        ("18", r"Not \boxed{17}. On reflection, it is \boxed{18}", True),
        ("1, 2", r"$x = \boxed{2}$ or $x = \boxed{1}$", True),
        ("18", "18", False),
    ],
)
def test_the_answer_is_found_in_a_whole_response(gold, response, right):
    assert dataset.score({"question": "?", "answer": gold}, response).correct == right


def test_random_formulas_equal_sympys_expansion_and_no_neighbour_of_it():
    rng, (x, y) = Random(0), sympy.symbols("x y")

    def formula(depth):
        if not depth:
            return rng.choice([x, y, sympy.pi, sympy.sqrt(2), sympy.Rational(rng.randint(1, 9), 4)])
        a, b = formula(depth - 1), formula(depth - 1)
        return rng.choice([a + b, a - 2 * b, a * b, a / (b**2 + 1), (a + b) ** 2])

    for _ in range(40):
        gold = formula(3)
        for write in (sympy.latex, str):
            assert verdict(sympy.latex(gold), write(sympy.expand(gold))).correct, gold
            assert not verdict(sympy.latex(gold), write(gold + Fraction(1, 10**30))).correct, gold


@pytest.mark.parametrize(
    "answer",
    [
        *("9^9^9^9", "2^{10^{9}}", "(10^9)!", r"\binom{10^{50}}{10^{20}}", "1e999999999"),
        *(r"\sum_{k=1}^{10^9} k", r"\sum_{a=1}^{400}\sum_{b=1}^{400}\sum_{c=1}^{400} abc"),
        *("(" * 3000 + "1", "-" * 3000 + "1", "1^" * 1500 + "1", r"\sqrt" * 700 + "2", "9" * 5000),
        *(r"\sin(10^{9000})", r"\exp(\exp(\exp(9)))", r"\sinh(10^{90})", "1+" * 9000 + "1"),
    ],
    ids=lambda answer: answer[:20],
)
def test_an_answer_that_would_take_too_long_is_past_a_limit(answer):
    assert verdict("5", answer).failures == ("limit",)


def test_random_soups_of_symbols_never_make_the_verifier_fail():
    rng = Random(0)
    parts = SYMBOLS.split()
    golds = [gold for gold, _ in table(RIGHT)]
    for _ in range(6000):
        answer = " ".join(rng.choices(parts, k=rng.randint(1, 6)))
        for pair in ((rng.choice(golds), answer), (answer, rng.choice(table(RIGHT))[1])):
            assert (found := verdict(*pair)).status != "error", (pair, found.message)


def test_python_in_an_answer_is_never_run(tmp_path):
    assert not verdict("1", f"__import__('pathlib').Path('{tmp_path}/ran').touch() or 1").correct
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("fields", "gold", "right", "wrong"),
    [
        ({"tolerance": 0.01}, "9.81", ["9.8", "9.9 m/s^2"], ["9.7", "10"]),
        ({"grader": "number"}, "156", ["156", "x = 156.0", "312/2"], [r"12 \times 13", "150+6"]),
        ({"grader": "exact"}, "New York", ["new  york.", '"New York"', "**New York**"], ["York"]),
        ({"grader": "exact"}, "007", ["007"], ["7", "007 or 008", "x = 007"]),
        (
            {"grader": "choice"},
            "(B)",
            ["B", "b", "B.", r"\text{(B)}", "Option B", "B) Paris and Lyon"],
            ["A", "A or B", "B, C", "(B) or (C)", "B. Or maybe C.", "Both", "A) no B) yes"],
        ),
        ({"grader": "choice"}, "A, C", ["C and A"], ["A", "A, B, C"]),
    ],
)
def test_the_other_graders(fields, gold, right, wrong):
    assert [answer for answer in right + wrong if verdict(gold, answer, **fields).correct] == right
