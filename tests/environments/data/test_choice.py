"""What `choice` takes for one option, and what for a hedge. The cases are model-labelled."""

import pytest

from gym_core import Unreadable
from gym_core_data import graders

CITIES = ("Lyon", "Paris", "Both A and B", "Vitamin A or D", r"$\frac{1}{2}$")


def paid(answers, gold, **known):
    def right(answer):
        try:
            return graders.grade("choice", answer, [gold], **known).correct
        except Unreadable:
            return False

    return list(filter(right, answers))


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        (
            "B",
            [
                *(
                    "[B]",
                    "B: 18",
                    "B - Paris",
                    "B.Paris",
                    "(B)18",
                    r"\textbf{(B) }\frac12",
                    "**B**",
                ),
                *("The correct option is B", "B is correct", r"\mathrm{(B)}\ 4", "B (Paris)"),
                *("B. f(x) = g(a)", "B. E. coli", "B. C. difficile", "B. Vitamin C", "B. A cat"),
                *("B. I and II only", "B. John F. Kennedy", "B. 5 A", "B. Neither A nor C"),
                *("**B.** Paris", "B. a, b and c", r"\textbf{B}\ 45", "B, 18", "B—Paris"),
            ],
            [
                *("B. C", "B. A, C", "B or A", "B/C", "B. Actually C.", "B. No wait, A", "not B"),
                *("B. Paris C. Lyon", "B. (or C)", "B. But it could be D", "B is wrong", "AB"),
                *("B. Sorry, I mean (d)", "B) is not the answer", "B. A or C", "B, or C", "B-C"),
            ],
        ),
        ("BD", ["BD", "DB", "B and D", "(B)(D)", "B D", "b, d"], ["B", "BCD", "B or D"]),
        ("2", ["2", "(2)", "2. tin", "Option 2", "2) 1 kg"], ["1", "2.5", "2 or 1", "1, 2", "2-3"]),
    ],
)
def test_with_no_options_a_second_label_is_a_hedge(gold, right, wrong):
    assert paid(right + wrong, gold) == right


@pytest.mark.parametrize(
    "known",
    [
        {"options": CITIES},
        {"question": "Which?\n" + "\n".join(map("{}. {}".format, "ABCDE", CITIES))},
        {"question": "Which? " + " ".join(map("({}) {}".format, "ABCDE", CITIES))},
    ],
    ids=["given", "on lines", "in a line"],
)
@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        (
            "B",
            ["Paris", "B Paris", "Paris (B)", "B. Paris, the capital", "B, Paris"],
            ["B. Lyon", "Lyon", "B. Paris or Lyon", "B. Paris or A", "A. Paris", "Paris or Lyon"],
        ),
        ("C", ["C. Both A and B", "both A and B."], ["C. Both A and B, or D", "A and B"]),
        ("D", ["D) Vitamin A or D"], ["D) Vitamin A or D or B"]),
        ("E", ["E. 1/2", r"\dfrac12"], ["1/3"]),
        ("A, B", ["A. Lyon, B. Paris", "AB"], ["A. Lyon"]),
    ],
)
def test_an_options_own_text_is_no_hedge_and_anothers_is(known, gold, right, wrong):
    assert paid(right + wrong, gold, **known) == right


def test_a_gold_that_is_no_option_is_a_flaw():
    assert "none of the 5 options" in graders.flaw("choice", "G", options=CITIES)
    assert graders.flaw("choice", "E", options=CITIES) is None
