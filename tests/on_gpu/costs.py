"""The memory and the time of GRPO steps on a random Qwen3, with every sequence at its limit."""

import gc
import re
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from transformers import AutoModelForCausalLM

import tiny_model
from gym_core import Group, Request, Rollout, Task, Verdict
from gym_core_local.trainer import Local
from gym_core_models.memory import GIB
from gym_core_models.network import uses_bf16
from on_gpu.machine import request

PROMPTS, ROLLOUTS, MICRO_BATCH = 4, 8, 4
STEPS = 2  # after one that is not timed
RATE = 1e-6
LEAST_SHARE = 0.75  # of the measured peak, for an estimate to pass
_FRAME = 3  # the template's tokens


@dataclass(frozen=True)
class Size:
    width: int
    layers: int
    vocabulary: int
    prompt: int
    response: int


# On a GPU, about half of Qwen3-0.6B, so that it fits a card of 12 GB.
SIZES = {0: Size(128, 2, 4000, 16, 8), 1: Size(1024, 14, 151936, 256, 128)}


def memory(machine):
    trainer = _trainer(machine)
    _ours(machine, trainer, steps=2)  # Adam's moments are there from the second
    return _beside_the_estimate(machine, trainer)


def memory_with_lora(machine):
    trainer = _trainer(machine, lora=True)
    _ours(machine, trainer, steps=2)
    figures = _beside_the_estimate(machine, trainer)
    if machine.gpus:
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        trainer.export(machine.folder / "merged")
        more = (torch.cuda.max_memory_allocated() - held) / GIB
        figures += f"; the export took {more:.2f} GiB more"
        assert more < 0.05, figures
    return figures


def speed(machine):
    """Both sides have fp32 weights, the same autocast, micro-batch and AdamW, and no KL term."""
    trainer = _trainer(machine)
    bf16 = uses_bf16(trainer.settings, machine.device)
    ours = _ours(machine, trainer, 1 + STEPS)
    prompts = [[trainer.chat.ask(each)[0] for each in _asked(machine, n)] for n in range(1 + STEPS)]
    del trainer
    gc.collect()
    theirs = _plain(machine, prompts, bf16)
    tokens = STEPS * PROMPTS * ROLLOUTS * SIZES[machine.gpus].response
    a, b = (tokens / (clocks[-1] - clocks[0]) for clocks in (ours, theirs))
    return f"{a:,.0f} tokens sampled and trained a second; a plain loop {b:,.0f}: {a / b:.2f}×"


def _model(machine):
    size = SIZES[machine.gpus]
    shape = {"hidden_size": size.width, "intermediate_size": 3 * size.width, "head_dim": 64}
    shape |= {"num_attention_heads": size.width // 64, "num_key_value_heads": size.width // 128}
    shape |= {"num_hidden_layers": size.layers, "vocab_size": size.vocabulary}
    shape |= {"max_position_embeddings": 4096, "tie_word_embeddings": True}
    return machine.model("sized", lambda folder: tiny_model.save(folder, "qwen3", **shape))


def _trainer(machine, **more):
    size = SIZES[machine.gpus]
    settings = {"algorithm": "grpo", "prompts": PROMPTS, "rollouts": ROLLOUTS}
    settings |= {"max_prompt_tokens": size.prompt, "max_response_tokens": size.response}
    settings |= {"micro_batch": MICRO_BATCH, "generation_batch": PROMPTS * ROLLOUTS}
    trainer = machine.trainer(_model(machine), **settings, **more)
    trainer._learner.set_learning_rate(RATE)
    trainer.chat.stop_ids.clear()
    return trainer


def _asked(machine, step):
    rng, length = Random(step), SIZES[machine.gpus].prompt - _FRAME
    return [request(rng.choices(range(20), k=length), seed=n) for n in range(PROMPTS)]


def _ours(machine, trainer, steps):
    """Return the clock at the end of each step."""
    clocks = []
    for step in range(steps):
        groups = []
        for replies in trainer.generate(_asked(machine, step), samples=ROLLOUTS, temperature=1):
            # No reward is its group's mean, so every rollout is trained on.
            each = (Rollout((reply,), Verdict.correct(), n) for n, reply in enumerate(replies))
            groups.append(Group(Request((), task=Task("any")), tuple(each)))
        assert 0 < trainer.update(groups)["grad_norm"] < torch.inf
        clocks.append(_clock(machine))
    return clocks


def _plain(machine, steps, bf16):
    """`generate`, a forward and a backward pass, and AdamW. Return the clock after each step."""
    model = AutoModelForCausalLM.from_pretrained(_model(machine), dtype=torch.float32)
    model, length, clocks = model.to(machine.device), SIZES[machine.gpus].response, []
    optimizer = torch.optim.AdamW(model.parameters(), RATE, fused=True)
    rewards = torch.arange(ROLLOUTS, dtype=torch.float32, device=machine.device)
    advantages = ((rewards - rewards.mean()) / rewards.std()).repeat(PROMPTS)[:, None]
    sampling = {"do_sample": True, "top_k": 0, "min_new_tokens": length, "max_new_tokens": length}
    for prompts in steps:
        ids = torch.tensor(prompts, device=machine.device).repeat_interleave(ROLLOUTS, 0)
        with torch.autocast(machine.device.type, torch.bfloat16, enabled=bf16):
            ids = model.generate(ids, attention_mask=torch.ones_like(ids), **sampling)
        passes = zip(ids.split(MICRO_BATCH), advantages.split(MICRO_BATCH), strict=True)
        for rows, advantage in passes:
            with torch.autocast(machine.device.type, torch.bfloat16, enabled=bf16):
                logits = model(rows[:, :-1], use_cache=False, logits_to_keep=length).logits
            log_probs = logits.float().log_softmax(2).gather(2, rows[:, -length:, None])[..., 0]
            (-(advantage * log_probs).mean() * len(rows) / len(ids)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
        clocks.append(_clock(machine))
    return clocks


def _clock(machine):
    if not machine.gpus:
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def _beside_the_estimate(machine, trainer):
    estimate = Local.memory(trainer.settings, trainer.setup)["peak_gib"]
    if machine.gpus:
        peak, reserved = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
        peak, aside = peak / GIB, f" in tensors, and {reserved / GIB:.2f} reserved"
    else:
        (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        peak, aside = int(kibibytes) * 1024 / GIB, " resident"
    figures = f"peak {peak:.2f} GiB{aside}; estimated {estimate:.2f}: {estimate / peak:.2f}×"
    assert estimate > LEAST_SHARE * peak, figures
    return figures
