"""A live curriculum under TRL's own GRPOTrainer."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import GenerationConfig
from trl import GRPOConfig, GRPOTrainer

import gym_core
import learning
import manual
import tiny_model
from gym_core import Group, Reply, Rollout, Verdict
from gym_core_trl import Gym
from gym_core_trl.rows import rows_of
from run_folders import ROOT, events, read_lines

pytestmark = pytest.mark.slow


def stopping(model):
    GenerationConfig(eos_token_id=[1, 2], pad_token_id=0).save_pretrained(model)
    return model


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    return stopping(learning.unsure_sorter(tmp_path_factory.mktemp("sorter")))


def trainer(model, gym, **changes):
    sizes = {"per_device_train_batch_size": 32, "num_generations": 4, "max_completion_length": 10}
    quiet = {"use_cpu": True, "bf16": False, "report_to": "none", "logging_steps": 1}
    args = GRPOConfig("checkpoints", **{**sizes, **quiet, "learning_rate": 3e-4, **changes})
    return GRPOTrainer(model, args=args, **gym.arguments)


@pytest.mark.parametrize("processes", [1, 2])
def test_the_guides_script_learns_its_levels_rise_and_its_folder_is_read(sorter, processes, cli):
    manual.save_files("own_trainer")
    (script,) = manual.left_to(__file__, "python")
    script = script.replace("size=128", f"size={128 // processes}")
    Path("train.py").write_text(script.replace("max_steps=30", "max_steps=50"))
    meeting = ["--master-addr=127.0.0.1", f"--master-port={20000 + os.getpid() % 10000}"]
    several = ["-m", "torch.distributed.run", "--nproc-per-node=2", *meeting]
    command = [sys.executable, *several * (processes - 1), "train.py", sorter]
    variables = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]

    evals, steps = events("runs/trl", "eval"), events("runs/trl", "step")
    print("held out", [each["accuracy"] for each in evals])
    assert [each["step"] for each in evals] == [0, 20, 40, 50]
    assert evals[-1]["accuracy"] - evals[0]["accuracy"] > learning.GAIN
    assert {(step["groups"], sum(step["statuses"].values())) for step in steps} == {(16, 128)}
    logged = json.loads(Path("checkpoints/checkpoint-50/trainer_state.json").read_text())
    assert logged["log_history"][-1]["gym/sorting/high"] >= 1
    rewards = [step["reward"] for step in steps[-10:]]
    assert logged["log_history"][-1]["reward"] == pytest.approx(sum(rewards) / 10, abs=1e-4)
    assert cli("report", "runs/trl").code == 0
    assert "Unfinished" not in Path("runs/trl/report.html").read_text()
    assert cli("compare", "runs/trl", "--json").code == 0


def test_a_resumed_run_keeps_its_curriculum_and_logs_each_step_once(sorter):
    config = {**learning.SORTING, "curriculum": {"kind": "sliding_window", "threshold": 0.01}}
    config["eval"] = {"every": 2, "problems": 4, "levels": 0}
    trainer(sorter, Gym(config, "run"), max_steps=4, save_steps=2).train()
    whole, problems = events("run", "step"), read_lines("run/rollouts.jsonl")
    again = trainer(sorter, Gym(config, "run"), max_steps=4, save_steps=2)
    again.train(resume_from_checkpoint="checkpoints/checkpoint-2")
    assert [step["step"] for step in events("run")] == [0, 1, 2, 2, 3, 4, 4]
    assert events("run", "step")[2]["envs"] == whole[2]["envs"] != whole[0]["envs"]
    assert [each["seed"] for each in read_lines("run/rollouts.jsonl")] == [
        e["seed"] for e in problems
    ]


def test_episodes_with_tools_are_trained_on_whole_with_their_observations_masked():
    model = stopping(tiny_model.save_bytes("bytes"))
    config = {"plugins": str(ROOT / "tests/simulators.py"), "curriculum": "static"}
    config |= {"environments": [{"name": "adder", "settings": {"max_turns": 2}}]}
    config |= {"eval": {"problems": 1}, "reward": "brevity"}
    trl = trainer(model, Gym(config), max_steps=1, per_device_train_batch_size=4)
    call = gym_core.tool_call("add", by=1)
    ids = [*trl.processing_class.encode(call, add_special_tokens=False), 2]
    trl._generate_single_turn = lambda prompts, *_: ([ids] * len(prompts), None, None)
    seen, loss = [], trl.compute_loss
    trl.compute_loss = lambda model, inputs, **more: (
        seen.append(inputs) or loss(model, inputs, **more)
    )
    trl.train()
    row, trained = seen[0]["completion_ids"][0], seen[0]["completion_mask"][0].bool()
    sampled = seen[0]["tool_mask"][0].bool()
    assert row[trained & sampled].tolist() == ids + ids
    assert '{"count":1}' in trl.processing_class.decode(row[trained & ~sampled])


def test_an_agents_program_is_trained_on_beside_one_that_never_calls(sorter):
    program, sorting = ["python", "-S", str(ROOT / "tests/programs.py")], learning.SORTING
    (entry,) = sorting["environments"]
    silent = {**entry, "id": "silent", "agent": [*program, "failing", "nothing", "0"]}
    config = sorting | {"environments": [{**entry, "agent": [*program, "doubting"]}, silent]}
    config |= {"limits": {"error_share": 1}, "eval": {"problems": 1, "levels": 0}}
    trl = trainer(sorter, Gym(config, "run"), max_steps=1)
    trl.train()
    assert 0 < events("run", "step")[0]["errors"] < 8
    assert 0 < trl.state.log_history[0]["grad_norm"] < float("inf")


class TopK:
    """A stand-in for TRL's VLLMGeneration. As vLLM does, it normalises over the tokens kept."""

    def __init__(self, model, k, tokens):
        self.model, self.k, self.tokens = model, k, tokens

    def sync_weights(self):
        pass

    sleep = sync_weights

    @torch.no_grad()
    def generate(self, prompts, **_):
        ids, log_probs, masks = ([[] for _ in prompts] for _ in range(3))
        for row, prompt in enumerate(prompts):
            for _ in range(self.tokens):
                kept = self.model(torch.tensor([prompt + ids[row]])).logits[0, -1].topk(self.k)
                choice = torch.multinomial(kept.values.softmax(0), 1).item()
                ids[row].append(kept.indices[choice].item())
                log_probs[row].append([kept.values.log_softmax(0)[choice].item()])
                masks[row].append(kept.indices.tolist())
        return prompts, ids, log_probs, None, masks


