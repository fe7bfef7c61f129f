"""What saves memory changes no result, and running out says what to lower."""

import json

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModelForCausalLM

import tiny_model
from gym_core import Demonstration, Request, RunError
from gym_core_models import head, memory
from packed import log_probs

PAIRS = [
    ((4, 11, 12, 5), (8, 11, 12, 9, 2)),
    ((4, 11, 12, 5), (8, 12, 2)),
    ((4, 13, 5), (8, 13, 14, 15, 16, 9, 2)),
]
ASKED = Request(({"role": "user", "content": "3 1"},))


def gradient(model, log_probs):
    model.zero_grad()
    (log_probs * torch.arange(len(log_probs))).sum().backward()
    return {name: each.grad for name, each in model.named_parameters() if each.grad is not None}


def one_at_a_time(model):
    rows = []
    for prompt, response in PAIRS:
        logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
        rows.append((logits / 0.7).log_softmax(-1)[range(len(response)), response])
    return torch.cat(rows)


def kept_bytes(function):
    """What autograd keeps for the backward pass, other than weights."""
    kept = {}

    def note(tensor):
        if not isinstance(tensor._base if tensor._is_view() else tensor, torch.nn.Parameter):
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        result = function()
    return sum(kept.values()), result


def assert_as_the_model_alone(trainer):
    model, found = trainer.network.model, torch.cat(log_probs(trainer.network, PAIRS, 0.7))
    expected = one_at_a_time(model)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    ours, theirs = gradient(model, found), gradient(model, expected)
    largest = max(each.abs().max() for each in theirs.values())
    torch.testing.assert_close(ours, theirs, atol=1e-4 * largest, rtol=1e-3)


def test_chunks_and_checkpoints_give_the_models_own_gradient(local, architecture, monkeypatch):
    monkeypatch.setattr(head, "CHUNK", 3 * len(tiny_model.WORDS))
    trainer = local(architecture, gradient_checkpointing=True)
    assert trainer.network._head._known
    assert_as_the_model_alone(trainer)


def test_a_model_that_changes_its_logits_in_a_way_of_its_own_is_not_chunked(local, monkeypatch):
    monkeypatch.setattr(head, "CHUNK", 3 * len(tiny_model.WORDS))
    load = AutoModelForCausalLM.from_pretrained

    def halving(*args, **kwargs):
        model = load(*args, **kwargs)
        forward = model.forward

        def halved(input_ids, attention_mask=None, position_ids=None, past_key_values=None, **more):
            output = forward(input_ids, attention_mask, position_ids, past_key_values, **more)
            output.logits = output.logits / 2
            return output

        model.forward = halved
        return model

    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", halving)
    assert_as_the_model_alone(local())


def test_a_long_pass_keeps_neither_its_logits_nor_its_layers_activations(local, monkeypatch):
    folder = tiny_model.save("m", vocab_size=2000, max_position_embeddings=512)
    long = [((4, 5), (11,) * 400)]

    def kept(**settings):
        network = local(folder, **settings).network
        return kept_bytes(lambda: log_probs(network, long))[0]

    logits, hidden = 400 * 2000 * 4, 400 * 64 * 4
    whole = kept(gradient_checkpointing=False)
    assert kept() == whole > logits + 2 * 15 * hidden
    monkeypatch.setattr(head, "CHUNK", 50 * 2000)
    assert kept(gradient_checkpointing=False) < whole - 0.95 * logits
    assert kept(gradient_checkpointing=True) < 8 * hidden
    monkeypatch.setattr("gym_core_models.network.KEPT_ACTIVATIONS", 10 * hidden)
    assert kept() < 8 * hidden


class Counting(TorchDispatchMode):
    operations = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.operations += 1
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(("device", "most"), [("meta", 8), ("cpu", 32)])
def test_entropy_at_qwens_vocabulary_takes_a_few_operations(device, most):
    """`meta` stands in for a GPU, which launches a kernel for each operation."""
    logits = torch.zeros(220, 151936, device=device)
    logits[:, 0] = torch.linspace(0, 16, 220, device=device)
    places = torch.arange(220, device=device)
    with Counting() as without:
        head._score(logits, places, places, temperature=1, entropy=False)
    with Counting() as counted:
        scores = head._score(logits, places, places, temperature=1, entropy=True)
    assert counted.operations - without.operations <= most
    if device == "cpu":  # one token has the logit x, and the others 0
        x = logits[:, 0].double()
        total = x.exp() + 151935
        expected = (total.log() - x * x.exp() / total).float()
        torch.testing.assert_close(scores[1], expected, rtol=0, atol=0.01)


@pytest.mark.parametrize("kind", ["llama", "qwen3"])
def test_in_bf16_the_cache_is_too_and_the_logits_are_as_before(local, kind):
    network = local(tiny_model.save("m", kind, initializer_range=0.2), precision="bf16").network
    ids = torch.tensor([[4, 11, 12, 5, 8]])
    with network.decoding():
        _, cache = network.next_logits(ids[:, :4], torch.ones_like(ids[:, :4]), None)
        logits, cache = network.next_logits(ids[:, 4:], torch.ones_like(ids), cache)
        expected = network.model(ids).logits[:, -1].float()
    kinds = {each.dtype for layer in cache.layers for each in (layer.keys, layer.values)}
    assert kinds == {torch.bfloat16}
    torch.testing.assert_close(logits, expected, atol=0.1, rtol=0)


def cuda_runs_out():
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 9.27 GiB")


@pytest.mark.parametrize("run_out", [lambda: torch.empty(2**50), cuda_runs_out])
def test_running_out_names_the_setting_to_lower(local, run_out):
    trainer = local()
    trainer.network.model.register_forward_pre_hook(lambda *_: run_out())
    with pytest.raises(RunError, match=r"out of memory while generating.*generation_batch"):
        trainer.generate([ASKED])
    with pytest.raises(RunError, match=r"out of memory while updating.*micro_batch"):
        trainer.supervise([Demonstration(ASKED, "1")])


def estimated(cli, model, *changes):
    keys = [f"model={model}", "trainer={kind: local, gpus: 1}", *changes]
    result = cli("train", "quickstart", "--dry-run", "--json", *(f"--set={key}" for key in keys))
    return json.loads(result.out)["memory"]


def test_a_dry_run_needs_only_the_models_config_and_follows_the_settings(cli):
    folder = tiny_model.save_config("qwen", **tiny_model.QWEN3_1_7B)
    usual = estimated(cli, folder)
    weights, cache = 1.72e9 / 2**30, 64 * 3072 * 28 * 2 * 1024 * 2 / 2**30
    assert usual["updating_gib"] > 16 * weights
    assert 12 * weights + cache < usual["generating_gib"] == usual["peak_gib"]
    assert estimated(cli, folder, "trainer.generation_batch=32")["peak_gib"] < 44
    assert estimated(cli, folder, "trainer.gradient_checkpointing=false")["updating_gib"] > 76
    assert estimated(cli, folder, "trainer.lora=true")["updating_gib"] < 16


def test_a_model_with_a_vision_tower_is_estimated_too(cli):
    assert estimated(cli, tiny_model.save_qwen3_5("qwen"))["at_tokens"] == 128


def test_a_dry_run_says_why_it_has_no_estimate(cli):
    assert "there is no folder" in estimated(cli, "./absent")["not_estimated"]


def test_the_weights_are_counted_as_transformers_counts_them(architecture):
    model = AutoModelForCausalLM.from_pretrained(architecture)
    assert memory.Shape.of(model).weights == model.num_parameters()
