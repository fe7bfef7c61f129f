"""RL makes a tiny transformer better, and a broken update does not."""

import pytest
import torch

import gym_core
import learning
from gym_core.config.trainer_settings import PRESETS
from gym_core_models import credit
from run_folders import ROOT

pytestmark = pytest.mark.slow

NIM = {
    "plugins": str(ROOT / "tests/verl_plugins.py"),
    "environments": "nim",
    "curriculum": "static",
    "eval": {"every": 0, "problems": 70, "levels": 0, "temperature": 1},
}


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    return learning.unsure_sorter(tmp_path_factory.mktemp("sorter"))


def train(model, blocks=(), **trainer):
    """The gain in held-out accuracy, and the summary."""
    config = {**learning.SORTING, **dict(blocks), "model": model}
    config["trainer"] = {**learning.TRAINER, "kind": "local", **trainer}
    summary = gym_core.train(config, out="run", quiet=True)
    print("gain", gain := summary["evals"][-1]["change"])
    return gain, summary


@pytest.mark.parametrize("algorithm", [*PRESETS])
def test_reinforcement_raises_held_out_accuracy_and_the_window(sorter, algorithm):
    size = {"prompts": 128} if algorithm == "batch_baseline" else {}
    gain, summary = train(sorter, algorithm=algorithm, **size)
    assert gain > learning.GAIN
    assert summary["envs"]["sorting"]["high"] >= 1


def test_frontiers_own_update_raises_held_out_accuracy(sorter):
    gain, _ = train(sorter, {"curriculum": "frontier"}, prompts=8)
    assert gain > learning.GAIN


def test_multi_turn_grpo_raises_held_out_success():
    player = learning.unsure_player("player")
    assert (
        train(player, NIM, algorithm="grpo", prompts=8, steps=20, learning_rate=6e-4)[0]
        > learning.GAIN
    )


@pytest.mark.parametrize("algorithm", ["grpo", "dapo"])
def test_with_the_advantage_flipped_the_same_run_gets_worse(sorter, monkeypatch, algorithm):
    levelled = credit.levelled
    monkeypatch.setattr(credit, "levelled", lambda *given: [-each for each in levelled(*given)])
    gain, summary = train(sorter, algorithm=algorithm)
    assert gain < -0.1
    assert summary["envs"]["sorting"]["high"] == 0


def test_with_no_update_the_same_run_gains_nothing(sorter):
    assert abs(train(sorter, learning_rate=0)[0]) < learning.GAIN / 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("settings", [{}, {"kl": 0.01, "lora": True, "learning_rate": 2e-3}])
def test_training_on_a_gpu_learns_and_resumes(sorter, settings):
    train(sorter, gpus=1, steps=10, gradient_checkpointing=True, **settings)
    assert train(sorter, gpus=1, **settings)[0] > learning.GAIN
