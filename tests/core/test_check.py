"""The checker, on one deliberately broken environment for each fault."""

import json
import re
import shlex
from contextlib import closing
from pathlib import Path

import pytest

import broken_environments as broken
from gym_core import InputError, testing
from gym_core.checking import FAULTS, Checker, Subject, inspections
from gym_core.plugins import loader
from gym_core.workers.limits import Limits

FILE = Path(broken.__file__)
EXPECTED = [
    (broken.WrongReference, "reference", "is wrong"),
    (broken.GivesUp, "reference", "too large"),
    (broken.Tolerant, "spoiled", "number raised by 1"),
    (broken.IgnoresSign, "spoiled", "sign"),
    (broken.TakesNan, "spoiled", "NaN"),
    (broken.ChecksOnlyTheSeal, "spoiled guessable", "another problem's"),
    (broken.TakesEmpty, "guessable", "the answer ''"),
    (broken.YesOrNo, "guessable", "er' is correct on"),
    (broken.GivesItAway, "guessable leak", "the prompt's"),
    (broken.HidesItInASentence, "leak", "follows 'code '"),
    (broken.AsksForTheLarger, "guessable", "at their greatest"),
    (broken.HasAShortcut, "shortcut", "'right for an even number'"),
    (broken.PaysForBeingNear, "credit", "on average"),
    (broken.PaysForContaining, "credit", "beside the right one gains 0.50"),
    (broken.LimitsTheLength, "spelling", "is invalid"),
    (broken.SearchesTheAnswer, "hedging", " or "),
    (broken.CallsInt, "raises", "ValueError"),
    (broken.GeneratorRaises, "raises", "ZeroDivisionError"),
    (broken.Segfaults, "raises", "Segmentation fault"),
    (broken.Backtracks, "hangs", "more than 3 s"),
    (broken.Evaluates, "executes", "as code"),
    (broken.EvaluatesBehindAFilter, "executes", "as code"),
    (broken.Sympifies, "executes", "as code"),
    (broken.UsesGlobalRng, "nondeterministic", "the global RNG"),
    (broken.IteratesASet, "nondeterministic", "PYTHONHASHSEED"),
    (broken.UsesThePid, "nondeterministic", "the process"),
    (broken.Counts, "nondeterministic", "earlier calls"),
    (broken.LosesATuple, "json", "other values or types"),
    (broken.HoldsAFunction, "json", "function"),
    (broken.Repeats, "duplicates", "of 64 problems are distinct"),
    (broken.NeverGrows, "flat", "level 8 gives the problems of level 0"),
    (broken.StopsGrowing, "flat", "level 8 gives the problems of level 4"),
    (broken.Shrinks, "flat", "shorter"),
    (broken.GeneratorHangs, "slow", "more than 3 s"),
]


