"""What the first release stored opens today, and the plugins written for it run unchanged."""

import json
import re
import shutil
from pathlib import Path
from random import Random

import pyarrow.parquet
import pytest

import gym_core
from gym_core import rewards
from run_folders import AS_RELEASED, ROOT, as_released, events, read_lines

CASES = ROOT / "tests/cases/released"


@pytest.fixture(autouse=True)
def copied(in_empty_folder):
    shutil.copytree(CASES, ".", dirs_exist_ok=True)


def untimed(path):
    return [{k: v for k, v in line.items() if k != "time"} for line in read_lines(path)]


def logged(path):
    """Without the line on the turn limit, which that release's prompts lacked."""
    lines = read_lines(path)
    return [
        {**line, "prompt": re.sub(r"You have \d+ actions.*\n", "", line["prompt"])}
        for line in lines
    ]


def test_a_finished_run_is_reported_compared_and_trained_on(cli):
    stored = json.loads(Path("finished/summary.json").read_text())
    assert gym_core.train("simulated.yaml", out="finished", quiet=True) == stored
    assert cli("report", "finished").code == 0
    assert cli("compare", "finished", "--json").lines[0]["panels"][0]["tokens"] == stored["tokens"]
    more = gym_core.train("simulated.yaml", out="finished", overrides={"trainer.steps": 8})
    assert more["steps"] == 9
    assert events("finished")[: len(events(CASES / "finished"))] == events(CASES / "finished")


@pytest.mark.parametrize("folder", ["stopped", "new"])
def test_a_stopped_run_and_a_new_one_end_as_that_releases_did(folder):
    gym_core.train("simulated.yaml", out=folder, overrides=AS_RELEASED if folder == "new" else {})
    assert as_released(events(folder)) == events("finished")
    last = "evals/step-000007.jsonl"
    assert logged(f"{folder}/{last}") == read_lines(f"finished/{last}")


@pytest.mark.full
def test_a_stopped_local_run_goes_on_with_its_weights_and_optimiser():
    gym_core.train("local.yaml", out="stopped_local", quiet=True)
    now, then = events("stopped_local"), untimed("resumed_local.jsonl")
    assert [(e["event"], e["step"]) for e in now] == [(e["event"], e["step"]) for e in then]
    losses = [[e["loss"] for e in each if e.get("kind") == "imitate"] for each in (now, then)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


@pytest.mark.parametrize("trainer", ["stepper", "own_loop"])
def test_plugins_of_each_kind_give_the_logs_that_they_gave(cli, trainer):
    shutil.copy("first_plugins.py", "old_plugins.py")
    command = ["train", "plugins.yaml", f"--set=trainer.kind={trainer}", "--out=run"]
    assert cli("--plugin=old_plugins.py", *command).code == 0
    assert as_released(events()) == events(trainer)
    assert logged("run/rollouts.jsonl") == read_lines(f"{trainer}/rollouts.jsonl")


def test_an_eval_folder_keeps_its_responses_and_takes_more(cli):
    command = ["eval", "sorting", "blocksworld", "-d0", "-n2", "--set=trainer.kind=simulated"]
    stored, lines = json.loads(Path("eval/summary.json").read_text()), Path("eval/responses.jsonl")
    whole = lines.read_text()
    lines.write_text("".join(whole.splitlines(keepends=True)[:-1]))
    assert as_released(cli(*command, "--out=eval", "--json").lines) == [stored]
    assert logged(lines) == read_lines(CASES / lines)


def test_a_probe_file_starts_a_curriculum():
    start = json.loads(Path("levels.json").read_text())["environments"]["sorting"]["start"]
    curriculum = {"kind": "sliding_window", "start": "levels.json"}
    session = gym_core.session({"environments": "sorting", "curriculum": curriculum})
    assert session.end_step()["envs"]["sorting"]["high"] == start > 0


def test_an_experience_folder_grows(cli):
    before = read_lines("experience/iwm.jsonl")
    result = cli("experience", "blocksworld", "-n2", "-k1", "--out=experience", "--json")
    assert result.lines[0]["episodes"] == 2
    after = read_lines("experience/iwm.jsonl")
    assert after[: len(before)] == before
    assert len(after) > len(before)


def test_an_export_is_graded_in_both_formats():
    rows = read_lines("export.jsonl")
    columns = {key: [row[key] for row in rows] for key in ("env", "settings", "problem")}
    assert rewards.trl_reward([row["reference"] for row in rows], **columns) == [1] * 4
    for row in pyarrow.parquet.read_table("export.parquet").to_pylist():
        truth, answer = row["reward_model"]["ground_truth"], row["extra_info"]["reference"]
        scores = [rewards.compute_score("", text, truth)["score"] for text in (answer, "?")]
        assert scores == [1, -1]


@pytest.fixture
def other_generator(monkeypatch):
    """Sorting comes to draw other problems."""
    sorting = type(gym_core.make("sorting"))
    generate = sorting.generate
    monkeypatch.setattr(sorting, "generate", lambda s, p, rng: generate(s, p, Random(rng.random())))


def test_a_resumed_run_keeps_its_held_out_problems_when_a_generator_has_changed(other_generator):
    summary = gym_core.train("simulated.yaml", out="stopped", quiet=True)
    first, last = (read_lines(f"stopped/evals/step-00000{step}.jsonl") for step in (0, 7))
    assert [line["problem"] for line in last] == [line["problem"] for line in first]
    assert "change" in summary["evals"][-1]


def test_an_eval_folder_keeps_its_problems_when_a_generator_has_changed(cli, other_generator):
    command = ["eval", "sorting", "blocksworld", "-d0", "-n2", "--set=trainer.kind=simulated"]
    stored = read_lines("eval/responses.jsonl")
    assert cli(*command, "--out=eval", "--json").lines[0]["responses"] == 4
    assert read_lines("eval/responses.jsonl") == stored
    assert cli(*command, "--out=new").code == 0
    assert read_lines("new/responses.jsonl")[0]["problem"] != stored[0]["problem"]
    assert "holds another job" in cli(*command, "--seed=1", "--out=eval").err


@pytest.mark.slow
def test_problems_of_every_environment_load_and_their_references_are_right(cli):
    verdicts = cli("score", "problems.jsonl", "--json").lines
    assert [verdict["status"] for verdict in verdicts] == ["correct"] * 48
