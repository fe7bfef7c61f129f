"""A plugin may use the Python that its author would use anywhere else."""

import copy
import json
import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy
import pytest

import gym_core
from gym_core import RunError, Verdict
from gym_core.errors import suggestion
from gym_core.plugins import loader, registry
from run_folders import ROOT, events, read_lines, rehearse

FILE = ROOT / "tests/ordinary_environments.py"
BRIEF = {"eval": {"problems": 2}, "overrides": {"trainer.steps": 1, "trainer.prompts": 2}}


@pytest.fixture(autouse=True)
def ordinary():
    loader.add_file(FILE)


def test_a_subclass_of_illegal_costs_a_turn_and_says_why():
    corridor = gym_core.make("corridor")
    episode = corridor.episode(corridor.load({"value": 1})).after("<answer>back</answer>")
    assert "a wall is at 1, 2" in episode.observation
    assert episode.after("<answer>on</answer>").verdict().status == "correct"


def test_a_generic_base_class_is_filled_in_and_is_no_plugin_itself():
    echo = gym_core.make("echo")
    assert echo.score({"value": 7}, "<answer>7</answer>").status == "correct"
    assert "echoing" not in [spec.name for spec in registry.specs()]


@pytest.mark.slow
def test_environments_pickle_into_another_process():
    environments = [gym_core.make("sokoban", max_turns=9), gym_core.make("echo")]
    environments += [gym_core.make("sorting", start=4), type(environments[0])()]
    expected = [each.sample(1, seed=3).prompt for each in environments]
    code = "import json, pickle, sys; got = pickle.load(sys.stdin.buffer)\n"
    code += "print(json.dumps([got[0].settings.max_turns, bool(got[1].isolation)]))\n"
    code += "print(json.dumps([each.sample(1, seed=3).prompt for each in got]))"
    out = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(environments))
    assert [json.loads(line) for line in out.splitlines()] == [[9, True], expected]


def test_every_built_in_environment_survives_pickle_and_deepcopy():
    for spec in registry.specs():
        if spec.kind == "environment" and not (spec.rows or spec.named_only):
            made = gym_core.make(spec.name)
            for again in (pickle.loads(pickle.dumps(made)), copy.deepcopy(made)):
                assert (again.id, again.task(0)) == (made.id, made.task(0))


def test_a_drawn_request_and_its_group_survive_pickle():
    session = gym_core.session({"environments": "sokoban", "curriculum": "static"})
    (request,) = pickle.loads(pickle.dumps(session.draw(1)))
    session.record([pickle.loads(pickle.dumps(session.score(request, ["no action"])))])
    assert session.end_step()["statuses"] == {"malformed": 1}


@pytest.mark.slow
def test_any_kind_of_number_serves_as_a_score_or_a_metric():
    rehearse(environments=["odd_numbers"], **BRIEF)
    lines = read_lines("run/rollouts.jsonl")
    assert {line["score"] for line in lines} <= {0.25, 0.75}
    assert lines[0]["metrics"] == {"share": 0.5, "count": 3, "third": 1 / 3}
    assert set(events(kind="step")[0]["failures"]) == {"value"}


@pytest.mark.parametrize("score", [Fraction(1, 2), Decimal("0.5"), numpy.float16(0.5)])
def test_a_score_becomes_a_float(score):
    assert json.dumps(Verdict.wrong("value", "", score).score) == "0.5"


def test_a_score_just_under_one_stays_under_one():
    assert Verdict.wrong("value", "", 1 - Fraction(1, 10**30)).score < 1


def test_a_problem_with_a_vast_integer_is_logged_and_graded_again(cli):
    rehearse(environments=["vast"], **BRIEF)
    lines = read_lines("run/rollouts.jsonl")
    assert gym_core.make("vast").load(lines[0]["problem"]).value // 10**9 == 10**4991
    verdicts = cli("score", "run/rollouts.jsonl", "--json").lines
    assert [each["status"] for each in verdicts] == [line["status"] for line in lines]
    assert (
        cli("sample", "vast", "--json").code
        == cli("export", "vast", "-n2", "--out=a.jsonl").code
        == 0
    )


def test_a_prompt_that_returns_nothing_is_named():
    with pytest.raises(RunError, match="prompt returned NoneType, not text"):
        gym_core.make("silent").sample()


def test_one_failure_may_be_given_as_text():
    assert Verdict("wrong", 0, "order").failures == ("order",)
    with pytest.raises(TypeError, match="named by text"):
        Verdict("wrong", 0, [3])


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "sample chatty -n2",
        "export chatty -n2 --out=rows.jsonl",
        "eval chatty -n2 --set=trainer.kind=simulated",
        "probe chatty -n4 --set=trainer.kind=simulated",
        "check chatty --fault=json -d0",
        "train frontier --set=environments=chatty --set=trainer.steps=1 --set=eval.levels=0",
        "train sliding_window --set=environments=chatty --dry-run",
    ],
)
def test_what_a_plugin_prints_stays_out_of_the_json(cli, command):
    result = cli(*command.split(), "--json")
    assert result.code == 0
    assert result.lines
    assert "params at" in result.err


def test_correct_makes_a_verdict_and_says_whether_one_is_right():
    assert Verdict.correct() == Verdict("correct", 1.0)
    assert Verdict.correct().correct is True
    assert Verdict.exact(False).correct is False


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[(word, None) for word in ("wordle", "chess", "gsm8k", "maze", "tetris", "addition")],
        ("sudoko", "sudoku"),
        ("sort", "sorting"),
        ("graph_coloring", "graph_colouring"),
        ("salesman", "travelling_salesman"),
        ("mapff", "mapf"),
    ],
)
def test_a_suggestion_is_close_or_absent(typed, meant):
    names = [
        spec.name
        for spec in registry.specs()
        if spec.kind == "environment" and not (spec.rows or spec.named_only)
    ]
    assert suggestion(typed, names) == (f"did you mean {meant!r}?" if meant else "")
