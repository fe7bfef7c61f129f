"""`check` names the rows of a data set that would spoil its rewards."""

import calendar
import json
import re
from pathlib import Path

import pytest

from sandboxes import needs_a_sandbox

GRADERS = """
import re
import gym_core

@gym_core.grader
def same_year(answer, gold):
    return answer[-4:] == gold[-4:]

@gym_core.grader
def same_value(answer, gold):
    found = re.fullmatch("([0-9]{1,9}) / ([1-9])", answer)
    return (str(int(found[1]) // int(found[2])) if found else answer) == gold

@gym_core.grader
def never_13(answer, gold):
    return answer == gold != "13"
"""


@pytest.fixture
def check(cli):
    """Checks a.jsonl for one fault, and gives its message and the lines that it names."""
    Path("graders_to_check.py").write_text(GRADERS)

    def run(fault, *settings, env="dataset"):
        knobs = [word for each in ("path=a.jsonl", *settings) for word in ("-p", each)]
        command = ("--plugin=graders_to_check.py", "check", env, *knobs, "--json")
        result = cli(*command, *(["--fault", fault] if fault else []))
        if not (findings := result.lines[0][0]["findings"]):
            return None
        (finding,) = findings
        assert result.code == 1
        lines = [int(re.match(r"a\.jsonl, line (\d+)", row)[1]) for row in finding["rows"]]
        return finding["message"], lines

    return run


@pytest.mark.slow
def test_a_copied_date_that_is_paid_is_found(sums, check):
    def row(n):
        this, following = calendar.month_name[n % 11 + 1 :][:2]
        year = 1900 + n
        return {"question": f"What follows {this} {year}, then?", "answer": f"{following} {year}"}

    sums("a", range(20), row)
    message, lines = check("copied", "grader=same_year")
    assert ("is paid on 20 of 20 rows" in message, lines) == (True, list(range(1, 21)))
    assert check("copied", "grader=exact") is None


def test_each_paid_formula_is_found_and_a_number_that_is_right_by_chance_is_not(sums, check):
    rows = {4: {"question": "What is 84 / 7?", "answer": 12}, 8: {"question": "Is it 8, or 9?"}}
    sums("a", range(20), lambda n: rows.get(n, {}))
    assert check("copied", "grader=same_value")[1] == [5]


@pytest.mark.slow
@pytest.mark.parametrize("golds", ["ABC", (0, 1, 2)])
def test_options_that_the_prompt_lacks_are_found_with_their_column(sums, check, golds):
    sums("a", range(12), lambda n: {"endings": ["one", "two", "six"], "answer": golds[n % 3]})
    message, lines = check("options")
    assert "in the column 'endings'" in message
    assert lines == (list(range(1, 13)) if golds == "ABC" else [])
    assert check("options", "choices=endings") is None


@pytest.mark.slow
def test_a_gold_that_refuses_itself_and_a_row_that_is_left_out_are_named(sums, check):
    sums("a", range(300), lambda n: {"answer": {250: 13, 270: ""}.get(n, n + 1)})
    assert check("reference", "grader=never_13")[1] == [13, 251]
    assert check("unread")[1] == [271]


@pytest.mark.slow
@needs_a_sandbox
def test_every_solution_that_fails_its_tests_is_named_and_nothing_else(check):
    def row(n):
        solution = f"def f(x):\n    return x + {n + (n in (2, 69))}"
        return {"question": f"Add {n}.", "tests": [f"assert f(1) == {n + 1}"], "solution": solution}

    Path("a.jsonl").write_text("".join(json.dumps(row(n)) + "\n" for n in range(70)))
    assert check(None, env="code") == ("2 rows with a solution that fails its own tests", [3, 70])
