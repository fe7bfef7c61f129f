"""Rows of our own, in the forms in which the well-known sets of programs are stored."""

import base64
import json
import os
import pickle
import zlib
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError
from sandboxes import needs_a_sandbox

pytestmark = [pytest.mark.slow, needs_a_sandbox]
DOUBLE = "print(2 * int(input()))"
METHOD = "class Solution:\n    def evens(self, xs: List[int], k: int) -> List[int]:\n        "


def load(*rows, name="code", **settings):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    code = gym_core.make(name, path="rows.jsonl", **settings)
    return code, code.sample(params={"row": 0})


def passes(code, sample, program=None):
    response = f"```python\n{program}\n```" if program else sample.reference
    verdict = code.score(code.load(code.dump(sample.problem)), response)
    assert verdict.status != "error", verdict.message
    return verdict.correct


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def contest(private, **more):
    public = [{"input": "[1, 2]\n1", "output": "[2]", "testtype": "functional"}]
    return {
        "question_content": "Keep the first k even numbers.",
        "starter_code": METHOD,
        "public_test_cases": json.dumps(public),
        "private_test_cases": private,
        "metadata": '{"func_name": "evens"}',
    } | more


def test_humanevals_harness_calls_the_program_and_the_prompts_helpers():
    start = 'def shift(s):\n    return s[1:] + s[0]\n\n\ndef unshift(s):\n    """Undo it."""\n'
    test = (
        "def check(candidate):\n    import random\n    for n in range(2, 9):\n"
        "        s = ''.join(random.sample('abcdefgh', n))\n        assert candidate(shift(s)) == s"
    )
    row = {"prompt": start, "entry_point": "unshift", "test": test}
    code, sample = load(row | {"canonical_solution": "    return s[-1] + s[:-1]\n"})
    assert sample.prompt.count(start.strip()) == 1
    assert "candidate" not in sample.prompt
    assert passes(code, sample)
    assert passes(code, sample, "def unshift(s):\n    return shift(s[::-1])[::-1]")
    assert not passes(code, sample, "shift = unshift = lambda s: s")
    assert not passes(code, sample, start)


def test_mbpps_values_arrive_unchanged_and_its_prompt_has_a_signature_and_an_example():
    solution = "def keys(table, extra):\r\n\treturn tuple(k + 1 for k in table) + extra"
    tests = ["assert keys({1: {2}}, (7,)) == (2, 7)", "assert keys({}, ()) == ()"]
    code, sample = load({"text": "Keys.", "code": solution, "test_list": tests})
    assert "def keys(table, extra):" in sample.prompt
    assert tests[0] in sample.prompt
    assert tests[1] not in sample.prompt
    assert passes(code, sample)
    assert not passes(code, sample, "def keys(t, e): return [k + 1 for k in t] + list(e)")


def test_an_example_never_gives_away_the_only_result():
    _, sample = load({"question": "?", "tests": ["assert f(1) == 77", "assert f(2) == 77"]})
    assert "f(1)" in sample.prompt
    assert "77" not in sample.prompt


@pytest.mark.parametrize(
    ("tests", "more", "solution", "wrong"),
    [
        (
            [
                "assert math.isclose(sum(1, 2), 3.001, rel_tol=0.01)",
                "assert set([sum(0, 1)]) == {1}",
            ],
            {"test_imports": ["import math"]},
            "def sum(a, b): return a + b",
            "pass",
        ),
        (
            ["assert f('ab')", "assert not f('b')"],
            {},
            "import re\ndef f(s): return re.match('a', s)",
            "def f(s): return object()",
        ),
        (
            ["assert f(root).value == 2"],
            {"test_setup_code": "root = Node(1)\r\nroot.next = Node(2)"},
            "class Node:\n  def __init__(self, value): self.value = value\ndef f(n): return n.next",
            "def f(n): return n",
        ),
    ],
)
def test_asserts_that_are_more_than_literals_run_as_a_harness(tests, more, solution, wrong):
    code, sample = load({"prompt": "?", "code": solution, "test_list": tests} | more)
    assert passes(code, sample)
    assert not passes(code, sample, wrong)


