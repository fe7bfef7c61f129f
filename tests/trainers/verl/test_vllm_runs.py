"""Whole runs on verl and real vLLM, on CPUs. Each start takes about two minutes."""

import json
import os
import signal
import subprocess
from collections import Counter
from itertools import product
from pathlib import Path

import pytest
import torch
from scipy.stats import chisquare
from transformers import AutoModelForCausalLM, AutoTokenizer

import learning
import tiny_model
from run_folders import ROOT, events, read_lines
from verl_runs import (
    COMMAND,
    config,
    running,
    saved_step,
    steps_logged,
    stop,
    train,
    wait_until,
    weights,
)

ON_VLLM = {"rollout": "vllm", "cpu_ranks": 1}
PLUGINS = [str(ROOT / "tests/verl_plugins.py")]


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    return learning.unsure_sorter(tmp_path_factory.mktemp("sorter"))


def learning_config(model, **trainer):
    trainer = {**learning.TRAINER, **ON_VLLM, "draw_prompts": 10, **trainer}  # DAPO must refill
    config(model, trainer=trainer, **learning.SORTING)


def gaps():
    """In each step, the most by which a token's log-probability differs in vLLM and the trainer."""
    return [step["rollout_gap"] for step in events("run", "step") if step.get("trained_groups")]


def assert_vllm_follows_the_trainer():
    assert max(gaps()) < 1e-4


@pytest.mark.slow
def test_a_model_learns_on_two_ranks_and_its_killed_run_resumes_on_one_with_its_window(sorter):
    fsdp = "actor_rollout_ref.actor.fsdp_config"
    learning_config(sorter, cpu_ranks=2, save_every=26, overrides={f"{fsdp}.param_offload": True})
    _, children = stop(27, lambda pid: os.kill(pid, signal.SIGKILL))
    wait_until(lambda: not running(children), 120)
    before = events("run", "step")

    done = train(*COMMAND, "--set=trainer.cpu_ranks=1")
    summary, steps = json.loads(done.stdout), events("run", "step")
    assert "after step 26" in done.stderr
    assert "training on 1 × CPU, with rollouts by vllm" in done.stderr
    assert [step["step"] for step in steps] == list(range(1, 31))
    assert steps[:26] == before[:26]
    assert steps[26]["envs"] == before[26]["envs"]
    assert steps[26]["levels"].keys() == before[26]["levels"].keys()

    print("gain", summary["evals"][-1]["change"], "gap", max(gaps()))
    assert_vllm_follows_the_trainer()
    assert summary["evals"][-1]["change"] > learning.GAIN
    assert steps[26]["envs"]["sorting"]["high"] >= 1
    assert any(step["groups"] > step["trained_groups"] == 16 for step in steps)  # DAPO refilled


@pytest.mark.slow
def test_rollouts_follow_the_models_distribution_and_share_no_randomness():
    """Equal log-probabilities do not show this: a sampler may report them and draw otherwise."""
    network = AutoModelForCausalLM.from_pretrained(tiny_model.save("new", head_dim=32))
    with torch.no_grad():  # without attention, only a prompt's last token counts
        for layer in network.model.layers:
            layer.self_attn.o_proj.weight.zero_()
        network.lm_head.weight.mul_(6)
        last = torch.tensor([[tiny_model.WORDS.index("<assistant>")]])
        odds = (network(last).logits[0, -1].double() / 1.3).softmax(0)
    network.generation_config.update(do_sample=True, top_k=2)  # which training must turn off
    network.save_pretrained("base")
    tiny_model.tokenizer().save_pretrained("base")
    trainer = {**ON_VLLM, "algorithm": "grpo", "steps": 16, "prompts": 8, "rollouts": 32}
    trainer |= {"temperature": 1.3, "learning_rate": 0, "max_response_tokens": 1}
    blocks = {"plugins": str(ROOT / "tests/odd_reward.py"), "reward": "odd"}
    config("base", "static", trainer, sample_groups="all", eval={"problems": 1}, **blocks)
    train()
    assert len(gaps()) == 16  # so weights were sent after every step

    lines = read_lines("run/rollouts.jsonl")
    assert len(lines) == 16 * 8 * 32
    shares = {word: odds[id].item() for id, word in enumerate(tiny_model.WORDS) if word.isdigit()}
    shares["other"] = 1 - sum(shares.values())
    for line in lines:
        line["word"] = line["response"] if line["response"] in shares else "other"

    def fit(*keys):
        """The p-value of the words' counts, in each set of rollouts that agree on the keys."""
        sets = Counter(tuple(line[key] for key in keys) for line in lines)
        seen = Counter((tuple(line[key] for key in keys), line["word"]) for line in lines)
        cells = list(product(sets, shares))
        expected = [sets[each] * shares[word] for each, word in cells]
        return chisquare([seen[cell] for cell in cells], expected, ddof=len(sets) - 1).pvalue

    assert fit() > 1e-6
    assert fit("step") > 1e-6
    assert fit("seed") > 1e-6  # which names a group


