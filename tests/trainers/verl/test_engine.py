"""Our passes on verl's FSDP engine, on two ranks with no Ray, against transformers alone."""

import os
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from hypothesis import given, strategies as st
from transformers import AutoModelForCausalLM

import tiny_model
from gym_core import RunError
from gym_core_verl import onednn
from gym_core_verl.arranging import padded_passes
from gym_core_verl.safe_reader import SafeReader
from run_folders import ROOT

BUDGET = 60
# For each rank, its rows' lengths. verl alone would pad the first four into a pass of 4 × 40.
LENGTHS = [[40, 5, 6, 7, 30, 12], [4, 4, 5, 4, 5, 2]]


@given(st.lists(st.integers(1, 100), min_size=1, max_size=40), st.integers(1, 40))
def test_padded_passes_keep_to_the_budget_and_take_each_row_once(lengths, at_least):
    at_least = min(at_least, len(lengths))
    passes = padded_passes(lengths, 100, at_least)
    assert sorted(row for rows in passes for row in rows) == list(range(len(lengths)))
    assert all(len(rows) * max(lengths[row] for row in rows) <= 100 for rows in passes)
    assert len(passes) == max(at_least, len(padded_passes(lengths, 100)))


def test_a_linear_layer_on_onednn_has_torchs_own_result_and_gradient():
    torch.manual_seed(0)
    tensors = [
        torch.randn(*shape, requires_grad=True) for shape in [(3, 50, 200), (300, 200), (300,)]
    ]
    ours, theirs = onednn._on_onednn(*tensors), torch.nn.functional.linear(*tensors)
    assert type(ours.grad_fn) is not type(theirs.grad_fn)
    results = [(each, torch.autograd.grad(each.sin().sum(), tensors)) for each in (ours, theirs)]
    torch.testing.assert_close(*results, atol=2e-3, rtol=1e-4)


def test_passes_adapters_and_an_offloaded_resume_on_two_ranks():
    """The checks are in the functions below, which each rank runs."""
    for name, shape in MODELS.items():
        tiny_model.save(name, initializer_range=0.2, **shape)
    variables = {
        **os.environ,
        "PYTHONPATH": str(ROOT / "tests"),
        "VERL_USE_EXTERNAL_MODULES": "gym_core_verl.cpu_platform",
        "VERL_PLATFORM": "cpu",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }
    ranks = [subprocess.Popen([sys.executable, __file__, rank], env=variables) for rank in "01"]
    try:
        assert [each.wait(600) for each in ranks] == [0, 0]
    finally:
        for each in ranks:
            each.kill()


MODELS = {
    "llama": {},
    "capped": {"kind": "gemma2", "final_logit_softcapping": 2.0, "attn_logit_softcapping": None},
    "convolution": {"kind": "lfm2", "layer_types": ["conv", "full_attention"]},
}


