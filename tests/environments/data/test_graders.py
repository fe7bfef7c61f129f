"""Expected verdicts are from mathematics, and for random formulas from sympy."""

from fractions import Fraction
from functools import reduce
from random import Random

import pytest
import sympy

import gym_core
from gym_core_data import final_answers, graders

dataset = gym_core.make("dataset")
dataset.isolation = None  # these tests are of the graders, and a worker would only slow them


def verdict(gold, answer, **fields):
    return dataset.score({"question": "?", "answer": gold, **fields}, f"<answer>{answer}</answer>")


def table(text):
    rows = [[cell.strip() for cell in line.split(" | ")] for line in text.strip().splitlines()]
    return [(row[0], answer) for row in rows for answer in row[1:]]


RIGHT = r"""
    18 | 18.0 | $18$ | \$18 | 18 dollars | x = 18 | 018 | **18** | The answer is 18.
    18 | 3 \times 6 = 18 | 18 \text{ apples} | She has 18 eggs left. | 1.8e1 | 18. | 18 m
    1234567 | 1,234,567 | 1 234 567 | 1{,}234{,}567 | 1.234567 \times 10^6 | 1.234567 million
    \frac{1}{3} | 1/3 | \dfrac13 | 0.333333 | 0.\overline{3} | ⅓ | {1 \over 3}
    2.5 | 2\frac{1}{2} | 2 1/2 | 2½ | 5/2 | 2,5 | \frac{5}{2} \approx 2.5
    1/2^40 | 2^{-40} | \frac{1}{1099511627776} | 4^{-20}
    2^{1009} | 2 \cdot 2^{1008} | 2**1009
    28\% | 28 | 0.28 | 28 percent | 28%
    15 \text{ cm}^2 | 15 | 15 cm² | 15 square centimetres
    12 m | 12 | 12 meters
    90^\circ | 90 | 90° | 90 degrees
    3\sqrt{2} | \sqrt{18} | 3√2 | 4.24264 | 3*sqrt(2) | \frac{6}{\sqrt 2}
    -2 | −2 | -2.0
    1 - 3 + 0 | \sqrt[3]{-8} | \log_{1/2} 4 | \lfloor -1.5 \rfloor | 4\cos 120^\circ
    \frac{\pi}{4} | pi/4 | \arctan 1 | \tan^{-1}(1) | π/4
    5! | 120 | \binom{10}{3} | \sum_{k=1}^{15} k | \prod_{k=1}^{5} k
    \sin\pi | 0 | \sqrt{2}^2 - 2 | e^{i\pi} + 1 | -0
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
    We add 9 and 9. The answer is: 18 | 18
    The least value is 5 | 5 | the least value is 5.
    18 | eighteen | ≈ 18 | about 18 | 18 = 3 \times 6 | $18 | 18 km/h | 18 sq ft | 18 (eggs) | 18th
    18 | 18 more apples | 18 tanks | 18 logs | 18 pies | 18 signs | 18 T-shirts | 18 sit-ups
    18 | Janet makes $18 every day at the market. | Therefore, 18 | The total is exactly 18 dollars.
    18 | 18 dollars per hour | \$18/hour | 18 years old | 18°C | 18 mins | 18 cos lettuces
    3/4 | 3/4 (0.75) | 0.75 (75\%) | 3/4 = 0.75 = 75\% | \frac34 \text{ or } 0.75
    -13/4 | -3\frac14 | -3 \frac 1 4 | -3\tfrac1{4} | -3¼
    62000 | 6.2 x 10^4 | 6.2 × 10⁴ | 62 thousand | 6.2 \cdot 10^4
    \$2.5 million | 2,500,000 | 2.5 million dollars
    5 tonnes | 5 t | 5 | 5 \text{ tonne} | The load is 5 tonnes.
    60 mph | 60 miles per hour | 60 mi/h | 60 miles an hour | 60
    9.8 m/s^2 | 9.8 \text{ m s}^{-2} | 9.8 meters per second squared | 9.8\,\mathrm{m/s^2} | 9.8
    12 \text{ square units} | 12 \text{ units}^2 | 12 | 12 sq. units
    20^\circ \text{C} | 20°C | 20 degrees Celsius | 20 | 20^\circ | 20 ℃
    23 (pieces of candy) | 23 | 23 pieces | 23 candies
    12 \text{ right triangles} | 12 right triangles
    15\% \text{ increase} | 15 percent increase | 15% Increase
    1 apple | 1 | 1 apple
    20 years old | 20 | 20 years
    \text{7:45 p.m.} | 7:45 PM | 07:45pm | 19:45 | 7\!:\!45 \text{ p.m.}
    4:30 | 4:30 p.m. | 04:30
    January 5, 2020 | 5 January 2020 | 2020-01-05 | Jan. 5th, 2020 | the 5th of January 2020
    25/12/2020 | December 25, 2020 | 12/25/2020
    \text{June 20} | June 20th | 20 June
    10-15 | 10–15 | 10 to 15 | 10 - 15 | between 10 and 15
    0x1F | 0x1f
    Player 1 wins | player 1 wins. | \text{Player 1 wins}
    \text{ellipse} | an ellipse | Ellipse
    \text{Softball, Kickball, Picnic} | Softball, Kickball and Picnic
    2 hours 30 minutes | 2 h 30 min | 2 hours and 30 minutes
    \mbox{four} | 4 | Four
    \text{(C)} | C | (C) | \textbf{(C)}\ 12
    \text{A, C} | C, A | \text{A and C}
    204_5 | 204 | 204_{5}
    (2,500) | (2, 500)
    (1, 3) | x > 1 \text{ and } x < 3 | \{t \in \mathbb{R} : 1 < t < 3\}
    \{x|-2\leq x < 1\} | [-2, 1) | \left\{ y \middle| -2 \le y < 1 \right\} | -2 \le x < 1
    \mathbb{R} | all reals | x \in \mathbb{R} | x is any real number
    x \ne 1, x \ne 2 | \mathbb{R} \setminus \{2, 1\} | all real numbers except 1 and 2
    \emptyset | no real solutions | the empty set
    \frac{\hbar \omega}{2} | \frac12 \omega\hbar
    2\mathbf{a} + \hat{x} | \hat x + 2\mathbf{a}
    y' + 2y = 0 | 2y + y^{\prime} = 0
    3 | 3 TVs | 3 gyms | three apples | $3$ cm | **3** cm
    100 | one hundred
    4 (half dollars) | 4
    4 | 4 ten-dollar bills
    5 cups | 5 big cups
    5 tonnes | 5 metric tons
    5-10 minutes | 5-10 | 5 to 10 min
    abc | a b c | a \cdot b \cdot c
    2, 3 | x1 = 2, x2 = 3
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
    \frac{5}{2} \approx 2.5 | \frac{5}{2} \approx 2.7
    2 + 3 = 5 | 2 + 4 = 5
    \mathbf{a} \times \mathbf{b} | \mathbf{b} \times \mathbf{a}
    18 | \frac{36}{2} | 9 + 9 | x = 2 \cdot 9 | \sqrt{324} | \{9 + 9\} | 18/1 | -(-18) | (9+9) eggs
    18 | 18 quadrillion | 18 millions | 18k | 18 hundredths | 18 BC | 18 below zero | 18 March
    18 | It is far from 18. | It is other than 18 | It is under 18. | all but 18 | over 18 | Room 18
    18 | The answer cannot be 18. | It is half of 18. | It is 18 trillion.
    18 | It is 18, but that is wrong
    18 | 18 pi | 18 xy | 18 \text{万} | 18 Millionen | 18 \approx 25 | 18 (17)
    18 | The wrong answer is 18. | She has more than 18 eggs. | 18 and a half | 18 at most
    5 tonnes | The load is 5 kg. | 5 tons | 5 apples | 5\% | \$5
    \$5 | €5 | 5 cents | 5 euros
    5 mW | 5 MW | 5 W
    60 mph | 60 km/h | 60 miles
    5 apples | 5 oranges
    5 km north | 5 km south | 5 km | 5
    30^\circ N | 30^\circ S | 30^\circ
    15\% \text{ increase} | 15\% | 15
    500 BC | 500 AD | 500
    2.5 million | 2.5 | 2.5 billion
    10 Downing Street | 10 | 10 Baker Street
    The least value is 5 | The greatest value is 5 | 6
    \text{7:45 p.m.} | 7:45 | 7:45 am | 7:54 pm | 45:7
    5 pm | 5 am | 5
    January 2020 | 2020 | January 2021 | January 5, 2020
    05/01/2024 | 01/05/2024 | 10/02/2024
    10-15 | -5 | 15-10 | 10, 15
    555-1234 | 556-1235
    1.2.10 | 1.2.1
    4 x 6 | 6 x 4 | 3 x 8
    A-B-C | A-C-B
    0xFF | 0 | 0xFE
    H2O | 2HO | H2
    C++ | C | C#
    listen | silent
    5 years | 5 light years
    5 km north | 5 km north south
    10 Downing Street | 10 Baker Downing Street
    4 | 4 two thirds | 4 times itself
    \boxed{\frac12} or \boxed{0.5} | 1 - 1/2
    J K L | L K J
    10-15 m | 20-25 m | 10-15 km
    18 | It is unlikely to be 18. | 18 and up | 18 sixteenths | 18 in hex | 18 is too small
    \text{CBAD} | ABCD
    27,400 | 27, 400 | 27.4
    (2,500) | 2500
    204_5 | 204_6
    x < 1 \text{ or } x > 3 | x < 1 \text{ and } x > 3
    \vec{a} \times \vec{b} | \vec{b} \times \vec{a} | \vec{a} \cdot \vec{b}
    2\mathbf{a} | 2 | 2\mathbf{b}
    \hat{x} + 1 | x + 1 | \bar{x} + 1
    3 apples, 4 pears | 4 apples, 3 pears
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
        ("18", "<answer>18</answer>, in <answer>…</answer> as asked", True),
        ("3/4", "<answer>3/4</answer> or <answer>0.75</answer>", True),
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


@pytest.mark.slow
def test_random_soups_of_symbols_never_make_the_verifier_fail():
    rng = Random(0)
    parts = SYMBOLS.split()
    golds = [gold for gold, _ in table(RIGHT)]
    for _ in range(6000):
        answer = " ".join(rng.choices(parts, k=rng.randint(1, 6)))
        for pair in ((rng.choice(golds), answer), (answer, rng.choice(table(RIGHT))[1])):
            assert (found := verdict(*pair)).status != "error", (pair, found.message)


@pytest.mark.parametrize("level", ["(1=1:1+2*-{}", r"(1,x<1\cup 1+2/-{}", r"\sin(1-x^{}"])
def test_the_deepest_tree_fits_pythons_stack(level):
    for depth in (19, 39, 40, 41):
        answer = reduce(lambda inner, _: level.format(inner) + ")", range(depth), "x")
        assert verdict(answer + "+0", answer, question=answer).status != "error"


def test_python_in_an_answer_is_never_run(tmp_path):
    assert not verdict("1", f"__import__('pathlib').Path('{tmp_path}/ran').touch() or 1").correct
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("fields", "gold", "right", "wrong"),
    [
        ({"tolerance": 0.01}, "9.81", ["9.8", "9.9 m/s^2"], ["9.7", "10"]),
        (
            {"grader": "number"},
            "156",
            ["156", "x = 156.0", "1.56e2"],
            ["312/2", r"12 \times 13", "150+6"],
        ),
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


@pytest.mark.parametrize(
    ("question", "gold", "restated", "right"),
    [
        ("What is 157 ÷ 4?", "39.25", ["157/4", "314/8", r"157 \div 4"], ["39¼"]),
        ("Divide 3 by 4.", "0.75", [r"\frac{3}{4}"], [".75"]),
        ("What is 3 divided by 4?", "0.75", ["3/4"], ["0.750"]),
        ("Which is more, 1/2 or 0.3?", "0.5", [], ["1/2"]),
        (r"Write $6.2 \times 10^4$ in full.", "62000", [r"6.2 \times 10^{4}"], ["62,000"]),
        ("Write 0.25 as a percentage.", r"25\%", ["0.25"], ["25"]),
        (r"Simplify $\sqrt{18}$.", r"3\sqrt2", [r"\sqrt{18}"], [r"\sqrt{2} \cdot 3"]),
        ("Factor x^2 - 1.", "(x-1)(x+1)", ["x^2-1", "-1 + x^2 + 0"], ["(1+x)(x-1)"]),
        ("Expand $(a+1)^2$.", "a^2+2a+1", ["(1+a)^2"], ["1 + 2a + a^2"]),
        ("Solve $2x + 1 < 5$.", "x < 2", ["2x + 1 < 5"], [r"(-\infty, 2)"]),
        (r"Write $0.\overline{5}$ as a fraction.", "5/9", [r"0.\overline{5}"], [r"\frac59"]),
        ("If $a + b = 1$ and $a = 0$, what is $b$?", "1", ["a + b = 1"], ["b = 1"]),
        ("Which month follows March 1995?", "April 1995", ["March 1995", "1995"], ["Apr 1995"]),
    ],
)
def test_saying_the_question_again_earns_nothing(question, gold, restated, right):
    paid = [a for a in restated + right if verdict(gold, a, question=question).correct]
    assert paid == right


@pytest.mark.parametrize(
    ("question", "gold", "answer"),
    [
        ("By what percent did it increase?", r"15\% increase", r"15\%"),
        ("What was the loss?", "15", "15 dollars loss"),
        ("How many millions live there?", "18", "18 million"),
        ("Enter all roots, separated by commas.", "1,100", "100, 1"),
        (r"Find $x$. $\textbf{(A)}\ 10 \qquad \textbf{(B)}\ 12$", "12", r"\textbf{(B)}\ 12"),
    ],
)
def test_the_question_settles_what_the_answer_leaves_open(question, gold, answer):
    assert verdict(gold, answer, question=question).correct
    assert not verdict(gold, answer).correct


@pytest.mark.parametrize("grader", graders.BUILT_IN)
@pytest.mark.parametrize(
    "gold",
    ["60+61", "$", ".", r"\oint_C f", "17 or 18", "not 5", "9" * 5000, "a\n b", "**x**", "北京"],
    ids=lambda gold: gold[:12],
)
def test_the_gold_itself_is_always_right(gold, grader):
    assert verdict(gold, gold, grader=grader, question=gold).correct


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("End with a line of the form Answer: $Answer", True),
        ('Finish with "the answer is (X)".', True),
        ("Write 'Answer: your number' last.", True),
        (r"Put it within \boxed{}.", True),
        ("What is 1 + 1?\nAnswer:", False),
        ('She said, "I forgot what the answer is to that." Why?', False),
    ],
)
def test_a_prompt_asks_for_a_form_only_if_it_shows_one(prompt, asks):
    assert final_answers.asks_for_a_form(prompt) == asks


def test_any_one_of_several_golds_will_do_and_an_unreadable_pair_hides_none():
    def paid(answer):
        return graders.grade("math", answer, ["7", "New York", "NYC"]).correct

    assert all(map(paid, ["7.0", "new york", "nyc"]))
    assert not paid("8")
