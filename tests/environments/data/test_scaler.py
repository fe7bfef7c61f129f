"""SCALER's format, on entries with the habits of its real ones."""

import ast
import json
import os
import re
import shutil
from pathlib import Path

import pytest

import gym_core
from gym_core import InputError, RunError, cache_folder
from gym_core.plugins import registry
from gym_core_data.scaler import entries
from sandboxes import needs_a_sandbox

pytestmark = [
    needs_a_sandbox,
    pytest.mark.skipif(not (shutil.which("g++") or os.environ.get("CI_RUN")), reason="needs g++"),
]
GENERATOR = """
from random import *
import random
def generate_testcase(json_obj):
    print("debugging")
    random.seed()
    a = [random.Random().randint(1, 999) for _ in range(json_obj["n"])]
    return f"{len(a)}\\n{' '.join(map(str, a))}", {"n": len(a), "a": a}
"""
CPP = """#include <bits/stdc++.h>
int main() { int n, x; long s = 0; std::cin >> n;
while (std::cin >> x) s += x * x; printf("%ld", s); }
"""
PYTHON = "n, *a = map(int, open(0).read().split())\nprint(sum(x * x for x in a))\nexit()"
OTHER = "input()\nprint(sum(int(x) ** 2 for x in input().split()))"


def entry(*solutions, generator=GENERATOR, kind="number"):
    codes = solutions or (PYTHON, OTHER)
    return {
        "logic_description": "There are n squares, whose sides are {a}.",
        "instruction": "Print their area.",
        "generate_testcase": generator,
        "solutions": {"solution": codes, "language": [2 if "main()" in c else 3 for c in codes]},
        "params": {"n": {"min": 2, "max": 99, "base": 1.5}, "difficulty": {"version": 1}},
        "difficulty_dict": {str(level): 3 * level for level in range(10)},
        "output_type": kind,
        "is_output_unique": True,
    }


@pytest.fixture(autouse=True)
def forget_the_file():
    yield
    registry.claims.cache_clear()


def saved(**named):
    Path("scaler.json").write_text(json.dumps(named))
    return str(Path("scaler.json").absolute())


def made(*solutions, **more):
    return gym_core.make(
        "scaler/1_a_squares", path=saved(**{"1_A. Squares ": entry(*solutions, **more)})
    )


def sides(sample):
    return ast.literal_eval(re.search(r"\{'n'.*", sample.prompt)[0])["a"]


def test_a_problem_has_the_levels_size_repeats_and_is_graded_by_its_value():
    environment = made()
    sample = environment.sample(3)
    area = sum(side**2 for side in sides(sample))
    assert len(sides(sample)) == 15  # 9 × 1.5 + 2, rounded down
    assert environment.sample(3) == sample != environment.sample(3, index=1)
    assert environment.highest_level == 9
    answers = (area, f"\\boxed{{{area:,}}}", f"{area}.0", area + 1, f"{area}.00001", f"{area} 0")
    right = [environment.score(sample.problem, f"<answer>{a}</answer>").correct for a in answers]
    assert right == [True, True, True, False, False, False]


@pytest.mark.parametrize(
    ("kind", "output", "right", "wrong"),
    [
        ("array", "3\n-1 20\n", ["3 -1 20", "[3, -1, 20]"], ["3 -1", "3 20 -1"]),
        ("array", "0.333333333 2.0", ["1/3, 2", "[0.3333, 2]"], ["0.33 2"]),
        ("string", "0010\n", ["0010"], ["10"]),
        ("number", "IMPOSSIBLE", ["IMPOSSIBLE"], ["0"]),
    ],
)
def test_each_kind_of_output_is_compared_in_its_own_way(kind, output, right, wrong):
    environment = made(f"print({output!r})", f"print({output!r} + ' ')", kind=kind)
    problem = environment.sample(0).problem
    found = [environment.score(problem, f"<answer>{a}</answer>").correct for a in right + wrong]
    assert found == [True] * len(right) + [False] * len(wrong)


