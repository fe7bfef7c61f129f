"""A hint as a real model gets it: the first tokens of its reply, which it did not sample."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM

import tiny_model
from gym_core import Allotment, Group, Request, Rollout, Setup, TrainerSettings, Verdict
from gym_core.contracts.rollout import Hint
from gym_core_local.trainer import Local

ASKED = Request(({"role": "user", "content": "Sort 12, 3"},))


def trainer(model):
    return Local(TrainerSettings(gpus=0, max_response_tokens=6), Setup(model, {}, 0, {}))


@pytest.mark.parametrize(("share", "given"), [(0.1, 0), (0.4, 2), (1, 4)])
def test_the_hint_begins_the_reply_and_counts_as_read(share, given):
    local, words = trainer(tiny_model.save("model")), ["<answer>", "3", "12", "</answer>"]
    hinted = replace(ASKED, hint=Hint("<answer>3 12</answer>", share))
    (plain,), (reply,) = local.generate([ASKED, hinted], temperature=1)
    assert reply.prompt_ids == plain.prompt_ids
    assert reply.response_ids[:given] == tuple(map(tiny_model.WORDS.index, words[:given]))
    assert reply.prompt_tokens == len(plain.prompt_ids) + given
    assert reply.hint == " ".join(words[:given])
    assert reply.text.split()[:given] == words[:given]
    assert reply.tokens == len(reply.response_ids) - given <= 6 - given


def test_a_reference_that_could_never_be_finished_is_no_hint():
    request = replace(ASKED, hint=Hint("<answer>1 2 3 4</answer>", 0.9))
    assert "cut off" in trainer(tiny_model.save("model")).refusal(request)


def test_a_letter_that_the_hint_cuts_in_two_is_whole_in_the_reply():
    chat = trainer(tiny_model.save_bytes("model")).chat
    request = replace(ASKED, hint=Hint("né", 0.5))
    prompt, opening = chat.ask(request)
    rest = chat.target("né", opening)[2:]
    assert chat.reply(prompt, opening, rest, request=request).text == "né"


@pytest.mark.parametrize("advantage", [1, -1])
def test_a_good_rollout_is_trained_on_whole_and_a_bad_one_only_where_it_was_sampled(advantage):
    local = trainer(folder := tiny_model.save("model"))
    request = replace(ASKED, hint=Hint("<answer>3 12</answer>", 0.4), allotment=Allotment(1, 0))
    ((reply,),) = local.generate([request], temperature=1)
    rollout = Rollout((reply,), Verdict.exact(advantage > 0), advantage)
    model, ids = AutoModelForCausalLM.from_pretrained(folder), reply.prompt_ids + reply.response_ids
    start = len(reply.prompt_ids) + (0 if advantage > 0 else 2)
    logits = model(torch.tensor([ids])).logits[0, start - 1 : -1]
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor(ids[start:]), reduction="sum")
    (loss / reply.tokens).backward()
    norm = torch.cat([each.grad.flatten() for each in model.parameters()]).norm().item()
    assert local.update([Group(request, (rollout,))])["grad_norm"] == pytest.approx(norm, rel=1e-4)
