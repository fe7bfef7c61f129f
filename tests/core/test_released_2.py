"""What release f0a82a6 stored opens and goes on today, though the project has moved since."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import gym_core
from run_folders import AS_RELEASED, ROOT, as_released, events, read_lines

CASES = ROOT / "tests/cases/released_2"
WRITER = runpy.run_path(str(CASES / "write.py"))


@pytest.fixture(autouse=True)
def copied(in_empty_folder):
    shutil.copytree(CASES, ".", dirs_exist_ok=True)


def questions(lines):
    return {line["problem"]["question"] for line in lines if line["id"] == "dataset"}


@pytest.mark.parametrize("folder", ["run", "new"])
def test_a_run_on_a_data_set_with_a_benchmark_ends_as_that_releases_did(folder, cli):
    overrides = {"trainer.steps": 4, **(AS_RELEASED if folder == "new" else {})}
    gym_core.train("run.yaml", out=folder, overrides=overrides, quiet=True)
    assert as_released(events(folder)) == events("whole")
    for name in ("evals/step-000004.jsonl", "evals/sets/step-000004.jsonl", "rollouts.jsonl"):
        assert read_lines(f"{folder}/{name}") == read_lines(f"whole/{name}")
    assert not Path(folder, "earlier").exists()
    assert cli("report", folder).code == 0


def test_a_branch_resumes_and_is_compared_with_its_parent(cli):
    more = ["--set=seed=1", "--set=trainer.steps=4"]
    assert cli("train", "run.yaml", "--from=run", "--out=branch", *more).code == 0
    assert events("branch")[: len(events(CASES / "branch"))] == events(CASES / "branch")
    last = read_lines("branch/evals/step-000004.jsonl")
    assert questions(last) == questions(read_lines("run/held_out.jsonl"))
    assert cli("compare", "branch", "whole").code == 0


def test_a_new_branch_with_more_problems_holds_out_only_what_its_parent_did(caplog):
    """That release kept no record of what it had trained on."""
    gym_core.train("run.yaml", out="new", parent="run", overrides={"eval.problems": 8}, quiet=True)
    now, then = (read_lines(f"{run}/held_out.jsonl") for run in ("new", "run"))
    sorted_in = [
        [line["problem"] for line in each if line["id"] == "sorting"] for each in (now, then)
    ]
    assert sorted_in[0] == sorted_in[1]
    assert questions(now) <= {line["problem"].get("question") for line in then}  # or in its test
    assert "kept no record" in caplog.text


@pytest.mark.slow
def test_a_sweep_takes_another_seed(cli):
    (old,) = Path("sweep/runs").iterdir()
    command = ["sweep", "run.yaml", "--seeds=0-1", "--set=trainer.steps=1", "--out=sweep", "--json"]
    (group,) = cli(*command, "--set=trainer.algorithm=dapo").lines[0]["panels"][0]["groups"]
    assert [run["seed"] for run in group["runs"]] == [0, 1]
    assert events(old) == events(CASES / old)


def test_an_eval_folder_of_a_data_set_opens_and_asks_for_what_it_lacks(cli):
    whole, stored = (
        Path("eval/responses.jsonl").read_text(),
        json.loads(Path("eval/summary.json").read_text()),
    )
    Path("eval/responses.jsonl").write_text("".join(whole.splitlines(keepends=True)[:-1]))
    (summary,) = cli("eval", "--config=run.yaml", "--out=eval", "--json").lines
    assert as_released(summary) == {
        **stored,
        "sets": {"test": json.loads((CASES / "eval/sets/test/summary.json").read_text())},
    }
    assert Path("eval/responses.jsonl").read_text() == whole


def test_a_sessions_state_draws_what_it_would_have_and_then_keeps_a_record():
    stored = json.loads(Path("session.json").read_text())
    session = gym_core.session("session.yaml", stored["state"])
    assert list(WRITER["steps"](session, 2)) == stored["drawn"][2:]
    other = {"environments": [{"name": "dataset", "settings": {"path": "rows.jsonl"}}]}
    other |= {"curriculum": "static", "seed": 7}
    held_out = {each.problem.question for each in gym_core.session(other, session.state()).held_out}
    assert held_out
    assert held_out.isdisjoint(question for step in stored["drawn"] for question in step)


def test_an_outside_run_goes_on_from_its_state_with_its_curve():
    state = json.loads(Path("session.json").read_text())["state"]
    with gym_core.OutsideRun("session.yaml", "outside", state) as run:
        list(WRITER["steps"](run, 2))
        run.finish(WRITER["Half"]())
    assert as_released(events("outside")) == events(CASES / "outside")
    now, then = (
        json.loads((each / "outside/summary.json").read_text()) for each in (Path(), CASES)
    )
    assert as_released(now["evals"]) == then["evals"]
    assert [event["step"] for event in events("outside/earlier/attempt-1")] == [3, 4, 4]
