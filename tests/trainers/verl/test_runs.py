"""Whole runs on real Ray and verl, held to those of `local`. Each start takes about a minute."""

import shlex
import sys
from pathlib import Path

import pytest
import torch

import gym_core
import learning
from run_folders import ROOT, events, read_lines, snapshot
from verl_plugins import Nim, Pile
from verl_runs import COMMAND, WARM_START, config, on_local, saved_step, train, weights


def assert_same_as_local(files=("rollouts.jsonl", "checkpoint/live/answers.json")):
    for ours, theirs in zip(events("run"), events("local"), strict=True):
        for name in {"loss", "grad_norm", "kl", "observation_loss"} & set(theirs):
            assert ours.pop(name) == pytest.approx(theirs.pop(name), rel=1e-3, abs=1e-5)
        # With several updates in a step, `local` measures it as they go.
        assert ours.pop("entropy", 0) == pytest.approx(theirs.pop("entropy", 0), rel=0.1)
        ours.pop("rollout_gap", None)
        for name in {"trained_tokens", "flops"} & set(theirs):  # `local` computes shared ones once
            assert 0.8 * theirs[name] <= ours.pop(name) <= 20 * theirs.pop(name)
        for id, own in theirs.get("sets", {}).items():
            assert ours["sets"][id].pop("entropy") == pytest.approx(own.pop("entropy"), abs=1e-3)
        assert ours == theirs
    for name in files:
        assert Path("run", name).read_text() == Path("local", name).read_text()
    torch.testing.assert_close(weights("run/model"), weights("local/model"), rtol=0, atol=2e-5)


