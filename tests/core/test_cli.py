import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import gym_core
from gym_core.cli import display
from run_folders import ROOT, events

GOOD = {"env": "sorting", "problem": {"numbers": [3, 1, 2]}, "response": "<answer>1 2 3</answer>"}
QUICK = ["train", "sliding_window", "--set", "trainer.steps=3", "--set", "eval.problems=8"]


def write(*lines):
    texts = [line if isinstance(line, str) else json.dumps(line) for line in lines]
    Path("in.jsonl").write_text("\n".join(texts), encoding="utf-8")
    return "in.jsonl"


def test_list_gives_each_plugins_fields(cli):
    (records,) = cli("list", "--json").lines
    by_name = {record["name"]: record for record in records}
    assert {record["kind"] for record in records} == {
        "environment",
        "curriculum",
        "reward",
        "tool",
        "trainer",
    }
    assert set(by_name["static"]) == {"name", "kind", "summary"}
    assert by_name["sorting"] == {
        "name": "sorting",
        "kind": "environment",
        "summary": "Sort a list of integers.",
        "family": "algorithms",
        "interactive": False,
        "max_difficulty": None,
    }
    assert all(name in cli("list").out for name in by_name)


def test_list_says_what_each_example_is_and_needs(cli):
    (records,) = cli("list", "--examples", "--json").lines
    assert {each["name"] for each in records} == {f.stem for f in ROOT.glob("configs/*.yaml")}
    assert {
        "name": "mapf_cpu",
        "summary": "A 135M model learns to cross small lakes, on two CPU cores.",
        "needs": "the mapf and train extras",
        "path": str(ROOT / "configs/mapf_cpu.yaml"),
    } in records
    listed = cli("list").out
    for each in records:
        assert each["summary"].endswith("."), "an example's first line is a whole sentence"
        assert re.search(f"{each['name']} +{re.escape(each['summary'])}", listed)
        assert f"Needs {each['needs']}." in listed


def test_the_version_is_the_projects(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    result = cli("--version")
    assert (result.code, result.out, gym_core.__version__) == (0, f"gym-core {version}\n", version)


def test_sampled_references_score_1_through_a_pipe(cli):
    lines = cli("sample", "sudoku", "-d", 1, "-n", 3, "-p", "unique=true", "--json").lines
    assert set(lines[0]) == {
        "env",
        "difficulty",
        "params",
        "seed",
        "problem",
        "prompt",
        "reference",
    }
    piped = "\n".join(json.dumps({**line, "response": line["reference"]}) for line in lines)
    command = [sys.executable, "-m", "gym_core", "score", "-", "--json"]
    scored = subprocess.check_output(command, input=piped, text=True).splitlines()
    right = {"status": "correct", "score": 1, "failures": [], "message": "", "metrics": {}}
    assert list(map(json.loads, scored)) == [right] * 3


def test_sample_obeys_its_flags(cli):
    def numbers(*flags):
        return cli("sample", "sorting", "-p", "count=9", "--json", *flags).lines[0]["problem"][
            "numbers"
        ]

    assert len(numbers()) == 9
    assert numbers() == numbers("--seed", 0, "--split", "train")
    assert numbers("--seed", 1) != numbers() != numbers("--split", "eval")


def test_solve_completes_each_line_and_says_why_where_it_cannot(cli):
    clash = {"box_rows": 2, "box_cols": 2, "grid": [[1, 1, 0, 0]] + [[0] * 4] * 3}
    file = write({**GOOD, "mine": 7}, {"env": "sudoku", "problem": clash})
    solved, unsolved = cli("solve", file, "--json").lines
    assert (solved["reference"], solved["mine"]) == ("<answer>1 2 3</answer>", 7)
    assert unsolved["reference"] is None
    assert "row 1 repeats 1" in unsolved["message"]
    assert "no reference: there is no solution" in cli("solve", file).out


def test_a_bom_crlf_and_blank_lines_are_harmless(cli):
    Path("in.jsonl").write_bytes(
        f"\ufeff{json.dumps(GOOD)}\r\n\r\n  \r\n{json.dumps(GOOD)}".encode()
    )
    assert [line["status"] for line in cli("score", "in.jsonl", "--json").lines] == ["correct"] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{'env': 1}", "not JSON"),
        ("[1]", "one JSON object"),
        ("[" * 100_000, "nested too deeply"),
        ('{"env": "sorting", "env": "sudoku"}', "the key 'env' has two values"),
        ({**GOOD, "env": "sort"}, "did you mean 'sorting'?"),
        ({**GOOD, "response": None}, "'response' must be text"),
        ({"env": "sorting", "response": ""}, "'problem' is missing"),
        ({**GOOD, "problem": {"numbers": [1.5]}}, "problem.numbers.0: should be a valid integer"),
        ({**GOOD, "problem": {"numbers": [1], "order": 1}}, "problem.order: unknown key"),
        ({**GOOD, "problem": {"numbers": [float("nan")]}}, "should be a finite number"),
        ({**GOOD, "problem": {"numbers": []}}, "at least 1 item"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_line_is_named_and_the_lines_before_it_keep_their_results(cli, line, cause):
    result = cli("score", write(GOOD, line, GOOD), "--json")
    assert (result.code, len(result.lines)) == (2, 1)
    assert result.err.startswith("error: in.jsonl, line 2: ")
    assert cause in result.err


def test_model_text_stays_text_in_the_terminal(cli):
    file = write({**GOOD, "response": "<answer>\x1b[2J[/red]:smile:</answer>"})
    assert r"\x1b[2J[/red]:smile:" in cli("score", file).out


@pytest.mark.full
@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["sample", "sodoku"], "did you mean 'sudoku'?"),
        (["sample", "zzz"], "unknown environment 'zzz'\n"),
        (["train", "zzz.yaml"], "no config file zzz.yaml, and no such bundled example"),
        (
            ["train", "quickstart_window", "--set", "trainer.kind=zzz"],
            "'zzz' (one of: local, simulated",
        ),
        (["sample", "sudoku", "-p", "uniq=1"], "did you mean 'unique'?"),
        (["sample", "sudoku", "-p", "unique"], "expected KEY=VALUE"),
        (["sample", "sorting", "-d", 10**9], "sorting has levels 0 to"),
        (["sample", "sorting", "-d", -1], "sorting has levels 0 to"),
        (["sample", "sorting", "-p", "count=1e9"], "should be less than or equal to 150000"),
        (["score", "absent.jsonl"], "cannot read absent.jsonl"),
        (["train", "configs/quickstart.yaml"], "did you mean 'quickstart'?"),
        (["train", "quickstart_window", "--set", "environments=sortin"], "did you mean 'sorting'?"),
        (
            ["train", "quickstart_window", "--set", "curriculum.1.kind=statik"],
            "did you mean 'static'?",
        ),
        (["train", "quickstart_window", "--set", "reward.kind=rlv"], "did you mean 'rlve'?"),
        (["train", "quickstart_window", "--set", "trainer.rollout=4"], "did you mean 'rollouts'?"),
    ],
)
def test_bad_input_exits_2_with_one_message_before_any_model_loads(cli, monkeypatch, args, message):
    monkeypatch.delattr("gym_core.config.plan.Scope.setup")
    result = cli(*args)
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert result.err.count("\n") == 1
    assert not Path("runs").exists()


