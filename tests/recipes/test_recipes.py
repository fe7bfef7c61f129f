"""Every bundled config, as it is shipped. `make test-recipes test-other-recipes` runs these.

A rehearsal on Ray and vLLM takes minutes, so one stands for each set of configs that are alike.

SmolLM2's config and tokenizer are the real ones. The larger models are those of published_models.
With GYM_CORE_RLVE_PATH, RLVE's files are the real ones too, and else they only have their shape.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

import loopback
import published_models
from gym_core.config.examples import examples
from gym_core.config.source import open_source
from run_folders import events, read_lines
from verl_runs import weights

IN_CI = ("rlve_scaling_400", "engineer_qwen3_4b")
# Each of these takes the path through verl that its twin does, on other environments or hardware.
TWINS = {
    **{name: "rlve_scaling_400" for name in examples() if name.startswith("rlve_")},
    **{name: "early_webshop" for name in examples() if name.startswith("early_")},
    "engineer_baseline": "engineer_qwen3_4b",
}
REHEARSED = [name for name in examples() if TWINS.get(name, name) == name]
OTHERS = [name for name in TWINS if name not in REHEARSED]
CONTEXT = "trainer.overrides.actor_rollout_ref.rollout.max_model_len"
# The tokens of each file's longest prompt in RLVE's commit 73cccd9, in Qwen's vocabulary.
LONGEST = {
    "AIME/AIME24.json": 393,
    "AIME/AIME25.json": 830,
    "BIG-Bench_Extra_Hard/bbeh.json": 5464,
    "OlympiadBench/olympiad_bench.json": 1253,
    "Omega-500/omega-500.json": 4794,
}


def write_json(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(rows))


@pytest.fixture(autouse=True)
def rlve(monkeypatch):
    assert loopback.isolated(), "these tests start Ray, so run them with `make test-recipes`"
    if os.environ.get("GYM_CORE_RLVE_PATH"):
        return
    (root := Path("RLVE")).mkdir()
    (root / "Gym").symlink_to(published_models.PACKAGES / "Gym")
    for file, tokens in LONGEST.items():
        prompts = ["What is 3 + 4?", "Count:" + " word" * (tokens - 2)]
        rows = [{"user_prompt": prompt, "ground_truth": "7"} for prompt in prompts]
        write_json(root / "data/BENCHMARKS" / file, rows)
    parameter = {"B": [7], "X_mod_B": [2], "reference_answer": 9}
    metadata = json.dumps({"environment": "CRT", "config": {"seed": 0, "parameter": parameter}})
    row = {"user_prompt": "Find x = 2 mod 7.", "metadata": metadata}
    write_json(root / "data/HELD-OUT_ENVIRONMENTS/test.json", [row])
    monkeypatch.setenv("GYM_CORE_RLVE_PATH", str(root.absolute()))


def train(name, *options, with_weights=False):
    config, variables = open_source(name, {}).data, dict(os.environ)
    if (model := config.get("model", "").removeprefix("./")) in published_models.MODELS:
        folder = published_models.provide(model, "hub")
        if with_weights:  # a dry run only looks for the file
            (folder / "model.safetensors").touch()
        variables["HF_HUB_CACHE"] = str(Path("hub").absolute())
    if name == "rlve_deepmath":  # the hub's data sets cannot be had offline
        rows = [{"question": f"What is {n} squared?", "final_answer": n * n} for n in range(200)]
        write_json(Path("deepmath.json"), rows)
        options += ("--set=environments.0.settings.path=deepmath.json",)
    allow = ["--allow=executing"] * name.startswith("rlve_scaling")
    command = [sys.executable, "-m", "gym_core", *allow, "train", name, "--out=run", *options]
    return subprocess.run(command, capture_output=True, text=True, env=variables, timeout=1800)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in IN_CI else pytest.mark.slow) for n in REHEARSED]
)
def test_a_bundled_config_is_rehearsed(name):
    done = train(name, "--rehearse", "--json")
    assert done.returncode == 0, done.stderr
    shipped, summary = open_source(name, {}).data, json.loads(done.stdout)
    trainer, steps = shipped["trainer"], events("run", "step")
    stored = yaml.safe_load(Path("run/config.yaml").read_text())["trainer"]
    for limit in {"kind", "max_prompt_tokens", "max_response_tokens", "carry_steps"} & {*trainer}:
        assert stored[limit] == trainer[limit]
    if trainer["kind"] == "verl" and trainer.get("gpus"):
        assert "with rollouts by vllm" in done.stderr
    if trainer.get("carry_steps"):
        assert "groups were unfinished at the checkpoint" in done.stderr
        assert any(step["staleness"] for step in steps)
    if name.startswith("rlve_"):
        scored = {line["id"] for line in read_lines("run/evals/sets/step-000003.jsonl")}
        assert len(scored) == len(LONGEST)
    if name == "engineer_qwen3_4b":
        assert [each["source"] for each in events("run", "round")] == ["initial", "engineer"]
    if name == "engineer_mirror":  # it trains nothing
        assert events("run", "mirror")
        return
    assert "resuming run after step 1" in done.stderr
    if not summary["simulated"]:
        moved = {step["stage"] for step in steps if step.get("grad_norm")}
        assert moved == {step["stage"] for step in steps}
        before, after = weights("run/stand-in"), weights("run/model")
        assert any(not torch.equal(before[key], after[key]) for key in before)


@pytest.mark.slow
@pytest.mark.parametrize("name", OTHERS)
def test_the_twin_of_a_rehearsed_config_passes_a_dry_run(name):
    done = train(name, "--dry-run", "--json", with_weights=True)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["obstacles"] == []
    assert report["verl"]["actor_rollout_ref"]["rollout"]["name"] == "vllm"


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in OTHERS if name.startswith("early_")])
def test_a_twin_makes_its_demonstrations_and_trains_the_simulated_learner_on_them(name):
    """A dry run plays no episode, and the episodes are where these differ from their twin."""
    simulated = ("--set=trainer.kind=simulated", "--set=curriculum.summaries=null")
    done = train(name, "--rehearse", "--json", *simulated)
    assert done.returncode == 0, done.stderr
    assert {step["kind"] for step in events("run", "step")} == {"imitate"}


@pytest.mark.parametrize("mode", ["--dry-run", "--rehearse"])
def test_a_context_of_32768_is_too_small_for_rlves_benchmarks(mode):
    done = train("rlve_8gpu", mode, f"--set={CONTEXT}=32768")
    assert done.returncode == 2
    assert "the benchmark rlve/aime24 is scored whole" in done.stderr
    assert f"raise {CONTEXT}" in done.stderr
    assert not Path("run/verl.log").exists()
