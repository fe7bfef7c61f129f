"""Kept checkpoints, and runs that start from them. The learner is simulated."""

import shutil
from pathlib import Path

import pytest
import yaml

import gym_core
from gym_core import InputError
from gym_core_simulated.trainer import Simulated
from run_folders import (
    AS_RELEASED,
    ROOT,
    as_released,
    events,
    interrupted_after,
    read_lines,
    rehearse,
    snapshot,
)

TRAINER = {"kind": "simulated", "steps": 8, "save_every": 2, "keep": 99}
USUAL = {"trainer": TRAINER, "eval": {"problems": 10, "every": 3}}
TWO = ["sorting", "multiplication"]


def run(out="run", overrides=None, **blocks):
    return rehearse(out, overrides, **USUAL | blocks)


def kept(folder="run"):
    return sorted(int(path.name[5:]) for path in Path(folder).glob("checkpoint/step-*"))


@pytest.fixture
def peaked(monkeypatch):
    """A learner that is at its best after step 3, and next best after step 5."""
    skills = iter([0, 1, 9, 1, 2.5, -1, -5, -9])

    def end_step(self, run, metrics):
        self._skills["sorting"] = next(skills)
        return finish_step(self, run, metrics)

    finish_step = Simulated.finish_step
    monkeypatch.setattr(Simulated, "finish_step", end_step)
    return {"eval": {"problems": 100, "every": 1}}


def test_the_last_few_and_the_best_are_kept_even_between_saves(peaked):
    run(overrides={"trainer.keep": {"last": 2, "best": 2}}, **peaked)
    assert kept() == [3, 5, 6, 8]
    assert run("new", {"trainer.steps": 3}, parent="run@best", **peaked)["parent"]["step"] == 3


def test_a_best_that_was_not_kept_is_not_passed_off_by_another(peaked):
    run(**peaked)
    with pytest.raises(InputError, match="was best at step 3, and has no checkpoint of it"):
        run("new", parent="run@best")


@pytest.mark.parametrize("step", [2, 4, 6, 10, 13])
def test_a_branch_with_no_change_is_the_unbroken_run_and_leaves_its_parent_alone(step):
    engineer = {"kind": "engineer", "rounds": 2, "steps": 3, "validation": 1, "values": [4, 5]}
    stages = [{"kind": "imitation", "steps": 2}, {"kind": "frontier", "steps": 5}, engineer]
    whole = run(curriculum=stages)
    before = snapshot("run")
    summary = run("new", curriculum=stages, parent=f"run@{step}")
    assert summary == whole | {"run": "new", "parent": {"run": "run", "step": step, "changes": []}}
    assert events("new") == events("run")
    for name in ("rollouts.jsonl", "held_out.jsonl", "evals/step-000003.jsonl"):
        assert Path("new", name).read_bytes() == Path("run", name).read_bytes()
    assert snapshot("run") == before


def test_a_branch_takes_another_rate_records_it_and_resumes_without_its_parent(cli):
    run()
    changes = {"trainer.learning_rate": 0, "trainer.steps": 10}
    with interrupted_after(7):
        run("new", changes, parent="run@4")
    skill = events("run", "step")[3]["skill"]
    shutil.rmtree("run")
    run("new", changes, parent="run@4")
    assert {step["skill"] for step in events("new", "step")[3:] if "skill" in step} == {skill}
    assert yaml.safe_load(Path("new/config.yaml").read_text())["parent"] == {
        "run": "run",
        "step": 4,
        "changes": ["trainer.steps: 8 -> 10", "trainer.learning_rate: 0.25 -> 0.0"],
    }
    assert cli("train", "new/config.yaml", "--out=new", "--set=trainer.steps=11").code == 0
    assert "A branch of run at step 4" in Path("new/report.html").read_text()


