"""How much memory a verl run will need: on each GPU, or in all on a machine that has none."""

from typing import Any

import torch

from gym_core_models.devices import usable_gpus
from gym_core_models.loading import Pretrained
from gym_core_models.memory import GIB, Shape, in_gib
from gym_core_verl.hardware import Hardware
from gym_core_verl.settings import VerlSettings

_GPU_CONTEXTS = 3 * GIB  # CUDA's and NCCL's, of a rank and of a vLLM that is asleep
_USUAL_CARD = 80e9
# What processes hold in RAM once they have imported their libraries.
_SERVICES, _RANK, _VLLM = 2.9 * GIB, 0.65 * GIB, 1.5 * GIB


def estimate(
    model: Pretrained, settings: VerlSettings, hardware: Hardware, config: Any
) -> dict[str, Any]:
    shape, parts = Shape.from_config(model.config, settings), config.actor_rollout_ref
    width = 4 if parts.actor.fsdp_config.mixed_precision.param_dtype == "fp32" else 2
    weights, moments = 4 * shape.weights / hardware.ranks, 8 * shape.trained / hardware.ranks
    updating = weights + moments + _pass(shape, model.longest, settings, hardware, parts, width)
    rows = min(settings.generation_batch, settings.prompts * settings.rollouts)
    cache = shape.cache(rows * model.longest, width)
    if hardware.gpus:
        fsdp = parts.actor.fsdp_config
        idle = weights * (not fsdp.param_offload) + moments * (not fsdp.optimizer_offload)
        if hardware.rollout == "vllm":  # it fills its share of the card with cache
            generating = idle + parts.rollout.gpu_memory_utilization * _card()
        else:
            updating += 4 * shape.weights
            generating = idle + (4 + width) * shape.weights + cache
        where, phases = "each GPU", (_GPU_CONTEXTS + generating, _GPU_CONTEXTS + updating)
    else:
        # Nothing sleeps on a CPU, and the KL reference is in the same memory.
        held = _RANK + (4 * shape.trained / hardware.ranks if settings.kl else 0)
        if hardware.rollout == "vllm":
            pool = parts.rollout.engine_kwargs.vllm.kv_cache_memory_bytes
            held, cache = held + _VLLM + width * shape.weights + pool, 0
        else:
            held += 4 * shape.weights
        where = "each machine's RAM"
        phases = tuple(  # type: ignore[assignment]
            _SERVICES + hardware.ranks_per_node * (held + each)
            for each in (weights + moments + cache, updating)
        )
    sizes = in_gib(generating_gib=phases[0], updating_gib=phases[1], peak_gib=max(phases))
    return {"of": where, "at_tokens": model.longest, **sizes}


def _pass(
    shape: Shape, longest: int, settings: VerlSettings, hardware: Hardware, parts: Any, width: int
) -> float:
    """Return a rank's gradients and activations, and the weights that it has gathered."""
    rows = -(-settings.prompts * settings.rollouts // hardware.ranks)
    tokens = min(parts.actor.ppo_max_token_len_per_gpu, rows * longest)
    checkpointed = parts.model.enable_gradient_checkpointing
    gathered = shape.largest + 2 * (shape.weights - shape.largest) / shape.layers
    return (
        4 * shape.trained / hardware.ranks
        + gathered * (width + 4)
        + shape.activations(tokens, width, checkpointed=checkpointed)
    )


def _card() -> float:
    return torch.cuda.get_device_properties(0).total_memory if usable_gpus() else _USUAL_CARD