def test_whole_episodes_train_on_the_sampled_ids_until_weights_go_stale_or_the_engine_dies(
    monkeypatch,
):
    """A token that was changed or moved would have another log-probability in the trainer."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    overrides = {
        "actor_rollout_ref.model.external_lib": "vllm_faults",
        "actor_rollout_ref.rollout.engine_kwargs.vllm.logits_processors": ["vllm_faults:Breaks"],
    }
    trainer = {**ON_VLLM, "steps": 1000, "max_response_tokens": 4, "overrides": overrides}
    blocks = {"plugins": PLUGINS, "environments": [{"name": "nim", "settings": {"history": "all"}}]}
    config(learning.unsure_player("base"), "static", trainer, sample_groups="all", **blocks)
    with subprocess.Popen(COMMAND, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: steps_logged() >= 3 or process.poll() is not None)
        Path("break").touch()
        said = process.communicate(timeout=300)[1]
    assert process.returncode == 1
    assert "RuntimeError: CUDA out of memory. Tried to allocate 3.00 GiB" in said
    assert "lower trainer.generation_batch" in said
    assert "vllm_faults.py" in Path("run/verl.log").read_text()
    assert gaps()[0] < 1e-4
    first = [line for line in read_lines("run/rollouts.jsonl") if line["step"] == 1]
    assert sum(len(line["turns"]) > 1 for line in first) > 10
    with pytest.raises(AssertionError):
        assert_vllm_follows_the_trainer()


@pytest.mark.slow
@pytest.mark.parametrize("resumed", [False, True])
def test_long_rollouts_are_carried_over_and_each_is_seen_once(resumed):
    trainer = {**ON_VLLM, "algorithm": "grpo", "steps": 8, "prompts": 3, "rollouts": 2}
    # The weights stay as they are, so a token that is lost or repeated at a pause shows as a gap.
    trainer |= {"carry_steps": 2, "learning_rate": 0, "max_response_tokens": 160}
    trainer |= {"thinking_tokens": 40, "max_prompt_tokens": 400}
    # Random weights stop after about 130 bytes, and open some reasoning on the way.
    model = tiny_model.save_bytes("base", head_dim=32, initializer_range=0.05)
    config(
        model,
        {"kind": "uneven", "levels": [0, 2]},
        trainer,
        plugins=str(ROOT / "tests/uneven_groups.py"),
        sample_groups="all",
        reward="brevity",
        eval={"problems": 1},
    )
    if resumed:
        stop(3, lambda pid: os.kill(pid, signal.SIGTERM))
    unfinished = events("run", "step")[-1]["carried_groups"] if resumed else 0
    assert (f"{unfinished} groups were unfinished" in train().stderr) == resumed

    steps, lines = events("run", "step"), read_lines("run/rollouts.jsonl")
    (saved,) = Path("run/checkpoint").glob("step-*/state.json")
    drawn = json.loads(saved.read_text())["state"]["drawn"]["sorting"]
    sizes = Counter((line["seed"], line["difficulty"]) for line in lines)
    assert len(sizes) == drawn
    assert {(level, size) for (_, level), size in sizes.items()} == {(0, 3), (1, 1), (2, 2)}
    assert steps[-1]["carried_groups"] == 0
    assert 1 <= max(step["staleness"] for step in steps) <= 2
    assert any("\n</think>\n\n" in line["response"] for line in lines)
    assert_vllm_follows_the_trainer()


@pytest.mark.slow
def test_over_1500_long_requests_in_flight_pause_and_go_on_and_a_signal_ends_them(monkeypatch):
    """verl's server takes 1,000 calls at once, so the call that pauses them would wait its turn."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    processors = "actor_rollout_ref.rollout.engine_kwargs.vllm.logits_processors"
    trainer = {**ON_VLLM, "algorithm": "dapo", "steps": 1000, "prompts": 2, "rollouts": 4}
    trainer |= {"carry_steps": 500, "draw_prompts": 400, "max_response_tokens": 8000}
    trainer |= {"max_prompt_tokens": 100, "overrides": {processors: ["vllm_faults:Rambles"]}}
    model = tiny_model.save("base", head_dim=32, max_position_embeddings=8192)
    evaluation = {"every": 0, "problems": 1, "temperature": 1}
    config(model, "static", trainer, reward="brevity", eval=evaluation)
    code, children = stop(4, lambda pid: os.killpg(pid, signal.SIGUSR1))
    steps = events("run", "step")
    assert (code, saved_step()) == (138, len(steps))
    assert all(4 * step["carried_groups"] > 1500 and step["trained_groups"] for step in steps)
    wait_until(lambda: not running(children), 30)