@pytest.mark.parametrize("kind", ["sliding_window", "frontier"])
def test_an_environment_is_added_or_dropped_and_the_others_keep_their_levels(kind):
    blocks = {"curriculum": {"kind": kind, "start": {"sorting": 3, "*": 0}}}
    run(overrides={"trainer.skill": 9}, environments=TWO, **blocks)
    blocks["environments"] = ["sudoku", "sorting"]
    summary = run("new", {"trainer.skill": 9}, parent="run@6", **blocks)
    old, new = (events(folder, "step")[6]["envs"] for folder in ("run", "new"))
    assert list(new) == blocks["environments"]
    assert (new["sorting"]["high"], new["sudoku"]["high"]) == (old["sorting"]["high"], 0)
    assert old["sorting"]["high"] > 3
    # The parent's evaluations were of other problems, so the curve starts at the branch.
    assert [event["step"] for event in events("new", "eval")] == [6, 8]
    assert [row["step"] for row in summary["evals"]] == [6, 8]
    ours, theirs = (
        [line for line in read_lines(f"{folder}/held_out.jsonl") if line["id"] == "sorting"]
        for folder in ("run", "new")
    )
    assert ours == theirs


def test_another_seed_trains_otherwise_on_the_same_held_out_problems():
    run()
    run("new", seed=1, parent="run@4")
    assert read_lines("new/held_out.jsonl") == read_lines("run/held_out.jsonl")
    assert events("new")[:6] == events("run")[:6]
    assert events("new") != events("run")


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        (["frontier"], ["static"], "r" * 8),
        ([{"kind": "imitation", "steps": 4}], ["frontier"], "iiii" + "r" * 8),
        ([{"kind": "imitation", "steps": 2}, "frontier"], ["frontier"], "ii" + "r" * 8),
        (["frontier"], [{"kind": "imitation", "steps": 2}], "rrrrii"),
    ],
)
def test_another_curriculum_takes_over_an_rl_stage_or_begins_its_own(before, after, kinds):
    run(curriculum=before)
    run("new", curriculum=after, parent="run@4")
    assert "".join(step["kind"][0] for step in events("new", "step")) == kinds


@pytest.mark.parametrize(
    ("out", "parent", "changes", "message"),
    [
        ("new", "run@5", {}, "no checkpoint of step 5. It has those of steps 2, 4, 6, 8"),
        ("new", "run@worst", {}, "after @ comes a step"),
        ("new", "absent@2", {}, "there is no folder absent"),
        ("run", "run@2", {}, "never writes to run"),
        ("run/inner", "run@2", {}, "never writes to run"),
        ("child", "run@4", {}, "child holds a branch of run@2"),
        ("run", "child", {}, "run holds another run"),
        ("new", "run", {"trainer.lora": True}, "trainer.lora: must stay None.*gym-core export"),
    ],
)
def test_a_bad_branch_is_named_and_writes_nothing(out, parent, changes, message):
    run()
    run("child", parent="run@2")
    before = snapshot(".")
    with pytest.raises(InputError, match=message):
        run(out, changes, parent=parent)
    assert snapshot(".") == before


def test_a_run_of_the_first_release_is_branched():
    shutil.copytree(ROOT / "tests/cases/released", ".", dirs_exist_ok=True)
    summary = gym_core.train("simulated.yaml", out="new", parent="stopped", overrides=AS_RELEASED)
    assert (as_released(events("new")), summary["parent"]["changes"]) == (events("finished"), [])


def test_eval_and_probe_take_a_checkpoint(cli):
    run(
        overrides={
            "trainer.learning_rate": 1,
            "trainer.skill": 0,
            "eval.every": 2,
            "eval.problems": 40,
        }
    )
    scores = {event["step"]: event["accuracy"] for event in events("run", "eval")}
    assert scores[2] < scores[8]
    for words, step in ((["run@2"], 2), (["--model=run@8"], 8), (["--model=run"], 8)):
        (summary,) = cli("eval", *words, "--json").lines
        assert (summary["model"], summary["accuracy"]) == (f"run@{step}", scores[step])
    early, late = (cli("probe", f"run@{n}", "--json").lines[0] for n in (2, 8))
    assert (
        early["environments"]["sorting"]["frontier"] < late["environments"]["sorting"]["frontier"]
    )
    assert "has no model to export" in cli("export", "run@2", "--out=model").err


def test_compare_tells_a_branch_from_its_parent(cli):
    run("runs/whole")
    run("runs/branch", {"trainer.learning_rate": 0}, parent="runs/whole@4")
    (panel,) = cli("compare", "runs", "--json").lines[0]["panels"]
    assert sorted("parent=runs/whole@4" in group["name"] for group in panel["groups"]) == [0, 1]