@pytest.fixture(scope="module")
def check():
    with closing(Checker(Limits(verify_seconds=3, generate_seconds=3))) as checker:
        yield lambda plugin: checker.check(Subject(loader.spec_of(plugin, "environment")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plugin", "faults", "words"), EXPECTED, ids=[e[0].__name__ for e in EXPECTED]
)
def test_each_broken_environment_has_its_own_fault_and_no_other(check, plugin, faults, words):
    result = check(plugin)
    assert [finding.fault for finding in result.findings] == faults.split()
    assert words in result.findings[0].message
    assert result.status == "failed"


def test_every_fault_has_a_broken_environment():
    tested_elsewhere = {"load", "conflicts", "copied", "options", "unread", "fooled"}
    assert {faults.split()[0] for _, faults, _ in EXPECTED} == set(FAULTS) - tested_elsewhere


def test_a_generator_that_finishes_is_slow_by_its_cpu_time(check, monkeypatch):
    monkeypatch.setattr(inspections, "SLOW_SECONDS", 0.01)
    (finding,) = check(broken.Slow).findings
    assert (finding.fault, finding.level) == ("slow", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "plugin",
    [
        broken.Sound,
        broken.ReadsLiterals,
        broken.EvaluatesItsOwnText,
        broken.WritesDecimals,
        broken.ReadsTheLastNumber,
        broken.OneInSix,
    ],
)
def test_sound_environments_pass(check, plugin):
    assert check(plugin).status == "passed"


@pytest.mark.slow
def test_each_level_has_a_verdict_and_its_cheap_rules_figures(check, cli):
    verdicts = [(each.level, each.status) for each in check(broken.RepeatsAtFirst).levels]
    assert verdicts == [(0, "failed"), (1, "passed"), (2, "passed"), (4, "passed"), (8, "passed")]
    result = check(broken.EasyAtFirst)
    assert result.status == "passed"
    assert [each.cheap_rules["small sums"]["right"] for each in result.levels] == [1, 1, 1, 1, 0]
    shown = cli("--plugin", FILE, "check", "easy_at_first", "-d", 1, "-d", 8, "-n", 32).out
    assert "by level: 1 passed, 8 passed" in shown
    assert re.search(r"small sums +100% 1.00 +0% 0.00", shown)


@pytest.mark.slow
def test_an_environment_with_no_reference_is_unchecked(check):
    assert check(broken.NoSolver).status == "unchecked"
    with pytest.warns(UserWarning, match="unchecked"):
        testing.check(broken.NoSolver, levels=[0])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tolerant", "stops_growing", "yes_or_no"])
def test_a_findings_command_finds_it_again(cli, name):
    first = cli("--plugin", FILE, "check", name, "--seed", 5, "-n", 40, "--json")
    ((result,),) = first.lines
    assert (first.code, result["env"], result["ok"]) == (1, name, False)
    program, *arguments = shlex.split(result["findings"][0]["command"])
    again = cli(*arguments, "--json")
    assert program == "gym-core"
    assert again.lines[0][0]["findings"] == result["findings"]


@pytest.mark.slow
def test_a_findings_example_is_a_line_for_score(cli):
    ((result,),) = cli("--plugin", FILE, "check", "ignores_sign", "-d", 0, "--json").lines
    example = result["findings"][0]["example"]
    assert example["response"].startswith("<answer>-")
    Path("line.jsonl").write_text(json.dumps(example))
    assert cli("score", "line.jsonl", "--json").lines[0]["status"] == "correct"


def test_one_environment_that_cannot_load_leaves_the_rest_checked(cli, install):
    spec = "PluginSpec('gone', 'environment', 'nowhere:Gone', '')"
    hook = f"from gym_core import *\n@hookimpl\ndef gym_core_plugins(): return [{spec}]"
    install("gone", hook)
    both = cli("check", "gone", "multiplication", "-d", 0)
    assert both.code == 1
    assert "load: the environment 'gone' failed to import" in both.out
    assert "1 failed, 1 passed" in both.out
    assert cli("check", "gone").code == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sortng"], "did you mean 'sorting'"),
        (["sorting", "--fault", "hang"], "did you mean 'hangs'"),
        (["sudoku", "-d", "9"], "levels 0 to 8"),
        (["sorting", "-d", "3-1"], "lowest first"),
        (["sorting", "-p", "begin=1"], "unknown param"),
    ],
)
def test_bad_arguments_name_their_cause(cli, arguments, cause):
    result = cli("check", *arguments)
    assert result.code == 2
    assert cause in result.err


@pytest.mark.slow
def test_the_pytest_helper_fails_with_the_findings_unless_they_are_ignored():
    with pytest.raises(AssertionError, match=r"hedging: .*\n.*--plugin .* check searches_the"):
        testing.check(broken.SearchesTheAnswer, levels=[0])
    testing.check(broken.SearchesTheAnswer, levels=[0], ignore=["hedging"])


@pytest.mark.slow
def test_the_pytest_helper_takes_a_name_and_settings():
    # Two numbers up to 10 make only 121 problems.
    with pytest.raises(AssertionError, match=r"duplicates: .*\n.* -p start=2 "):
        testing.check("sorting", settings={"start": 2}, levels=[0], problems=200)


def test_the_pytest_helper_refuses_a_class_that_no_worker_could_import():
    class Local(broken.Sound):
        pass

    with pytest.raises(InputError, match="top level of a module"):
        testing.check(Local)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_plugins_that_print_on_several_threads_leave_stdout_to_the_results(cli, options):
    result = cli("--plugin", FILE, "check", "noisy_*", "--fault", "json", "-d", 0, *options)
    assert "noise" in result.err
    assert "noise" not in result.out
    assert all(name in result.out for name in ("noisy_one", "noisy_two"))