@pytest.mark.parametrize(
    "environment",
    [
        "sorting",
        {"name": "sudoku", "settings": {"mode": "steps", "history": "all", "max_turns": 2}},
    ],
)
def test_under_vllms_top_k_the_importance_ratio_is_one(environment):
    model = stopping(tiny_model.save_bytes("bytes"))
    config = {"environments": [environment], "curriculum": "static", "eval": {"problems": 1}}
    trl = trainer(model, Gym(config), max_steps=2, per_device_train_batch_size=4, top_k=3)
    trl.use_vllm, trl.vllm_generation, trl._last_loaded_step = True, TopK(trl.model, 3, 3), -1
    trl.train()
    for step in trl.state.log_history[:2]:
        ends = [step[f"sampling/importance_sampling_ratio/{end}"] for end in ("min", "max")]
        assert ends == pytest.approx([1, 1], abs=1e-3)


def test_with_no_limit_a_response_takes_the_room_that_the_context_leaves():
    model = stopping(tiny_model.save("model", max_position_embeddings=64))
    config = {"environments": "sorting", "curriculum": "static", "eval": {"problems": 1}}
    endless = {"max_completion_length": None, "generation_kwargs": {"suppress_tokens": [1, 2]}}
    trl = trainer(model, Gym(config, "run"), max_steps=1, per_device_train_batch_size=4, **endless)
    trl.train()
    assert trl.state.log_history[0]["num_tokens"] == 4 * 64
    assert Path("run/summary.json").exists()


def test_a_failed_group_has_no_rewards_and_rewritten_turns_give_one_of_their_sequences():
    turns = (
        Reply("", 1, prompt_ids=(1,), response_ids=(2,)),
        Reply("", 3, prompt_ids=(5,), response_ids=(6, 7, 8)),
    )
    rollouts = (Rollout(turns, Verdict("error")),) * 400
    rows = rows_of(Group(gym_core.Request((), 0), rollouts))
    assert {row["gym_reward"] for row in rows} == {None}
    assert {(*row["prompt_ids"], *row["completion_ids"]) for row in rows} == {(1, 2), (5, 6, 7, 8)}
    assert 270 < sum(row["prompt_ids"] == [5] for row in rows) < 330


def test_a_run_under_trl_scores_as_train_and_eval_do_and_has_its_benchmarks(sorter, cli):
    rows = [{"question": f"{n} 3", "answer": f"3 {n}"} for n in range(4, 9)]
    Path("test.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    test = {"name": "dataset", "settings": {"path": "test.jsonl"}, "max_tokens": 3}
    config = {**learning.SORTING, "model": str(sorter), "curriculum": "static"}
    config["eval"] = {"problems": 40, "levels": 0, "benchmarks": [test]}
    config["trainer"] = {"kind": "local", "gpus": 0, "steps": 1, "max_response_tokens": 10}
    Path("c.yaml").write_text(json.dumps(config))
    trainer(sorter, Gym(config, "trl"), max_steps=1, temperature=5.0).train()
    gym_core.train(config, out="own", quiet=True)
    theirs, ours = events("trl")[0], events("own")[0]
    assert theirs == ours
    assert 0 < theirs["accuracy"] < 1
    assert theirs["sets"]["dataset"]["problems"] == 5
    assert max(line["tokens"] for line in read_lines("trl/evals/sets/step-000000.jsonl")) == 3
    assert cli("eval", "--config=c.yaml", "--json").lines[0]["interval"] == theirs["interval"]
