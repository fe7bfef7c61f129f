"""Scoring and decoding on the device, against transformers' own passes in fp32 on the CPU."""

import json
from random import Random

import torch
from transformers import AutoModelForCausalLM

import tiny_model
from gym_core import RunError
from gym_core_models import head
from on_gpu.machine import request

KINDS = ("llama", "qwen3")  # one decodes by a step of ours, and the other by transformers'
VOCABULARY = 2000
TEMPERATURE = 0.7


def tiny(machine, kind):
    shape = {"vocab_size": VOCABULARY, "initializer_range": 0.1}
    return machine.model(kind, lambda folder: tiny_model.save(folder, kind, **shape))


def logits_of(model, prompt, response):
    return model(torch.tensor([[*prompt, *response]])).logits[0, len(prompt) - 1 : -1]


def gradients_in_fp32(machine):
    return _gradients(machine, "fp32", 1e-3)


def gradients_in_bf16(machine):
    return _gradients(machine, machine.half, 0.15)


def _gradients(machine, precision, tolerance):
    """Packed rows, logits in chunks, checkpointed layers and the entropy's own gradient."""
    head.CHUNK, rng = 50 * VOCABULARY, Random(0)

    def ids(fewest, most):
        return tuple(rng.choices(range(VOCABULARY), k=rng.randint(fewest, most)))

    pairs = [(prompt, ids(3, 30)) for prompt in (ids(10, 40), ids(10, 40)) for _ in range(4)]
    gap = drift = 0
    for kind in KINDS:
        folder = tiny(machine, kind)
        network = machine.trainer(folder, precision=precision, gradient_checkpointing=True).network
        plain = AutoModelForCausalLM.from_pretrained(folder)
        for batch in network.passes(pairs, len(pairs)):
            members = [pairs[member] for member in batch.members]
            logits = torch.cat([logits_of(plain, *pair) for pair in members])
            chances = torch.distributions.Categorical(logits=logits / TEMPERATURE)
            targets = torch.tensor([id for _, response in members for id in response])
            expected = torch.stack([chances.log_prob(targets), chances.entropy()])
            found = network.scores(batch, TEMPERATURE, entropy=True).cpu()
            (found.sum() + expected.sum()).backward()
            gap = _worst(gap, (found - expected).abs().max())
        ours, theirs = (
            torch.cat([each.grad.flatten().cpu() for each in model.parameters()])
            for model in (network.model, plain)
        )
        drift = _worst(drift, (ours - theirs).norm() / theirs.norm())
    figures = f"log-probabilities and entropies off by {gap:.1e}, gradients by {drift:.1e}"
    assert _worst(gap, drift) < tolerance, figures
    return figures


def _worst(*errors):
    """The largest, or NaN if any is: Python's `max` may pass one over."""
    return torch.stack([torch.as_tensor(each).detach().float() for each in errors]).max().item()


@torch.no_grad()
def decoding(machine):
    """Prompts with a common opening and padding; greedy, plain and narrowed sampling."""
    rng, gaps = Random(0), {"fp32": 0, machine.half: 0}
    prompts = [[*range(20)] * 2 + rng.choices(range(20), k=length) for length in (1, 4, 9, 9)]
    for kind in KINDS:
        plain = AutoModelForCausalLM.from_pretrained(tiny(machine, kind))
        for precision in gaps:
            settings = {"precision": precision, "max_response_tokens": 12, "importance_cap": 2}
            trainer = machine.trainer(tiny(machine, kind), **settings)
            for temperature, top_k in ((0, None), (TEMPERATURE, None), (TEMPERATURE, 3)):
                asked = [request(each, seed=n, top_k=top_k) for n, each in enumerate(prompts)]
                for replies in trainer.generate(asked, samples=3, temperature=temperature):
                    errors = [_error(plain, reply, temperature, top_k) for reply in replies]
                    gaps[precision] = _worst(gaps[precision], *errors)
    exact, rounded = gaps.values()
    figures = f"tokens off by {exact:.1e} in fp32, and by {rounded:.1e} in bf16"
    assert exact < 1e-3, figures
    assert rounded < 0.15, figures
    return figures


def _error(plain, reply, temperature, top_k):
    """How far a token is below those that it may be, or its log-probability is from the model's."""
    logits = logits_of(plain, reply.prompt_ids, reply.response_ids)
    places = (range(len(logits)), list(reply.response_ids))
    if top_k or not temperature:
        return (logits.topk(top_k or 1).values[:, -1] - logits[places]).max()
    expected = (logits / temperature).log_softmax(1)[places]
    return (expected - torch.tensor(reply.log_probs)).abs().max()


def schema(machine):
    trainer = machine.trainer(machine.model("bytes", tiny_model.save_bytes), precision=machine.half)
    shape = {"type": "object", "properties": {"n": {"enum": [1, 2, 3]}}, "required": ["n"]}
    asked = request([1], max_tokens=16, schema={**shape, "additionalProperties": False})
    (replies,) = trainer.generate([asked], samples=8, temperature=1)
    assert all(json.loads(reply.text)["n"] in (1, 2, 3) for reply in replies)
    return "8 of 8 replies of a random model follow a JSON schema"


def out_of_memory(machine):
    def hoard(*_):
        torch.empty(2**48, device=machine.device)

    trainer = machine.trainer(tiny(machine, "llama"), max_response_tokens=2)
    trainer.network.model.register_forward_pre_hook(hoard)
    said = "there was no error"
    try:
        trainer.generate([request([1])])
    except RunError as error:
        said = str(error)
    assert "trainer.generation_batch" in said, said
    return "the error names the setting to lower"