def test_train_shows_progress_on_stderr_and_only_the_summary_on_stdout(cli):
    result = cli(*QUICK, "--json")
    (summary,) = result.lines
    assert (result.code, summary["steps"], summary["run"]) == (0, 3, "runs/sliding_window-seed0")
    last = events(summary["run"], "step")[-1]
    line = next(line for line in result.err.splitlines() if "step    3" in line)
    assert f"{last['accuracy']:.1%}" in line
    assert f"{last['effective_prompt_ratio']:.1%}" in line
    assert f"sudoku 0–{last['envs']['sudoku']['high']}" in line
    assert "ETA" in line


@pytest.mark.parametrize(
    ("tokens", "eta"), [(1000, "0:01:20"), (10**6, "0:16:20"), (None, "0:16:20")]
)
def test_the_eta_is_that_of_the_steps_or_the_tokens_whichever_end_first(
    monkeypatch, capsys, tokens, eta
):
    monkeypatch.setattr(display, "monotonic", iter([0, 10, 20]).__next__)
    shown = display.Display(label=(), quiet=False)
    step = {"event": "step", "kind": "reinforce", "accuracy": 0, "effective_prompt_ratio": 0}
    number = 0
    with shown.stage("stage 0", 0, 100, lambda: 100 * number / tokens if tokens else 0):
        for number in (1, 2):
            shown.show(step | {"step": number, "envs": {}})
    assert capsys.readouterr().err.endswith(f"ETA {eta}\n")


def test_simulated_output_is_labelled_everywhere(cli):
    result = cli(*QUICK, "--out", "run")
    assert "simulated" in result.out
    assert all(line.startswith("[simulated]") for line in result.err.splitlines())
    lines = [
        line for path in Path("run").rglob("*.jsonl") for line in path.read_text().splitlines()
    ]
    assert {json.loads(line)["simulated"] for line in lines} == {True}
    assert json.loads(Path("run/summary.json").read_text())["simulated"] is True