def rows_of(rank):
    """Token ids, and which are targets. They begin alike, and the last row is verl's padding."""
    draw = torch.Generator().manual_seed(rank)
    rows = [torch.randint(10, 30, (n,), generator=draw) for n in LENGTHS[rank]]
    for row in rows:
        row[:2] = 4
    return [(row, (torch.arange(len(row)) >= max(2, len(row) // 2)).long()) for row in rows]


def build(folder, *, packed=False, offload=False, **model):
    from verl.trainer.config import CheckpointConfig
    from verl.workers.config import FSDPEngineConfig, FSDPOptimizerConfig, HFModelConfig

    from gym_core_verl.engine import Engine

    engine = Engine(
        HFModelConfig(
            path=folder,
            override_config={"attn_implementation": "sdpa"},
            use_remove_padding=packed,
            **model,
        ),
        FSDPEngineConfig(
            strategy="fsdp2",
            mixed_precision={"param_dtype": "fp32"},
            use_torch_compile=False,
            param_offload=offload,
        ),
        FSDPOptimizerConfig(total_training_steps=1),
        CheckpointConfig(),
    )
    engine.initialize()
    return engine


def batch_of(rank, *, packed=False):
    from verl.utils import tensordict_utils

    nest = partial(torch.nested.as_nested_tensor, layout=torch.jagged)
    ids, masks = map(list, zip(*rows_of(rank), strict=True))
    options = {"temperature": 0.7, "calculate_entropy": True, "use_remove_padding": packed}
    return tensordict_utils.get_tensordict(
        {"input_ids": nest(ids), "loss_mask": nest(masks)},
        {**options, "max_token_len_per_gpu": BUDGET},
    )


def loss(model_output, data, dp_group):
    figures = model_output["log_probs"].values() + 0.5 * model_output["entropy"].values()
    return 2 * (figures * data["loss_mask"].values().roll(-1)).sum(), {}  # FSDP takes the mean


def check_passes(rank, folder, *, packed=False, trees=False):
    from gym_core_verl import engine as module

    module.reach = lambda config: 1000 if trees else 0  # on a GPU there are no trees
    engine, seen = build(folder, packed=packed), []
    engine.module.register_forward_pre_hook(lambda m, a, kw: seen.append(kw), with_kwargs=True)
    engine.module.lm_head.forward = partial(logits_noted, engine.module.lm_head, chunks := [])
    with engine.train_mode(zero_grad_on_exit=False):
        engine.forward_backward_batch(batch_of(rank, packed=packed), loss)
    assert max(each["input_ids"].numel() for each in seen) <= BUDGET
    assert trees or not any("attention_mask" in each for each in seen)
    assert 0 < max(chunks) <= 4

    plain = AutoModelForCausalLM.from_pretrained(folder)
    for ids, mask in rows_of(0) + rows_of(1):
        table = (plain(ids[None]).logits[0, :-1] / 0.7).log_softmax(-1)
        figures = table[range(len(table)), ids[1:]] - 0.5 * (table.exp() * table).sum(-1)
        (figures * mask[1:]).sum().backward()
    for name, weight in engine.module.named_parameters():
        expected = plain.get_parameter(name).grad
        torch.testing.assert_close(weight.grad.full_tensor(), expected, atol=2e-3, rtol=1e-3)


def logits_noted(layer, sizes, hidden):
    sizes.append(hidden.shape[-2])
    return torch.nn.functional.linear(hidden, layer.weight)


def check_adapters_reach_the_rollout(rank):
    modules = ["embed_tokens", "v_proj", "lm_head"]
    engine = build("llama", lora_rank=2, target_modules=modules, lora={"merge": True})
    engine.optimizer.param_groups[0]["lr"] = 0.05
    with engine.train_mode():
        engine.train_batch(batch_of(rank), loss)
    ids, plain = rows_of(0)[0][0][None], AutoModelForCausalLM.from_pretrained("llama")
    for _ in range(2):  # sending them leaves the trainer's as they were
        with engine.eval_mode(), torch.no_grad():
            expected = engine.module(input_ids=ids).logits
        moved = (plain(ids).logits - expected).abs().max()
        sent = AutoModelForCausalLM.from_pretrained("llama")
        sent.load_state_dict(dict(engine.get_per_tensor_param()[0]))
        assert (sent(ids).logits - expected).abs().max() < moved / 10  # they are sent in bf16


def test_a_checkpoints_index_cannot_run_code():
    class Planted:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    Path(".metadata").write_bytes(pickle.dumps(Planted()))
    with pytest.raises(RunError, match="mkdir"):
        SafeReader(".").read_metadata()
    assert not Path("ran").exists()


def check_offloaded_resume(rank):
    """There is one device here, so fp64 stands for the host's memory and fp32 for the GPU's."""
    from gym_core_verl.shards import Shards

    first, second = build("llama"), build("llama", offload=True)
    with first.train_mode():
        first.train_batch(batch_of(rank), loss)
    Shards(first).save("checkpoint")
    places = [torch.float32, torch.float64]
    second.to = lambda **_: second.module.to(places.pop(0))
    second.module.to(torch.float64)
    Shards(second).load("checkpoint")
    for saved, loaded in zip(first.module.parameters(), second.module.parameters(), strict=True):
        moments = [
            each.optimizer.state[w]["exp_avg"] for each, w in ((first, saved), (second, loaded))
        ]
        torch.testing.assert_close(*(each.to_local() for each in moments))
        torch.testing.assert_close(loaded.to_local(), saved.to_local().double())


if __name__ == "__main__":
    from gym_core_models import head
    from gym_core_verl.engine import Engine

    own = int(sys.argv[1])
    store = Path("ranks").absolute().as_uri()
    torch.distributed.init_process_group("gloo", store, rank=own, world_size=2)
    Engine.register()
    head.CHUNK = 4 * len(tiny_model.WORDS)
    for model in MODELS:
        check_passes(own, model)
    check_passes(own, "llama", trees=True)
    check_passes(own, "llama", packed=True)
    check_adapters_reach_the_rollout(own)
    check_offloaded_resume(own)
