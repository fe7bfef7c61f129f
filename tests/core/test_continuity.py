"""A curve or a comparison never joins two data sets or two graders, and no file is lost."""

import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import gym_core
from gym_core.config.plan import resolve
from gym_core.config.source import open_source
from gym_core.records.checkpoints import Reference
from gym_core_simulated.trainer import Simulated
from memorising import config, numbers
from run_folders import events, interrupted_after, read_lines, rehearse, snapshot

GRADER = """import gym_core
{extra}
@gym_core.grader
def mine(answer, gold):
    return {rule}
"""


def graded(out, steps, rule="answer == gold", extra="", seed=0):
    """In a process of its own, since the plugin file is edited."""
    Path("own.py").write_text(GRADER.format(rule=rule, extra=extra))
    rows = ({"question": f"Say {n}", "answer": str(n)} for n in range(40))
    Path("d.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    entry = {"name": "dataset", "settings": {"path": "d.jsonl", "grader": "mine"}}
    given = {"plugins": "own.py", "environments": [entry], "curriculum": "static", "seed": seed}
    given |= {"eval": {"every": 1, "levels": 0}, "limits": {"workers": 1}}
    given["trainer"] = {"kind": "simulated", "skill": 0, "steps": steps, "prompts": 2}
    Path("c.yaml").write_text(json.dumps(given))
    command = [sys.executable, "-B", "-m", "gym_core", "train", "c.yaml", f"--out={out}", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return [row["step"] for row in json.loads(done.stdout)["evals"]], done.stderr


@pytest.mark.slow
def test_a_grader_that_now_judges_otherwise_starts_a_new_curve_and_a_panel_of_its_own(cli):
    graded("a", 1)
    steps, _ = graded("a", 2, "gold == answer")  # other code, and the same verdicts
    assert steps == [0, 2]
    graded("b", 2, "gold == answer", "# a remark\nclass Unrelated: ...", seed=1)
    assert len(cli("compare", "a", "b", "--json").lines[0]["panels"]) == 1
    before = read_lines("a/evals/step-000002.jsonl")
    steps, said = graded("a", 3, "True")
    assert (steps, "dataset is graded otherwise" in said) == ([2, 3], True)
    assert read_lines("a/earlier/attempt-1/evals/step-000002.jsonl") == before
    panels = cli("compare", "a", "b", "--json").lines[0]["panels"]
    starts = sorted(each["groups"][0]["curve"][0]["flops"] for each in panels)
    assert starts == [0, sum(step["flops"] for step in events("a", "step")[:2])]


def test_runs_on_two_versions_of_a_file_are_not_compared_as_seeds_of_one_method(cli):
    for seed, values in enumerate([range(60), range(100, 160)]):
        given = config(seed, environments=[numbers("other", values)])
        given["eval"]["environments"] = ["few"]
        gym_core.train(given, out=f"runs/{seed}", quiet=True)
    (panel,) = cli("compare", "runs", "--json").lines[0]["panels"]
    assert [group["name"].partition("=")[0] for group in panel["groups"]] == ["rows", "rows"]


@pytest.mark.slow
def test_a_sweep_refuses_a_file_that_has_changed_and_a_folder_that_is_not_its_own(cli):
    Path("c.yaml").write_text(json.dumps(config()))
    Path("mine").mkdir()
    Path("mine/compare.html").write_text("my own")
    assert "not a sweep folder" in cli("sweep", "c.yaml", "--out=mine").err
    assert [path.name for path in Path("mine").iterdir()] == ["compare.html"]
    assert cli("sweep", "c.yaml", "--seeds=0", "--out=grid").code == 0
    numbers("rows", range(1, 61))
    before, result = snapshot("grid"), cli("sweep", "c.yaml", "--seeds=0-1", "--out=grid")
    assert (result.code, snapshot("grid")) == (2, before)
    assert "the file of rows has changed" in result.err


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report run --out", "a.html"),
        ("compare run --html", "a.html"),
        ("compare run --plot", "a.svg"),
        pytest.param("compare run --plot", "a.png", marks=pytest.mark.full),
    ],
)
def test_a_page_or_a_plot_replaces_only_its_own_kind(cli, command, name):
    rehearse(overrides={"trainer.steps": 1})
    assert [cli(*command.split(), name).code for _ in range(2)] == [0, 0]
    shutil.copy("run/metrics.jsonl", name)
    assert "choose another" in cli(*command.split(), name).err
    assert Path(name).read_bytes() == Path("run/metrics.jsonl").read_bytes()


def test_a_resume_keeps_what_was_logged_after_the_checkpoint():
    with interrupted_after(11):
        rehearse()
    stopped = events()
    rehearse()
    assert [event["step"] for event in events("run/earlier/attempt-1")] == [11]
    assert events()[: len(stopped)] == stopped


@pytest.mark.parametrize("linking", [True, False])
def test_a_branch_starts_from_a_checkpoint_that_its_parent_prunes_meanwhile(monkeypatch, linking):
    rehearse("parent", {"trainer.steps": 2})
    skills, start = (
        Path("parent/checkpoint/step-000002/trainer/skills.json").read_text(),
        Simulated.__init__,
    )

    def slow_to_load(*given):
        shutil.rmtree("parent/checkpoint/step-000002")
        start(*given)

    def across_file_systems(*_):
        raise OSError(18, "Invalid cross-device link")

    monkeypatch.setattr(Simulated, "__init__", slow_to_load)
    if not linking:
        monkeypatch.setattr("os.link", across_file_systems)
    rehearse("child", {"trainer.steps": 3, "trainer.keep": 2}, "parent")
    assert Path("child/checkpoint/step-000002/trainer/skills.json").read_text() == skills
    assert not list(Path("child").glob("*.partial"))


@pytest.mark.slow
def test_the_last_checkpoint_of_a_run_that_saves_at_every_step_can_always_be_held():
    rehearse("run", {"trainer.steps": 1})
    more = {"trainer.steps": 60, "trainer.save_every": 1, "eval.every": 0}
    (parent := threading.Thread(target=rehearse, args=("run", more))).start()
    steps = set()
    while parent.is_alive():
        held = Reference.of("run").held(Path("held"))
        assert held.saved["state"]["step"] == held.step
        assert (held.path / "trainer/skills.json").exists()
        steps.add(held.step)
        shutil.rmtree("held")
    assert len(steps) > 1


def test_a_stored_config_gives_another_algorithm_that_algorithms_clipping():
    rehearse(overrides={"trainer.steps": 1, "trainer.algorithm": "grpo"})
    rehearse("own", {"trainer.steps": 1, "trainer.algorithm": "grpo", "trainer.clip_low": 0.1})
    sources = (
        open_source(f"{run}/config.yaml", {"trainer.algorithm": "gspo"}) for run in ("run", "own")
    )
    assert [resolve(each.data).trainer_settings.clip[0] for each in sources] == [3e-4, 0.1]


def test_a_changed_config_is_told_the_command_that_resumes_the_run_as_it_was(cli):
    rehearse(overrides={"trainer.steps": 1})
    said = cli("train", "frontier", "--out=run").err
    assert "`gym-core train run/config.yaml --out run` resumes it" in " ".join(said.split())
    assert cli("train", "run/config.yaml", "--out", "run").code == 0
