"""Branches of a real run, and its checkpoints as models."""

from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import gym_core
import tiny_model
from run_folders import ROOT, events, read_lines, snapshot


@pytest.fixture(scope="module", params=[None, {"rank": 2}], ids=["full", "lora"])
def parent(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent")
    trainer = {"kind": "local", "gpus": 0, "steps": 4, "prompts": 2, "rollouts": 4, "keep": 9}
    trainer |= {"max_response_tokens": 4, "learning_rate": 1e-2, "save_every": 2}
    config = {
        "model": tiny_model.save_bytes(folder / "bytes"),
        "plugins": [str(ROOT / "tests/odd_reward.py")],
        "environments": ["sorting"],
        "curriculum": [{"kind": "imitation", "steps": 2, "batch": 2}, "frontier"],
        "reward": "odd",
        "eval": {"every": 2, "problems": 3, "levels": 0, "temperature": 1},
        "trainer": {**trainer, "lora": request.param},
    }
    gym_core.train(config, out=folder / "run", quiet=True)
    return config, folder / "run"


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


@pytest.mark.parametrize("step", [2, 4])
def test_a_branch_with_no_change_ends_with_the_weights_and_metrics_of_the_unbroken_run(
    parent, step
):
    config, run = parent
    before = snapshot(run)
    gym_core.train(config, out="new", parent=f"{run}@{step}", quiet=True)
    assert all(event["grad_norm"] > 0 for event in events("new", "step"))
    assert events("new") == events(run)
    torch.testing.assert_close(weights("new/model"), weights(run / "model"), rtol=0, atol=0)
    assert snapshot(run) == before


def test_a_checkpoint_is_exported_and_evaluated_as_the_model_that_it_was(parent, cli):
    config, run = parent
    gym_core.train(config, out="short", overrides={"trainer.steps": 2}, quiet=True)
    assert cli("export", f"{run}@4", "--out=model").code == 0
    torch.testing.assert_close(weights("model"), weights("short/model"), rtol=0, atol=0)
    assert "give --overwrite" in cli("export", f"{run}@6", "--out=model").err
    assert "is no model's folder" in cli("export", run, "--out=short", "--overwrite").err
    assert cli("eval", f"{run}@4", "--out=eval").code == 0
    asked, logged = read_lines("eval/responses.jsonl"), read_lines(run / "evals/step-000004.jsonl")
    assert [line["response"] for line in asked] == [line["response"] for line in logged]


def test_a_branch_takes_another_rate(parent, cli):
    config, run = parent
    gym_core.train(config, out="new", parent=f"{run}@4", overrides={"trainer.learning_rate": 0})
    cli("export", f"{run}@4", "--out=model")
    torch.testing.assert_close(weights("new/model"), weights("model"), rtol=0, atol=0)


def test_a_kl_term_that_a_branch_turns_on_is_measured_from_the_branch(parent):
    config, run = parent
    gym_core.train(config, out="new", parent=f"{run}@4", overrides={"trainer.kl": 0.1}, quiet=True)
    first, second = (event["kl"] for event in events("new", "step")[4:])
    assert first == pytest.approx(0, abs=1e-9)
    assert second > 1e-6
