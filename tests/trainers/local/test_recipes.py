"""The settings that recipes use, on a real model."""

import copy
from dataclasses import replace

import pytest
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

import gym_core
import tiny_model
from gym_core import Group, Request, Rollout, Task, Verdict
from run_folders import ROOT, events, read_lines

ASKED = Request(({"role": "user", "content": "3 1"},), task=Task("sorting"))
THINKER = tiny_model.TEMPLATE.replace("<assistant>{% endif", "<assistant><think>{% endif")
CLOSING = tiny_model.WORDS.index("</think>")


def logits_of(model, reply):
    ids = torch.tensor([reply.prompt_ids + reply.response_ids])
    return model(ids).logits[0, len(reply.prompt_ids) - 1 : -1]


def test_top_k_and_top_p_narrow_as_in_transformers_and_the_samplers_odds_are_kept(local):
    trainer = local(importance_cap=2)
    (replies,) = trainer.generate([replace(ASKED, top_k=6, top_p=0.8)], samples=20, temperature=0.7)
    for reply in replies:
        logits = TopKLogitsWarper(6)(None, logits_of(trainer.network.model, reply) / 0.7)
        table = TopPLogitsWarper(0.8)(None, logits).log_softmax(1)
        expected = table[range(reply.tokens), reply.response_ids].tolist()
        assert reply.log_probs == pytest.approx(expected, abs=1e-4)


def test_thinking_is_closed_at_its_budget_and_only_if_it_is_open(local):
    settings = {"template": THINKER, "max_response_tokens": 12}
    (free,) = local(**settings).generate([ASKED], samples=60, temperature=2)
    (held,) = local(**settings, thinking_tokens=4).generate([ASKED], samples=60, temperature=2)
    for was, now in zip(free, held, strict=True):
        start = was.response_ids[:4]
        if was.tokens <= 4 or (CLOSING in start and CLOSING - 1 not in start):
            assert now == was
        elif CLOSING not in start:
            assert now.response_ids[:5] == (*start, CLOSING)
            assert (now.forced, now.tokens) == (range(4, 5), len(now.response_ids) - 1)
    assert 10 < sum(bool(each.forced) for each in held) < 60


def test_the_gradient_has_the_bonus_and_the_capped_odds_and_no_forced_token(local):
    recipe = {"entropy_bonus": 0.3, "importance_cap": 1.5, "thinking_tokens": 2}
    trainer = local(template=THINKER, algorithm="dapo", overlong=False, **recipe)
    (replies,) = trainer.generate([ASKED], samples=4, temperature=1)
    assert any(reply.forced for reply in replies)
    shifts, rewards = [-1, -0.2, 0.5, 0], torch.tensor([1.0, 0, 0, 0.5])
    stale = [
        replace(each, log_probs=tuple(value + shift for value in each.log_probs))
        for each, shift in zip(replies, shifts, strict=True)
    ]
    model, losses, entropies = copy.deepcopy(trainer.network.model), [], []
    advantages = (rewards - rewards.mean()) / rewards.std()
    for reply, advantage, shift in zip(replies, advantages, shifts, strict=True):
        policy = torch.distributions.Categorical(logits=logits_of(model, reply))
        sampled = [n for n in range(len(reply.response_ids)) if n not in reply.forced]
        chosen = policy.log_prob(torch.tensor(reply.response_ids))[sampled]
        entropies.append(policy.entropy()[sampled])
        losses.append(-advantage * min(1.5, torch.e**-shift) * chosen - 0.3 * entropies[-1])
    torch.cat(losses).mean().backward()

    trainer._learner._step = lambda: 0.0
    pairs = zip(stale, rewards.tolist(), strict=True)
    rollouts = tuple(Rollout((reply,), Verdict.correct(), reward) for reply, reward in pairs)
    metrics = trainer.update([Group(Request((), task=Task("sorting")), rollouts)])
    assert metrics["entropy"] == pytest.approx(torch.cat(entropies).mean().item(), abs=1e-5)
    for ours, theirs in zip(trainer.network.model.parameters(), model.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-5, rtol=1e-3)


def test_a_run_takes_plugins_a_schedule_and_top_k_and_resumes_with_them(model):
    trainer = {"kind": "local", "gpus": 0, "steps": 4, "prompts": 2, "max_response_tokens": 6}
    trainer |= {"advantage": "median", "loss": {"kind": "soft_gate", "sharpness": 2}}
    trainer |= {"learning_rate": 0.004, "warmup_steps": 2, "decay": "linear"}
    config = {"model": model, "plugins": str(ROOT / "tests/own_objective.py"), "trainer": trainer}
    config |= {"environments": "sorting", "curriculum": "static", "eval": {"problems": 1}}
    config |= {"reward": ["rlve", {"kind": "brevity", "weight": 50}], "sample_groups": 2}
    trainer |= {"temperature": 100, "top_k": 12, "rollouts": 32}
    gym_core.train(config, out="run", quiet=True)
    rates = [step["learning_rate"] for step in events("run", "step")]
    assert rates == pytest.approx([0.002, 0.004, 0.004, 0.002])
    first = read_lines("run/rollouts.jsonl")[:32]
    assert len({line["response"].partition(" ")[0] for line in first}) <= 12
    gym_core.train(config, out="run", quiet=True, overrides={"trainer.steps": 5})
    assert len(events("run", "step")) == 5