@pytest.mark.parametrize(
    ("starter", "inputs", "outputs", "right", "wrong"),
    [
        ("def f(x):\n\t", [[1], [2]], [[2], [4]], "2 * x", "[2 * x]"),
        ("def f(x):\n\t", [[1]], [[[1, 1]]], "(x, x)", "[[x, x]]"),
        ("def f(x):\n\t", [[1], [2]], [[1], [2, 2]], "[x] * x", "x"),
        ("def f(x: int) -> List[int]:\n\t", [[1]], [[1]], "[x]", "x"),
        ("def f(x):\n\t", [[{"3": 1}]], [[4]], "min(x) + 1", "min(x)"),
    ],
)
def test_apps_results_are_taken_out_of_their_lists(starter, inputs, outputs, right, wrong):
    tests = json.dumps({"fn_name": "f", "inputs": inputs, "outputs": outputs})
    solutions = json.dumps(["return", f"def f(x): return {right}"])
    row = {"question": "?", "input_output": tests, "solutions": solutions, "starter_code": starter}
    code, sample = load(row)
    assert starter.strip() in sample.prompt
    assert passes(code, sample)
    assert not passes(code, sample, f"def f(x): return {wrong}")


def test_rows_that_their_makers_left_without_tests_are_left_out():
    tests = json.dumps({"inputs": [["4"]], "outputs": [["8"]]})
    cells = (tests, "", None, '{"inputs": [], "outputs": []}', '{"inputs": [""], "outputs": [""]}')
    code, sample = load(*({"question": "?", "input_output": cell} for cell in cells))
    assert (code.table.size, len(code.table.bad_rows)) == (1, 4)
    assert passes(code, sample, DOUBLE)


def test_code_contests_has_a_test_for_each_pair_of_all_three_columns():
    none = {"input": [], "output": []}
    row = {
        "description": "Double it.",
        "public_tests": {"input": ["2\n", "0\n"], "output": ["4\n", "0\n"]},
        "private_tests": none,
        "generated_tests": {"input": ["3\n"], "output": ["6\n"]},
        "solutions": {"language": [2, 1, 3], "solution": ["int main;", "print 4", DOUBLE]},
        "input_file": "",
    }
    untested = row | {"public_tests": none, "generated_tests": none}
    code, sample = load(row, untested, row | {"input_file": "input.txt"})
    assert (code.table.size, len(sample.problem.tests)) == (1, 3)
    assert passes(code, sample)
    assert not passes(code, sample, "print(int(input()) ** 2)")


@pytest.mark.parametrize("metadata", ['{"func_name": "evens"}', "{}"])
def test_livecodebench_shows_its_starter_code_and_grades_on_its_private_tests(metadata):
    private = [{"input": "[2, 4, 6]\n2", "output": "[2, 4]", "testtype": "functional"}]
    code, sample = load(contest(packed(json.dumps(private)), metadata=metadata))
    assert METHOD.strip() in sample.prompt
    assert passes(code, sample, METHOD + "return list(islice((x for x in xs if x % 2 < 1), k))")
    assert not passes(code, sample, METHOD + "return [2]")


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


@pytest.mark.parametrize(
    ("private", "cause"),
    [(packed(MakesAFolder()), "never loaded"), (packed("[" * 99)[:-12], "damaged")],
)
def test_a_pickle_in_a_file_is_never_loaded(private, cause):
    with pytest.raises(InputError, match=cause):
        load(contest(private))
    assert not Path("made").exists()


def test_rlves_sixth_benchmark_is_named_with_its_file(monkeypatch):
    monkeypatch.delenv("GYM_CORE_LIVECODEBENCH_PATH", raising=False)
    with pytest.raises(InputError, match=r"test6\.jsonl.*GYM_CORE_LIVECODEBENCH_PATH"):
        gym_core.make("rlve/livecodebench").sample()
    load(contest("[]"), name="rlve/livecodebench")
    monkeypatch.setenv("GYM_CORE_LIVECODEBENCH_PATH", "rows.jsonl")
    code = gym_core.make("rlve/livecodebench")
    assert (len(list(code.benchmark())), code.sampling["samples"]) == (1, 16)
    assert code.settings.path == str(Path("rows.jsonl").resolve())


def test_a_file_has_the_digest_that_the_first_release_stored_for_it():
    rows = [
        {"question": "a", "tests": [{"input": "1", "output": "2"}], "solution": DOUBLE},
        {"question": "b", "tests": ["assert g((1, 2), {3: 'a'}) == {3, 1}"]},
        {"question": "c", "tests": {"fn_name": "f", "inputs": [[1]], "outputs": [3]}}
        | {"starter_code": "def f(x):"},
    ]
    assert load(*rows)[0].table.digest == "c16a571a20b53493"