@pytest.mark.slow
def test_an_engineer_designs_under_its_schema_dapo_gives_up_and_a_signal_saves_and_ends_all():
    engineer = {"kind": "engineer", "rounds": 1000, "steps": 2, "validation": 2, "max_tokens": 400}
    config(
        tiny_model.save_mislabelled("bytes", head_dim=32),
        {**engineer, "values": [4, 5], "variant": "v4"},
        {**ON_VLLM, "prompts": 2, "rollouts": 2, "max_response_tokens": 1},
    )

    def every(pid):
        """Together they count as one. Ray has a handler of its own for SIGTERM."""
        os.kill(pid, signal.SIGSTOP)
        os.killpg(pid, signal.SIGINT)
        os.killpg(pid, signal.SIGHUP)
        os.kill(pid, signal.SIGTERM)
        os.kill(pid, signal.SIGCONT)

    code, children = stop(3, every)
    assert code in (129, 130, 143)
    assert saved_step() == steps_logged()
    wait_until(lambda: not running(children), 30)
    assert not list(Path("run").glob("*.partial"))
    for step in events("run", "step"):
        assert (step["groups"], step["trained_groups"]) == (2 * 4, 0)
        assert "every group was uniform" in step["skipped"]
    # Random weights write a usable proposal only under the schema.
    assert events("run", "round")[1]["source"] == "engineer"


@pytest.mark.slow
def test_lora_on_a_tied_head_plays_episodes_logs_both_stages_skips_a_nan_and_exports_itself(
    monkeypatch,
):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    start = learning.unsure_player("base", tie_word_embeddings=True)
    Path(start, "chat_template.jinja").unlink()
    trainer = {**ON_VLLM, "steps": 3, "prompts": 6, "updates_per_step": 2, "algorithm": "grpo"}
    trainer |= {"lora": {"rank": 4, "modules": ["v_proj", "lm_head"]}, "learning_rate": 1e-3}
    trainer |= {"kl": 0.01, "rollouts": 3, "max_response_tokens": 4}
    trainer["overrides"] = {
        "algorithm.rollout_correction.rollout_is": "token",
        "actor_rollout_ref.model.external_lib": "verl_plugins",
        "actor_rollout_ref.actor.policy_loss.loss_mode": "nan_at_first",
        "trainer.logger": ["console", "wandb", "file"],
    }
    config(
        start,
        [{"kind": "imitation", "steps": 8, "levels": 0, "learning_rate": 1e-2}, "static"],
        trainer,
        plugins=PLUGINS,
        chat={"template": tiny_model.TEMPLATE},
        environments=[{"name": "nim", "settings": {"history": "all"}}],
        eval={"every": 0, "problems": 20, "levels": 0},
    )
    assert json.loads(train().stdout)["non_finite_updates"] == 1
    assert max(len(line["turns"]) for line in read_lines("run/rollouts.jsonl")) > 1
    assert max(gaps()) < 0.5  # verl rounds merged weights to bf16 on their way to the rollout
    assert "rollout_corr/rollout_is_mean" in Path("run/verl.log").read_text()
    assert len(list(Path("wandb").glob("offline-run-*"))) == 1
    assert [line["step"] for line in read_lines("gym-core/run.jsonl")] == list(range(1, 12))
    logged = read_lines("gym-core/run.jsonl")
    assert max(line["data"].get("response_length/max", 0) for line in logged) > 4  # whole episodes
    before, after = weights(start), weights("run/model")
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == {name for name in before if "v_proj" in name or "lm_head" in name}

    model = AutoModelForCausalLM.from_pretrained("run/model")
    tokenizer = AutoTokenizer.from_pretrained("run/model")

    def answer(prompt):
        messages = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        ids = model.generate(**inputs, max_new_tokens=4, eos_token_id=[1, 2])
        words = tokenizer.convert_ids_to_tokens(ids[0, inputs["input_ids"].shape[1] :])
        return [word for word in words if word not in ("<end>", "<eos>")]

    first, last = (
        [{**line, **line["turns"][0]} for line in read_lines(f"run/evals/step-{step:06d}.jsonl")]
        for step in (0, 11)
    )
    changed = [
        new for old, new in zip(first, last, strict=True) if old["response"] != new["response"]
    ]
    assert len(changed) > 5
    assert sum(answer(line["prompt"]) != line["response"].split() for line in changed) <= 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("settings", [{}, {"lora": True, "kl": 0.01, "learning_rate": 2e-3}])
def test_on_a_gpu_a_model_learns_in_bf16(sorter, settings):
    """It needs the `vllm` extra, and not the rehearsal's install."""
    learning_config(sorter, gpus=1, **settings)
    assert json.loads(train().stdout)["evals"][-1]["change"] > learning.GAIN
