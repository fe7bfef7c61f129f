"""Ordinary slips lose no result, and mix up none."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest
import yaml

import gym_core
from gym_core import InputError
from gym_core_simulated.trainer import Simulated
from run_folders import ROOT, events, interrupted_after, read_lines, rehearse, snapshot

SAMPLED = {"problems": 20, "temperature": 1, "every": 4}


def test_a_finished_run_without_its_checkpoint_is_left_as_it_is():
    summary = rehearse()
    shutil.rmtree("run/checkpoint")
    before = snapshot("run")
    assert rehearse() == summary
    with pytest.raises(InputError, match="results up to step 12, and has lost its last checkpoint"):
        rehearse(overrides={"trainer.steps": 20})
    with pytest.raises(InputError, match="another config"):
        rehearse(seed=1)
    assert snapshot("run") == before


@pytest.mark.parametrize(
    ("gone", "every"),
    [("checkpoint", 4), ("checkpoint", 0), ("checkpoint/step-*", 4), ("checkpoint/step-000008", 4)],
)
def test_a_stopped_run_that_has_lost_its_last_checkpoint_is_refused(gone, every):
    changes = {"trainer.save_every": every, "trainer.keep": 2}
    with interrupted_after(9):
        rehearse(overrides=changes)
    for folder in Path("run").glob(gone):
        shutil.rmtree(folder)
    before = snapshot("run")
    with pytest.raises(InputError, match="results up to step 9, and has lost"):
        rehearse(overrides=changes)
    assert snapshot("run") == before


def test_a_run_that_never_had_a_checkpoint_starts_afresh_and_keeps_its_logs():
    with interrupted_after(3):
        rehearse()
    first = events()
    assert rehearse(seed=1)["steps"] == 12
    assert events("run/earlier/attempt-1") == first
    assert Path("run/earlier/attempt-1/evals/step-000000.jsonl").exists()
    rehearse("whole", seed=1)
    assert events() == events("whole")


@pytest.mark.parametrize("log", ["metrics.jsonl", "rollouts.jsonl"])
@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda path: os.truncate(path, 300), "is shorter"),
        (Path.unlink, "is gone"),
        (
            lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b" \n")),
            "has been edited",
        ),
    ],
    ids=["cut", "deleted", "edited"],
)
def test_a_log_with_a_hole_is_refused_and_a_branch_goes_on(log, spoil, fault, caplog):
    with interrupted_after(11):
        rehearse()
    spoil(Path("run", log))
    before = snapshot("run")
    with pytest.raises(InputError, match=f"{log} {fault}.*--from run --out NEW"):
        rehearse()
    assert snapshot("run") == before
    assert gym_core.train("run/config.yaml", out="new", parent="run", quiet=True)["steps"] == 12
    assert f"{log} has lost lines" in caplog.text


def test_an_edited_generator_changes_neither_the_held_out_problems_nor_their_sampling(monkeypatch):
    frozen = {"trainer.learning_rate": 0}
    with interrupted_after(10):
        rehearse(overrides=frozen, eval=SAMPLED)
    sorting = type(gym_core.make("sorting"))
    generate = sorting.generate
    monkeypatch.setattr(sorting, "generate", lambda s, p, rng: generate(s, p, Random(rng.random())))
    rehearse(overrides=frozen, eval=SAMPLED)
    first, last = (read_lines(f"run/evals/step-{step:06d}.jsonl") for step in (0, 12))
    assert [line | {"step": 0} for line in last] == first


TESTED = """
import json, pathlib
from gym_core import Task
from gym_core_algorithms.sorting import Sorting

class Tested(Sorting):
    def benchmark(self):
        for numbers in json.loads(pathlib.Path("test.json").read_text()):
            yield Task(self.id, 0, self.task(0).params, 0, 0), self.load({"numbers": numbers})
"""


@pytest.mark.slow
@pytest.mark.parametrize("edited", [[[2, 1]], [[2, 1], [4, 3], [6, 5]], [[2, 1], [9, 3]]], ids=str)
def test_an_edited_test_file_does_not_change_a_resumed_runs_problems(edited, caplog):
    Path("tested.py").write_text(TESTED)
    blocks = {"plugins": ["tested.py"], "eval": {"benchmark": "tested"}}
    Path("test.json").write_text("[[2, 1], [4, 3]]")
    rehearse(overrides={"trainer.steps": 2}, **blocks)
    Path("test.json").write_text(json.dumps(edited))
    rehearse(overrides={"trainer.steps": 4}, **blocks)
    last = read_lines("run/evals/step-000004.jsonl")
    assert [line["problem"]["numbers"] for line in last] == [[2, 1], [4, 3]]
    assert "keeps those that it stored" in caplog.text


def test_stored_problems_that_no_longer_load_stop_a_resume_and_not_a_branch():
    rehearse(overrides={"trainer.steps": 2})
    stored = Path("run/held_out.jsonl")
    stored.write_text(stored.read_text().replace('"numbers"', '"renamed"'))
    with pytest.raises(InputError, match="held-out problems no longer load"):
        rehearse()
    assert rehearse("new", parent="run")["evals"][0]["step"] == 2


def train(*changes, **options):
    """Its verifier prints, in a worker."""
    Path("noisy.py").write_text(
        "from gym_core_algorithms.sorting import Sorting\n"
        "class Noisy(Sorting):\n"
        "    def verify(self, problem, answer):\n"
        "        print('verifying', flush=True)\n"
        "        return super().verify(problem, answer)\n"
    )
    command = [sys.executable, "-m", "gym_core", "--plugin", "noisy.py", "train", "frontier"]
    changes = ("environments=noisy", "eval.problems=4", "trainer.steps=3", *changes)
    return subprocess.Popen([*command, "--out=run", *(f"--set={c}" for c in changes)], **options)


@pytest.mark.slow
@pytest.mark.parametrize("opened", [os.pipe, pty.openpty])
def test_a_closed_pipe_or_terminal_does_not_stop_training(opened):
    ours, theirs = opened()
    with train(stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.read(ours, 1)
        os.close(ours)
    summary = json.loads(Path("run/summary.json").read_text())
    assert (process.returncode, summary["steps"], summary["errors"]) == (0, 3, {})


def test_a_hangup_that_is_ignored_stays_ignored(monkeypatch):
    monkeypatch.setattr(Simulated, "begin", lambda *args: signal.raise_signal(signal.SIGHUP))
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert rehearse()["steps"] == 12
    finally:
        signal.signal(signal.SIGHUP, before)


def test_configs_of_one_name_get_a_folder_each_and_find_it_again():
    def run(folder, steps):
        Path(folder).mkdir(parents=True, exist_ok=True)
        config = yaml.safe_load((ROOT / "configs/frontier.yaml").read_text())
        config |= {"eval": {"problems": 2}, "trainer": {"kind": "simulated", "steps": steps}}
        Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
        return gym_core.train(f"{folder}/config.yaml", quiet=True)["run"]

    first = [run("a", 1), run("b", 2), run("c/b", 3)]
    assert first[:2] == ["runs/config-seed0", "runs/b-config-seed0"]
    assert [len(events(folder, "step")) for folder in first] == [1, 2, 3]
    shutil.rmtree(first[0])
    assert [run("c/b", 4), run("b", 4)] == first[:0:-1]
