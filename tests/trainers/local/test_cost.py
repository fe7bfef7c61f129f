"""A real model's cost, against torch's own count, and its entropy, against its logits."""

from math import log

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoConfig, AutoModelForCausalLM

import gym_core
import learning
import tiny_model
from gym_core import TrainerSettings
from gym_core_local.trainer import Local
from gym_core_models.memory import Shape
from run_folders import events

TRAINER = {"kind": "local", "gpus": 0, "max_response_tokens": 10, "micro_batch": 1, "steps": 1}


def test_a_supervised_steps_flops_are_those_that_torch_counts(monkeypatch):
    counter, supervise = FlopCounterMode(display=False), Local.supervise

    def counted(trainer, batch):
        with counter:
            return supervise(trainer, batch)

    monkeypatch.setattr(Local, "supervise", counted)
    config = {**learning.SORTING, "curriculum": {"kind": "imitation", "steps": 1, "batch": 4}}
    config |= {"model": tiny_model.save("model"), "trainer": TRAINER, "eval": {"problems": 1}}
    gym_core.train(config, out="run", quiet=True)
    assert events(kind="step")[0]["flops"] == pytest.approx(counter.get_total_flops(), rel=0.08)


@pytest.mark.parametrize(
    ("kind", "shape", "billions"),
    [
        ("qwen3", {k: v for k, v in tiny_model.QWEN3_1_7B.items() if k != "kind"}, 1.72),
        # Mixtral 8x7B's paper gives 12.9 active, of which 0.13 is the table of embeddings.
        ("mixtral", {}, 12.75),
    ],
)
def test_only_the_weights_that_a_token_meets_are_counted(kind, shape, billions):
    found = Shape.from_config(AutoConfig.for_model(kind, **shape), TrainerSettings())
    assert found.active / 1e9 == pytest.approx(billions, abs=0.02)


def test_a_groups_prompt_is_read_once_and_a_uniform_model_has_the_entropy_of_its_vocabulary():
    model = AutoModelForCausalLM.from_pretrained(folder := tiny_model.save("model"))
    torch.nn.init.zeros_(model.lm_head.weight)
    model.save_pretrained(folder)
    config = {**learning.SORTING, "model": folder, "eval": {"problems": 4, "samples": 2}}
    trainer = {**TRAINER, "algorithm": "grpo", "prompts": 1}
    gym_core.train({**config, "trainer": trainer}, out="run", quiet=True)
    assert events()[0]["entropy"] == pytest.approx(log(len(tiny_model.WORDS)))
    request = gym_core.session({**learning.SORTING}).draw(1)[0]
    ids = tiny_model.tokenizer().apply_chat_template(
        list(request.messages), add_generation_prompt=True
    )
    assert events(kind="step")[0]["prompt_tokens"] == len(ids["input_ids"])
