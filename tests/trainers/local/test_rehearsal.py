"""`--rehearse` on the local trainer, and its stand-in."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoConfig

import tiny_model
from gym_core import Request, Setup, TrainerSettings
from gym_core_local.trainer import Local
from run_folders import events

HUGE = {**tiny_model.QWEN3_1_7B, "vocab_size": 300}


def without_weights(kind, **shape):
    tiny_model.byte_tokenizer().save_pretrained("published")
    ids = {"bos_token_id": None, "eos_token_id": 1, "pad_token_id": 0}
    return tiny_model.save_config("./published", kind, **{"vocab_size": 300, **ids, **shape})


def rehearsed(cli, **blocks):
    trainer = {"kind": "local", "gpus": 1, "prompts": 512, "max_response_tokens": 30_000}
    config = {"model": without_weights(**HUGE), "environments": "sorting", "curriculum": "static"}
    config |= {**blocks, "trainer": trainer | blocks.get("trainer", {})}
    Path("config.yaml").write_text(json.dumps(config))
    return cli("train", "config.yaml", "--rehearse", "--out=run")


def test_each_stage_updates_a_stand_in_that_is_made_without_weights(cli):
    result = rehearsed(cli, curriculum=["imitation", {"kind": "frontier", "rollouts": "auto"}])
    assert result.code == 0, result.err
    assert "resuming run after step 1" in result.err
    steps = events(kind="step")
    assert [step["stage"] for step in steps if step["grad_norm"] > 0] == [0, 0, 0, 1, 1, 1]
    assert all(step["accuracy"] == 0 for step in steps[3:])
    before, after = (load_file(f"run/{name}/model.safetensors") for name in ("stand-in", "model"))
    assert sum(each.numel() for each in after.values()) < 200_000
    assert any(not torch.equal(before[name], after[name]) for name in before)
    assert AutoConfig.from_pretrained("run/model").max_position_embeddings == 40960
    assert "random stand-in" in cli("train", "config.yaml", "--set=model=./run/model").err


def test_the_limits_are_kept_and_so_fail_it(cli):
    result = rehearsed(cli, trainer={"max_response_tokens": 40960})
    assert (result.code, "do not fit the model's 40960 positions" in result.err) == (2, True)


def test_a_stage_that_makes_no_update_fails_it(cli, monkeypatch):
    monkeypatch.setattr(Local, "update", lambda self, groups: {"loss": 0.0, "grad_norm": 0.0})
    result = rehearsed(cli)
    assert (result.code, "no step of stage 0 made an update" in result.err) == (1, True)
    assert not Path("run/summary.json").exists()


def test_a_setting_that_only_the_full_size_breaks_fails_it_beside_a_missing_file(cli):
    absent = {"name": "dataset", "settings": {"path": "absent.csv"}}
    result = rehearsed(cli, environments=["sorting", absent], trainer={"gpus": 8})
    assert "at most one GPU" in result.err
    assert "absent.csv" in result.err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "kind",
    [
        *("llama", "qwen2", "qwen3", "qwen3_moe", "mistral", "mixtral", "gemma2", "gemma3_text"),
        *("phi3", "olmo2", "granite", "gpt2", "gpt_neox", "smollm3", "qwen3_5_text", "cohere"),
    ],
)
def test_a_familys_stand_in_is_tiny_and_answers_briefly_but_not_always_alike(kind):
    """The shapes are transformers' defaults, which are those of a published model."""
    settings = TrainerSettings(gpus=0, max_response_tokens=500)
    Local.stand_in(settings, Setup(without_weights(kind), {}, 0, {}), Path("small"))
    trainer = Local(settings, Setup("./small", {}, 0, {}))
    assert trainer.network.model.num_parameters() < 1_000_000
    asked = [Request(({"role": "user", "content": "Hello"},))]
    for temperature in (0, 0.6, 1.5):
        (replies,) = trainer.generate(asked, samples=4, temperature=temperature)
        assert not any(reply.cut_off for reply in replies)
        assert len({reply.text for reply in replies}) > (temperature > 0)
