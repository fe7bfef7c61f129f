"""Whole runs of a tiny transformer, trained for real."""

from itertools import count

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

import gym_core
import tiny_model
from gym_core_local.learner import Learner
from gym_core_models import chat
from gym_core_models.chat import Chat
from run_folders import events, interrupted_after, read_lines

BASE = {
    "environments": [{"name": "sorting", "settings": {"start": 2}, "params": {"max_value": 19}}],
    "curriculum": {"kind": "sliding_window", "threshold": 0.6},
    "eval": {"every": 0, "problems": 100, "levels": 0},
    "trainer": {
        "kind": "local",
        "gpus": 0,
        "steps": 120,
        "prompts": 16,
        "learning_rate": 5e-4,
        "max_response_tokens": 10,
        "micro_batch": 128,
        "generation_batch": 128,
        "save_every": 0,
    },
}


def train(model, out="run", curriculum=BASE["curriculum"], greedy=False, **trainer):
    changes = {f"trainer.{key}": value for key, value in trainer.items()}
    changes |= {"model": model, "curriculum": curriculum, "eval.temperature": 0 if greedy else 1}
    return gym_core.train(BASE, out=out, overrides=changes, quiet=True)


def weights(folder):
    return AutoModelForCausalLM.from_pretrained(folder).state_dict()


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A model that has the format, and sorts two numbers some of the time."""
    folder = tmp_path_factory.mktemp("warm")
    imitation = {"kind": "imitation", "steps": 45, "batch": 32, "levels": 0, "learning_rate": 3e-3}
    summary = train(tiny_model.save(folder / "new"), folder / "run", imitation)
    assert summary["evals"][0]["accuracy"] == 0
    assert 0.1 < summary["accuracy"] < 0.6
    return summary["model"]


def spoil(monkeypatch, updates):
    """The gradient of each of these updates, counted from 1, is NaN."""
    step, number = Learner._step, count(1)

    def spoilt(self):
        if next(number) in updates:
            next(iter(self._network.weights.values())).grad.fill_(torch.nan)
        return step(self)

    monkeypatch.setattr(Learner, "_step", spoilt)


@pytest.mark.parametrize("curriculum", ["static", {"kind": "imitation", "steps": 7}])
def test_an_update_that_is_not_finite_is_skipped_and_counted(warm, monkeypatch, caplog, curriculum):
    spoil(monkeypatch, {1, 2, 4, 5})
    assert train(warm, curriculum=curriculum, steps=7)["non_finite_updates"] == 4
    counts = [step.get("non_finite_updates", 0) for step in events("run", "step")]
    assert counts == [1, 1, 0, 1, 1, 0, 0]
    assert "step 4: a gradient was not finite" in caplog.text
    assert all(weight.isfinite().all() for weight in weights("run/model").values())


def test_a_run_whose_gradient_stays_so_saves_its_sound_weights_stops_and_can_go_on(
    warm, monkeypatch
):
    train(warm, "before", steps=2)
    spoil(monkeypatch, {3, 4, 5})
    with pytest.raises(gym_core.RunError, match="not finite in 3 steps in a row"):
        train(warm, steps=7)
    for name in ("weights", "optimizer"):
        file = f"trainer/{name}.safetensors"
        saved, sound = f"run/checkpoint/step-000005/{file}", f"before/checkpoint/step-000002/{file}"
        torch.testing.assert_close(load_file(saved), load_file(sound), rtol=0, atol=0)
    assert train(warm, steps=7)["steps"] == 7


def test_a_uniform_step_leaves_the_weights_alone(warm):
    summary = train(warm, steps=2, max_response_tokens=1, kl=0.1)
    assert summary["skipped_steps"] == 2
    torch.testing.assert_close(weights("run/model"), weights(warm), rtol=0, atol=0)


@pytest.mark.parametrize("settings", [{}, {"lora": {"rank": 4}, "learning_rate": 3e-3}])
def test_the_exported_model_gives_the_responses_of_the_last_evaluation(warm, settings):
    train(warm, greedy=True, steps=8, **settings)
    model = AutoModelForCausalLM.from_pretrained("run/model")
    tokenizer = AutoTokenizer.from_pretrained("run/model")
    before, after = (read_lines(f"run/evals/step-{step:06d}.jsonl") for step in (0, 8))
    changed = [
        new for old, new in zip(before, after, strict=True) if old["response"] != new["response"]
    ]
    assert len(changed) > 5
    for line in changed:
        messages = [{"role": "user", "content": line["prompt"]}]
        inputs = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        ids = model.generate(**inputs, max_new_tokens=10, eos_token_id=2)
        assert tokenizer.decode(ids[0, inputs["input_ids"].shape[1] : -1]) == line["response"]


def test_lora_trains_no_embedding_or_norm(warm):
    train(warm, steps=2, lora=True)
    before, after = weights(warm), weights("run/model")
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == {name for name in before if "_proj" in name}


@pytest.mark.parametrize(
    "settings",
    [
        {"kl": 0.1},
        {"kl": 0.1, "lora": True, "updates_per_step": 2},
        {"lora": True, "precision": "bf16"},
        {"precision": "bf16"},
    ],
)
@pytest.mark.parametrize("last_step", [2, 3, 5])
def test_an_interrupted_run_ends_with_the_same_metrics_and_weights(warm, settings, last_step):
    curriculum = [{"kind": "imitation", "steps": 3, "learning_rate": 1e-4}, BASE["curriculum"]]
    settings = {"steps": 4, "prompts": 4, "save_every": 2, **settings}
    train(warm, "whole", curriculum, **settings)
    with interrupted_after(last_step):
        train(warm, "run", curriculum, **settings)
    train(warm, "run", curriculum, **settings)
    assert events("run") == events("whole")
    torch.testing.assert_close(weights("run/model"), weights("whole/model"), rtol=0, atol=0)


def test_a_prompt_is_tokenised_once_from_its_draw_to_its_update(warm, monkeypatch):
    tokenised, tokenise = [], Chat._tokenise
    monkeypatch.setattr(chat, "_REMEMBERED", 0)  # so that only the request itself keeps its ids
    monkeypatch.setattr(Chat, "_tokenise", lambda *args: tokenised.append(1) or tokenise(*args))
    train(warm, algorithm="grpo", steps=3)
    preflight = BASE["eval"]["problems"] + 1  # the held-out prompts, and one to train on
    assert len(tokenised) == preflight + BASE["eval"]["problems"] + 3 * BASE["trainer"]["prompts"]