@pytest.fixture(scope="module")
def warm(untrained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return on_local(config(untrained, WARM_START, {}), folder / "run")["model"]


@pytest.mark.slow
def test_uneven_grpo_updates_on_environments_that_hang_equal_the_local_trainers(untrained):
    """verl is given only the informative groups, and each turn as a row of its own."""
    blocks = {"plugins": [str(ROOT / "tests/verl_plugins.py")], "sample_groups": 11}
    blocks |= {"environments": ["stalling_nim", "echo"], "limits": {"verify_seconds": 1}}
    blocks["eval"] = {"every": 0, "problems": 4, "levels": 0, "temperature": 1}
    brief = {**WARM_START, "steps": 18, "batch": 16}
    warm = on_local(config(untrained, brief, {}, **blocks), "warm")["model"]
    trainer = {"algorithm": "grpo", "prompts": 11, "rollouts": 3, "updates_per_step": 3}
    trainer |= {"learning_rate": 1e-4, "steps": 100, "tokens": 450, "mask_cut_off": True}
    on_local(config(warm, {"kind": "static", "levels": 0}, trainer, **blocks), "local")
    train()
    assert_same_as_local(["rollouts.jsonl"])
    steps, lines = events("run", "step"), read_lines("run/rollouts.jsonl")
    assert steps[-2]["tokens"] < 450 <= steps[-1]["tokens"]
    assert all(0 < step["effective_prompt_ratio"] < 1 for step in steps)
    assert len({len(line.get("turns", ())) for line in lines}) > 2
    assert {line["id"] for line in lines if "limit" in line["failures"]} == {"stalling_nim", "echo"}


@pytest.mark.slow
def test_frontiers_own_update_on_hinted_replies_equals_the_local_trainers(untrained):
    trainer = {"prompts": 17, "steps": 4, "learning_rate": 1e-4}
    on_local(config(untrained, "frontier", trainer, sample_groups="all"), "local")
    train(*COMMAND, "--set=trainer.cpu_ranks=1")
    assert_same_as_local(["rollouts.jsonl"])
    assert any("hint" in line and line["reward"] > -1 for line in read_lines("run/rollouts.jsonl"))


def test_conversations_weighted_imitation_and_a_whole_recipe_equal_the_local_trainers():
    Path("test.csv").write_text("question,answer\n1 2,1\n3 4,2\n")
    benchmark = {"name": "dataset", "settings": {"path": "test.csv"}, "samples": 2, "top_p": 0.5}
    names = ("verl_plugins.py", "own_objective.py", "uneven_groups.py")
    files = [str(ROOT / "tests" / name) for name in names]
    blocks = {"plugins": files, "environments": "live_nim"}
    blocks["eval"] = {"every": 0, "problems": 4, "levels": 0, "benchmarks": [benchmark]}

    def thoughtful(rng):
        prompt = Nim().episode(Pile(rng.randint(3, 7), rng.randrange(20))).prompt
        return (
            prompt,
            f"<think>{'7 ' * rng.randrange(3)}</think><answer>{rng.choice('12')}</answer>",
        )

    warm = learning.taught("warm", thoughtful, 40)
    mixed = {"kind": "iwm", "steps": 2, "levels": 0, "demonstrations": 4, "validation": 0}
    mixed |= {"proposals": "admissible", "share": 0.5, "weight": 0.3}
    trainer = {"algorithm": "grpo", "prompts": 4, "rollouts": 4, "steps": 2, "cpu_ranks": 1}
    trainer |= {"learning_rate": 1e-4, "max_response_tokens": 10, "thinking_tokens": 2}
    trainer |= {"advantage": "median", "loss": "soft_gate", "ratio": "sequence", "kl": 0.1}
    trainer |= {"entropy_bonus": 0.1, "importance_cap": 2, "top_p": 0.95, "top_k": 8}
    trainer |= {"warmup_steps": 3, "updates_per_step": 2, "observation_loss": 0.2}
    written = config(warm, [mixed, {"kind": "uneven", "levels": 0}], trainer, **blocks)
    on_local(
        written | {"trainer": {k: v for k, v in written["trainer"].items() if k != "cpu_ranks"}},
        "local",
    )
    train()
    assert_same_as_local(["rollouts.jsonl", "evals/sets/step-000004.jsonl"])
    assert events("run", "step")[-1]["grad_norm"] > 0
    assert events("run", "step")[-1]["observation_loss"] > 0
    lines = read_lines("run/rollouts.jsonl")
    assert max(len(line["turns"]) for line in lines) > 1
    replies = (turn["response"].split() for line in lines for turn in line["turns"])
    assert {words.index("</think>") for words in replies if words[:1] == ["<think>"]} == {1, 2}


@pytest.mark.slow
def test_a_run_that_errors_stop_on_a_cluster_goes_on_with_one_rank_and_equals_the_local_trainers(
    warm,
):
    overrides = {
        "actor_rollout_ref.model.external_lib": "verl_plugins",
        "actor_rollout_ref.actor.policy_loss.loss_mode": "from_my_file",
    }
    written = config(
        warm,
        [{**WARM_START, "steps": 2, "batch": 5, "learning_rate": 1e-4}, "two_rounds"],
        {"steps": 1, "prompts": 5, "rollouts": 3, "kl": 0.1, "overlong_tokens": 6}
        | {"learning_rate": 1e-4, "temperature": 0.8, "micro_batch": 1, "overrides": overrides},
        plugins=[str(ROOT / "tests/verl_plugins.py")],
        reward="rising",
        eval={"every": 0, "problems": 16, "levels": 0, "environments": ["sorting", "echo"]},
    )
    joining = shlex.join([*COMMAND, "--set", "trainer.address=ADDRESS"])
    too_many = f"{joining} --set trainer.gpus=8 --set trainer.rollout=transformers"
    fitting = f"{joining} --set trainer.nodes=2 --set trainer.cpu_ranks=1"
    Path("to_break").touch()
    commands = f"{too_many}; {fitting}; test $? = 1"
    done = train(sys.executable, ROOT / "tests/two_nodes.py", commands)
    assert "needs 1 × 8 GPUs" in done.stderr
    assert "the verifier of echo failed: KeyError: 'broken'. Mend it" in done.stderr
    assert saved_step() == 5
    Path("broken").unlink()
    train(*COMMAND, "--set", "trainer.steps=3", "--set", "trainer.cpu_ranks=1")
    (metadata,) = Path("run/checkpoint").glob("step-*/trainer/.metadata")
    assert b"gym_core" not in metadata.read_bytes()

    on_local(written, "local")
    on_local(written, "local", steps=3)
    assert_same_as_local()
    assert events("run", "step")[-1]["groups"] > 5


@pytest.mark.slow
def test_a_kept_checkpoint_is_branched_exported_and_evaluated_as_on_the_local_trainer(warm):
    trainer = {"steps": 3, "prompts": 4, "rollouts": 4, "learning_rate": 1e-4, "save_every": 1}
    written = config(
        warm, {"kind": "static", "levels": 0}, {**trainer, "keep": {"last": 3, "best": 1}}
    )
    written["eval"]["every"] = 1
    changes = {"trainer.learning_rate": 2e-4, "trainer.kl": 0.1}
    on_local(written, "local_parent")
    gym_core.train(
        "local_parent/config.yaml", out="local", parent="local_parent@1", overrides=changes
    )
    gym_core.train(written, out="parent")
    before = snapshot("parent")
    gym_core.train(
        written, out="run", parent="parent@1", overrides=changes | {"trainer.cpu_ranks": 1}
    )
    assert_same_as_local(["rollouts.jsonl"])
    assert events("run", "step")[-1]["kl"] > 0

    command = [sys.executable, "-m", "gym_core"]
    for run in ("parent", "local_parent"):
        train(*command, "export", f"{run}@2", f"--out={run}_2")
    torch.testing.assert_close(weights("parent_2"), weights("local_parent_2"), rtol=0, atol=2e-5)
    train(*command, "eval", "parent@2", "--out=eval", "--set=trainer.cpu_ranks=1")
    asked = {line["seed"]: line["response"] for line in read_lines("eval/responses.jsonl")}
    logged = read_lines("parent/evals/step-000002.jsonl")
    assert asked == {line["seed"]: line["response"] for line in logged}
    assert snapshot("parent") == before


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_on_a_gpu_with_offloading_a_resumed_run_equals_the_local_trainers(warm):
    fsdp = "actor_rollout_ref.actor.fsdp_config"
    trainer = {"gpus": 1, "precision": "fp32", "steps": 1, "kl": 0.1, "learning_rate": 1e-4}
    trainer["overrides"] = {f"{fsdp}.param_offload": True, f"{fsdp}.optimizer_offload": True}
    curriculum = [{**WARM_START, "steps": 2, "learning_rate": 1e-4}, "two_rounds"]
    written = config(warm, curriculum, trainer, plugins=[str(ROOT / "tests/verl_plugins.py")])
    for steps in (1, 3):
        train(*COMMAND, "--set=trainer.rollout=transformers", f"--set=trainer.steps={steps}")
        on_local(written, "local", steps=steps)
    assert_same_as_local()