@pytest.mark.slow
def test_a_solution_is_built_once_and_broken_ones_are_passed_over():
    secret = Path("secret.h").absolute()
    secret.write_text('#define AREA "1"')
    prying = f'#include "{secret}"\n#include <cstdio>\nint main() {{ puts(AREA); }}'
    environment = made(prying, CPP, "1 / 0", "import numpy\nprint(0)", PYTHON)
    sample = environment.sample(0)
    assert sample.problem.output == str(sum(side**2 for side in sides(sample)))
    files = {each: each.stat().st_mtime_ns for each in cache_folder("scaler").glob("*[0-9a-f]")}
    assert sorted(bool(each.stat().st_size) for each in files) == [False, True]
    assert made(prying, CPP, PYTHON).sample(1).reference
    assert files == {
        each: each.stat().st_mtime_ns for each in cache_folder("scaler").glob("*[0-9a-f]")
    }


def test_an_input_on_which_the_solutions_differ_is_never_a_problem():
    environment = made(PYTHON, PYTHON.replace("x * x", "x * x * (x > 300)"))
    assert all(min(sides(environment.sample(0, index=n))) > 300 for n in range(12))
    with pytest.raises(RunError, match="the solutions disagree"):
        made(PYTHON, "print(0)").sample(0)


def test_a_generator_sees_no_file_and_spoils_no_other_entry():
    Path("secret.txt").write_text("the test's secret")
    prying = (
        f"import random; random.Random.randint = None\nopen({str(Path('secret.txt').absolute())!r})"
    )
    path = saved(prying=entry(generator=prying), sound=entry())
    with pytest.raises(RunError, match="FileNotFoundError"):
        gym_core.make("scaler/prying", path=path).sample(0)
    assert gym_core.make("scaler/sound", path=path).sample(0).reference


@pytest.mark.slow
def test_a_run_on_many_builds_and_evaluates_only_a_few_and_resumes(cli):
    path = saved(**{f"copy {n}": entry(PYTHON, f"{CPP}// {n}") for n in range(300)})
    config = {"environments": {"name": "scaler/*", "settings": {"path": path}}}
    config |= {"curriculum": "frontier", "eval": {"problems": 2}}
    before = len(list(cache_folder("scaler").glob("*.lock")))
    for steps in (1, 2):
        trainer = {"kind": "simulated", "steps": steps, "prompts": 2, "algorithm": "grpo"}
        gym_core.train(config | {"trainer": trainer}, out="run")
    assert len(list(cache_folder("scaler").glob("*.lock"))) - before <= 8 + 2 * 2 + 3
    held_out = [*map(json.loads, Path("run/held_out.jsonl").read_text().splitlines())]
    assert len({line["id"] for line in held_out}) == 8


def test_a_shipped_verdict_goes_with_the_code_and_not_with_the_title(monkeypatch):
    verdict = {"faults": ["guessable"], "checked": True, "sound_levels": None}
    table = {"environments": {"known": {"digest": entries.digest(entry()), **verdict}}}
    monkeypatch.setattr(entries, "shipped", lambda: table)
    monkeypatch.setenv(entries.VARIABLE, saved(renamed=entry(), known=entry(OTHER, PYTHON)))
    registry.claims.cache_clear()
    assert registry.match("scaler/*") == ["scaler/known"]
    assert registry.find("environment", "scaler/known").checked is False


@pytest.mark.parametrize(
    ("text", "said"),
    [("[1]", "not a file of SCALER's"), ("{", "not JSON"), ('{"a": {}}', "the entry 'a' must")],
)
def test_another_kind_of_file_is_refused_in_words(text, said):
    Path("other.json").write_text(text)
    with pytest.raises(InputError, match=said):
        gym_core.make("scaler/a", path="other.json")


def test_with_no_file_the_checked_ones_are_listed_and_say_what_they_need(monkeypatch):
    monkeypatch.delenv(entries.VARIABLE, raising=False)
    registry.claims.cache_clear()
    assert len(registry.match("scaler/*", allow=["failing"])) == 64
    with pytest.raises(InputError, match=entries.VARIABLE):
        gym_core.make("scaler/1200_a_hotelier")
