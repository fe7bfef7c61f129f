import contextlib

import pytest
from hypothesis import given, strategies as st

import gym_core
from gym_core import OverLimit, Unreadable
from gym_core.parse.answers import MAX_RESPONSE_CHARS, extract
from run_folders import ROOT, read_lines

CASES = [
    case for file in sorted(ROOT.glob("tests/cases/answers*.jsonl")) for case in read_lines(file)
]


@pytest.mark.parametrize(
    "case", CASES, ids=lambda case: f"{case['env']}: {case.get('why') or case['kind']}"
)
def test_recorded_responses_get_their_verdicts(case):
    verdict = gym_core.make(case["env"]).score(case["problem"], case["response"])
    assert verdict.status in case["status"]
    assert (verdict.score == 1) == (verdict.status == "correct")
    if "failures" in case:
        assert set(verdict.failures) == set(case["failures"])


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("<answer>```text\n1 2\n```</answer>", "1 2"),
        ("<answer>```text\r\n1 2\r\n```</answer>", "1 2"),
        ("<answer>```YES\n```</answer>", "YES"),
        ("<answer> **$1 2$**. </answer>", "1 2"),
        ("<answer>`1 2.`</answer>", "1 2"),
        (r"<answer>\(\boxed{\text{7}}\)</answer>", "7"),
        (r"<answer>\text{a} + \text{b}</answer>", r"\text{a} + \text{b}"),
        (r"\boxed{1} then \boxed{\frac{1}{2}} and \boxed{3", r"\frac{1}{2}"),
        (r"\boxed{\{1, 2\}}", r"\{1, 2\}"),
        (r"<answer>1</answer> or \boxed{2}", "1"),
        ("<answer>1</answer> ends with </answer>", "1"),
        ("<answer>1</answer> or <answer>2", "1"),
        ("<answer>1</answer><think>or <answer>2</answer>", "1"),
        ("<think>a</think><answer>1</answer><think>b</think><answer>2</answer>", "2"),
        ("<answer>2**3</answer>", "2**3"),
    ],
)
def test_the_last_answer_is_found_under_its_decoration(response, answer):
    assert extract(response) == answer


@pytest.mark.parametrize(
    "response",
    ["<answer>**</answer>", "<answer>.</answer>", r"<think>\boxed{1}", "</answer>1<answer>"],
)
def test_no_answer_is_unreadable(response):
    with pytest.raises(Unreadable):
        extract(response)


def test_a_response_past_the_limit_is_refused():
    tail = "<answer>1</answer>"
    assert extract(tail.rjust(MAX_RESPONSE_CHARS)) == "1"
    with pytest.raises(OverLimit, match="longer than 2,000,000"):
        extract(tail.rjust(MAX_RESPONSE_CHARS + 1))


PIECES = ["<answer>", "</answer>", "<think>", "</think>", "\\boxed{", "}", "{", "**", "```", "$"]
PIECES += ["1", "23", " ", "\n", ",", ".", "[", "]", "-", "\0", "\ud800", "²", "\x1b[31m", "\\"]
HOSTILE = [
    "<answer>" * 100_000,
    "\\boxed{" * 100_000,
    "\\boxed{" * 100_000 + "}" * 100_000,
    *(
        f"<answer>{unit * 300_000}x?</answer>"
        for unit in ("[", "9", " ", "1,", ",000", "`", "-", "\n")
    ),
    f"<answer>{'9' * 6000}</answer>",
    "<answer>9**9**9**9</answer>",
    "<answer>__import__('os').abort()</answer>",
]


NAMES = ["sorting", "multiplication", "sudoku", "mapf", "integral", "countdown", "linear_system"]
NAMES += ["polynomial_factoring", "prime_factorisation", "knights_and_knaves"]


@pytest.mark.parametrize("name", NAMES)
def test_hostile_text_is_the_models_fault_and_never_the_verifiers(name):
    environment = gym_core.make(name)
    problem = environment.sample(1).problem
    for response in HOSTILE:
        verdict = environment.score(problem, response)
        assert verdict.status in ("malformed", "invalid")
        assert len(verdict.message) < 200

    @given(st.lists(st.sampled_from(PIECES)).map("".join))
    def check(text):
        verdict = environment.score(problem, f"<answer>{text}</answer>")
        assert verdict.status != "error"
        assert verdict.message.isprintable()

    check()


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_an_answer_is_a_stretch_of_the_response(response):
    with contextlib.suppress(Unreadable):
        assert extract(response) in response


SUDOKU = {
    "box_rows": 2,
    "box_cols": 2,
    "grid": [[1, 0, 3, 4], [3, 4, 1, 2], [2, 1, 4, 3], [4, 3, 2, 1]],
}


@pytest.mark.parametrize(
    ("action", "right"),
    [
        ("1 2 2", True),
        ("column 2, row 1, 2", True),
        ("r1c2=2", True),
        ("column 1, row 2, 2", False),
    ],
)
def test_an_actions_labels_are_heeded(action, right):
    sudoku = gym_core.make("sudoku", mode="steps")
    assert sudoku.episode(sudoku.load(SUDOKU)).act(action).solved == right


@pytest.mark.parametrize(
    ("env", "problem", "answer", "status"),
    [
        ("sat", {"variables": 2, "clauses": [[1], [-2]]}, "x2 = false, x1 = true", "correct"),
        ("sat", {"variables": 2, "clauses": [[1], [-2]]}, "x2 = 1, x1 = 0", "wrong"),
        ("derivative", {"function": "3*x**2"}, "6*abs(x)*sqrt(-1-x^2)^2/(1+x^2)", "wrong"),
        ("derivative", {"function": "3*x**2"}, "6|x|sqrt(-1-x^2)sqrt(-4-4x^2)/(2+2x^2)", "wrong"),
        ("derivative", {"function": "2*x**3"}, "3**x*2**x", "wrong"),
        ("sorting", {"numbers": [3, 1, 2]}, "**1** 2 **3**", "correct"),
        ("sorting", {"numbers": [3, 1, 2]}, "sorted list: 1, 2, 3.", "correct"),
        ("sorting", {"numbers": [3, 1, 2]}, "not: 1 2 3", "malformed"),
    ],
)
def test_other_answers_of_the_recorded_kinds(env, problem, answer, status):
    assert gym_core.make(env).score(problem, f"<answer>{answer}</answer>").status == status
