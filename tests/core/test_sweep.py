"""`gym-core sweep`."""

import json
import os
from pathlib import Path

import pytest
import yaml

import gym_core
from gym_core.training import grid
from run_folders import events

CONFIG = {"environments": "sorting", "eval": {"problems": 8}}
CONFIG |= {"curriculum": [{"kind": "imitation", "steps": 2}, "frontier"]}
CONFIG |= {"trainer": {"kind": "simulated", "steps": 3}}
FRAGILE = """
from pathlib import Path
from gym_core import Reward

class Fragile(Reward):
    def value(self, rollout, state):
        return float("nan") if Path("broken").exists() else rollout.verdict.score
"""


@pytest.fixture(autouse=True)
def config(in_empty_folder):
    Path("gym.yaml").write_text(json.dumps(CONFIG))


@pytest.mark.slow
def test_it_shares_a_warm_start_survives_a_failure_resumes_and_compares(cli):
    Path("fragile.py").write_text(FRAGILE)
    Path("broken").touch()
    command = ["--plugin=fragile.py", "sweep", "gym.yaml", "--vary=reward=rlve,fragile"]
    command += ["--seeds=3-4", "--jobs=2", "--out=grid", "--json"]
    first = cli(*command)
    assert (first.code, "2 of 4 runs failed" in first.err) == (1, True)
    (sound,) = Path("grid/runs").glob("rlve-*-seed4")
    written = (sound / "metrics.jsonl").stat().st_mtime_ns

    Path("broken").unlink()
    second = cli(*command)
    assert second.code == 0
    (panel,) = json.loads(second.out)["panels"]
    assert [len(group["runs"]) for group in panel["groups"]] == [2, 2]
    limits = yaml.safe_load((sound / "config.yaml").read_text())["limits"]
    assert 1 <= limits["workers"] <= max(1, os.cpu_count() // 2)
    assert len(list(Path("grid/warm").iterdir())) == 2
    assert (sound / "metrics.jsonl").stat().st_mtime_ns == written
    gym_core.train({**CONFIG, "seed": 4}, out="alone", quiet=True)
    assert events(sound) == events("alone")

    other = cli("sweep", "gym.yaml", "--vary=trainer.rollouts=3", "--seeds=4", "--out=grid")
    assert (other.code, len(list(Path("grid/warm").iterdir()))) == (0, 2)


@pytest.mark.parametrize(
    ("key", "values", "starts"),
    [
        ("trainer.rollouts", [2, 4], 1),
        ("curriculum.1", ["static", {"kind": "sliding_window", "threshold": 0.6}], 1),
        ("trainer.learning_rate", [0.1, 0.2], 2),  # this imitation has no rate of its own
        ("curriculum.0.steps", [1, 2], 2),
        ("curriculum", ["static", "frontier"], 0),
    ],
)
def test_only_runs_that_would_have_the_same_warm_start_share_it(key, values, starts):
    warm, runs = grid.jobs("gym.yaml", {}, {key: values}, [0], Path("grid"))
    assert (len(warm), len({each.folder for each in runs})) == (starts, 2)


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("--vary=trainer.rollouts=4,0", "trainer.rollouts"),
        ("--vary=trainer.rollouts=4,4", "twice"),
        ("--vary=trainer.rollouts", "KEY=A,B"),
        ("--vary=seed=1,2", "--seeds"),
        ("--seeds=4-1", "0-4"),
    ],
)
def test_a_fault_is_named_before_anything_trains(cli, option, said):
    result = cli("sweep", "gym.yaml", option, "--out=grid")
    assert (result.code, said in result.err, Path("grid").exists()) == (2, True, False)
