"""The settings for vLLM that follow from the model's size."""

from typing import Any

from gym_core_models.loading import Pretrained
from gym_core_models.memory import Shape
from gym_core_verl.hardware import Hardware
from gym_core_verl.settings import VerlSettings

MAX_MODEL_LEN = "actor_rollout_ref.rollout.max_model_len"

_ROOMY_CONTEXT = 8192  # an engineer's request is not held to the trainer's limits
_CPU_CACHE_TOKENS = 8192
_SPARE_TOKENS = 256  # vLLM keeps a block for itself


def limits(settings: VerlSettings, hardware: Hardware, model: Pretrained | None) -> dict[str, Any]:
    """With no model at hand, as in a dry run, those that can be known."""
    if hardware.rollout != "vllm":
        return {}
    # Left unset, it is the model's whole context, and vLLM will not start unless that fits.
    length = max(settings.max_prompt_tokens + settings.max_response_tokens, _ROOMY_CONTEXT)
    length = min(length, (model and model.positions) or length)
    if hardware.gpus or not model:
        return {MAX_MODEL_LEN: length}
    shape, asked = Shape.from_config(model.config, settings), settings.overrides.get(MAX_MODEL_LEN)
    tokens = max(asked if isinstance(asked, int) else length, _CPU_CACHE_TOKENS) + _SPARE_TOKENS
    rollout = "actor_rollout_ref.rollout"
    return {
        MAX_MODEL_LEN: length,
        f"{rollout}.engine_kwargs.vllm.kv_cache_memory_bytes": shape.cache(tokens, 4),
        # Shared memory takes a weight only whole.
        f"{rollout}.checkpoint_engine.update_weights_bucket_megabytes": shape.largest // 2**18 + 1,
    }
