"""Agents' programs on real Ray and verl."""

import sys
from pathlib import Path

import pytest
import torch

import learning
import tiny_model
from run_folders import ROOT, events, read_lines
from verl_runs import config, on_local, train, weights

pytestmark = pytest.mark.slow


def test_a_program_with_a_sub_agent_and_one_that_never_calls_train_as_on_the_local_trainer():
    sorting = {"name": "sorting", "settings": {"start": 2}, "params": {"max_value": 19}}
    program = ["python", "-S", str(ROOT / "tests/programs.py")]
    entries = [
        {**sorting, "agent": [*program, "doubting"]},
        {**sorting, "id": "silent", "agent": [*program, "failing", "nothing", "0"]},
        {**sorting, "id": "with_tools", "tools": ["double"]},
    ]
    blocks = {"environments": entries, "limits": {"error_share": 1}, "sample_groups": "all"}
    blocks |= {"plugins": [str(ROOT / "tests/verl_plugins.py")]}
    blocks["eval"] = {"every": 0, "problems": 2, "levels": 0}
    trainer = {"algorithm": "grpo", "prompts": 8, "rollouts": 4, "steps": 2, "learning_rate": 1e-4}
    model = learning.unsure_sorter(Path("sorter"))
    on_local(config(model, {"kind": "static", "levels": 0}, trainer, **blocks), "local")
    train()
    assert Path("run/rollouts.jsonl").read_text() == Path("local/rollouts.jsonl").read_text()
    for ours, theirs in zip(events("run", "step"), events("local", "step"), strict=True):
        assert ours["grad_norm"] == pytest.approx(theirs["grad_norm"], rel=1e-3)
    torch.testing.assert_close(weights("run/model"), weights("local/model"), rtol=0, atol=2e-5)
    lines = read_lines("run/rollouts.jsonl")
    assert {line["status"] for line in lines if line["id"] == "silent"} == {"error"}
    assert len({line["reward"] for line in lines if len(line["turns"]) == 3}) > 1


def test_the_example_on_the_openai_and_mcp_packages_is_rehearsed():
    changes = (f"model={tiny_model.save_bytes('bytes')}", "trainer.kind=verl", "trainer.gpus=0")
    changes += ("trainer.max_prompt_tokens=4000", "trainer.rollout=vllm", "trainer.cpu_ranks=1")
    command = [sys.executable, "-m", "gym_core", "train", ROOT / "examples/agent/agent.yaml"]
    train(*command, *(f"--set={each}" for each in changes), "--rehearse", "--out=run")
    assert all(step["grad_norm"] > 0 and not step["errors"] for step in events("run", "step"))
    assert all(line["answered"] for line in read_lines("run/rollouts.jsonl"))
