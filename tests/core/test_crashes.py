"""Real signals and real write errors, in processes of their own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from random import Random
from threading import Thread

import pytest
import yaml

from gym_core.records import files
from gym_core_simulated.trainer import Simulated
from run_folders import ROOT, events, rehearse

pytestmark = pytest.mark.slow

ENGINEER = {"kind": "engineer", "rounds": 3, "steps": 2, "validation": 1, "values": [4, 5]}
CONFIG = {
    "plugins": [str(ROOT / "tests/odd_reward.py")],
    "environments": ["sorting"],
    "curriculum": [
        {"kind": "imitation", "steps": 3, "batch": 2},
        {"kind": "sliding_window", "steps": 5, "min_prompts": 2, "threshold": 0.5},
        {**ENGINEER, "max_tokens": 100, "variant": "v4"},
    ],
    "reward": "odd",
    "eval": {"every": 4, "problems": 2, "levels": 0, "temperature": 1},
}
# In the order in which they follow a step: the steps that they follow, and about how many calls
# they make. The stages end after steps 3, 8, 10, 12 and 14.
SAVES = (3, 6, 8, 9, 10, 12, 14)
PLACES = {
    "TrainingRun.evaluate": ((0, 3, 4, 8, 10, 12, 14), 40),
    "RunFolder.save": (SAVES, 12),
    "RunFolder.prune": (SAVES, 3),
    "RunFolder.start": (SAVES, 6),
    "TrainingRun.context": ((3, 8, 10, 12), 5),
    "consult": ((10, 12), 20),
    "RunFolder.write_round": ((8, 10, 12), 6),
    "TrainingRun.draw": (range(3, 14), 200),
    "TrainingRun.end_step": (range(14), 10),
    "RunFolder.export": ((14,), 2),
}


def kills(rng):
    """Two in each place, in the order of the run. Each start follows a kill, so needs no step."""
    chosen = [
        (rng.choice(steps), rank, name, rng.randrange(calls))
        for rank, (name, (steps, calls)) in [*enumerate(PLACES.items())] * 2
    ]
    return [
        {"act": "kill", "step": step * (name != "RunFolder.start"), "within": name, "calls": calls}
        for step, _, name, calls in sorted(chosen)
    ]


OTHERS = [
    {"act": "term", "step": 4, "within": "TrainingRun.draw", "calls": 5},
    {"act": "fill", "step": 5, "within": "TrainingRun.draw", "calls": 0},
    {"act": "twice", "step": 6, "within": "TrainingRun.end_step", "calls": 6},
    {"act": "ctrl-c", "step": 7, "within": "TrainingRun.record", "calls": 0},
    {"act": "hangups", "step": 10, "within": "TrainingRun.evaluate", "calls": 0},
    {"act": "term", "step": 10, "within": "consult", "calls": 0},
]


@pytest.fixture(scope="module", params=["simulated", "local"])
def runs(request, tmp_path_factory):
    """The folder, and what came of each attempt, by the run that it belongs to."""
    folder = tmp_path_factory.mktemp(request.param)
    trainer = {"kind": request.param, "prompts": 2, "rollouts": 4, "save_every": 3}
    trainer["keep"] = {"last": 2, "best": 1}
    config = {**CONFIG, "trainer": trainer}
    if request.param == "local":
        import tiny_model

        config["model"] = tiny_model.save_bytes(folder / "bytes")
        trainer |= {"gpus": 0, "max_response_tokens": 4, "learning_rate": 1e-3, "kl": 0.1}
    else:  # so that a log is what fills the disk
        config["sample_groups"], trainer["rollouts"] = 8, 64
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    plans = {"killed": [*kills(Random(0)), {}], "stopped": [*OTHERS, {}]}
    attempts = [{**each, "out": out} for out, plan in plans.items() for each in plan]
    done = subprocess.run(
        [sys.executable, ROOT / "tests/mishaps.py", "config.yaml"],
        input=json.dumps(attempts),
        cwd=folder,
        env={**os.environ, "TOKENIZERS_PARALLELISM": "false"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    results = iter(json.loads(done.stdout))
    return folder, {out: [next(results) for _ in plan] for out, plan in plans.items()}


def contents(run):
    """Every file but those with timings or the folder's name, and the checkpoint's own record."""
    varying = ("metrics.jsonl", "summary.json", "state.json", "report.html")
    paths = [path for path in run.rglob("*") if path.is_file() and path.name not in varying]
    paths = [path for path in paths if "earlier" not in path.parts]
    summary = json.loads((run / "summary.json").read_text())
    states = sorted(run.glob("checkpoint/*/state.json"))
    return {
        **{str(path.relative_to(run)): path.read_bytes() for path in paths},
        "metrics": events(run),
        "summary": {**summary, "run": None, "model": None, "report": None},
        "states": [json.loads(state.read_text())["state"] for state in states],
    }


@pytest.mark.long
def test_a_run_killed_at_twenty_points_ends_as_one_that_never_was(runs):
    folder, results = runs
    *killed, last = results["killed"]
    assert [each["code"] for each in killed] == [-signal.SIGKILL] * 20
    assert last["code"] == 0, last["printed"]
    stacks = [each["printed"].rpartition("mishap in")[2].split() for each in killed]
    for place in ("RunFolder.save", "TrainingRun.context", "consult"):
        assert any(place in stack for stack in stacks)
    assert any(".partial" in each["checkpoints"] for each in killed)
    scores = {event["step"]: event["accuracy"] for event in events(folder / "whole", "eval")[1:]}
    kept = {max(scores, key=scores.get), 12, 14}
    assert last["checkpoints"] == [f"step-{step:06d}" for step in sorted(kept)]
    assert len(kept) == 3
    assert contents(folder / "killed") == contents(folder / "whole")
    assert any(step.get("trained_groups") for step in events(folder / "whole"))


def test_a_signal_saves_the_step_under_way_and_a_second_one_exits_at_once(runs):
    term, _, twice, ctrl_c, hangup, in_engineers_turn, _ = runs[1]["stopped"]
    ends = [
        (each["code"], each["steps"], each["checkpoints"][-1]) for each in (term, ctrl_c, hangup)
    ]
    assert ends == [(143, 5, "step-000005"), (130, 8, "step-000008"), (129, 10, "step-000010")]
    assert (twice["code"], twice["checkpoints"][-1]) == (143, "step-000006")
    assert (in_engineers_turn["code"], in_engineers_turn["steps"]) == (143, 10)
    assert "Send the signal again" in term["printed"]
    assert not any("Traceback" in each["printed"] for each in runs[1]["stopped"])


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint_alone(runs):
    full = runs[1]["stopped"][1]
    assert (full["code"], full["checkpoints"][-1]) == (1, "step-000005")
    message = full["printed"].splitlines()[-1]
    assert "File too large" in message
    assert "step-000005 is whole" in message


def test_a_run_stopped_by_signals_and_a_full_disk_ends_as_one_that_never_was(runs):
    assert contents(runs[0] / "stopped") == contents(runs[0] / "whole")


def test_resuming_unpickles_nothing(runs):
    folder, results = runs
    assert all("resuming" in each["printed"] for each in results["stopped"][1:])
    assert not any("unpickled" in each["printed"] for each in results["stopped"])
    saved = [path for path in (folder / "stopped/checkpoint").rglob("*") if path.is_file()]
    assert {path.suffix for path in saved} <= {".json", ".safetensors"}


def test_handlers_are_put_back_and_a_thread_installs_none(monkeypatch):
    def handlers():
        return [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]

    before, seen = handlers(), []
    monkeypatch.setattr(Simulated, "begin", lambda *args: seen.append(handlers()))
    rehearse("main")
    thread = Thread(target=rehearse, args=["thread"])
    thread.start()
    thread.join()
    assert seen[0] != before == seen[1] == handlers()
    assert Path("thread/summary.json").exists()


def test_a_folder_is_on_the_disk_before_its_name_and_then_its_name_is(monkeypatch):
    Path("new/inner").mkdir(parents=True)
    Path("new/inner/file").touch()
    inodes = {
        Path(name).stat().st_ino: name for name in ("new/inner/file", "new/inner", "new", ".")
    }
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((inodes[os.fstat(fd).st_ino], Path("final").exists()))
    )
    files.publish(Path("new"), Path("final"))
    assert set(synced[:-1]) == {("new/inner/file", False), ("new/inner", False), ("new", False)}
    assert synced[-1] == (".", True)
