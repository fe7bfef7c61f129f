"""The settings for vLLM that follow from the model's size and the run's longest requests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gym_core import InputError, Request
from gym_core_models.chat import Chat, ChatSpec
from gym_core_models.loading import Pretrained
from gym_core_models.memory import Shape
from gym_core_verl.hardware import Hardware
from gym_core_verl.settings import MAX_MODEL_LEN, VerlSettings

_ROOMY_CONTEXT = 8192
_ROOMY_PROMPT = 4096  # a curriculum's own prompts, and an episode's later ones, are not yet known
_CPU_CACHE_TOKENS = 8192
_SPARE_TOKENS = 256  # vLLM keeps a block for itself


def context(
    settings: VerlSettings, positions: int | None, chat: Chat | None, asked: Sequence[Request]
) -> int:
    """Return vLLM's context: room for training and for the `asked` requests, in the model's.

    Left unset it would be the model's whole context, and vLLM will not start unless that fits.
    """
    if isinstance(given := settings.override(MAX_MODEL_LEN), int):
        return given
    needs = [settings.max_prompt_tokens + settings.max_response_tokens, _ROOMY_CONTEXT]
    for request in asked:
        prompt = len(chat.prompt_of(request)[0]) if chat else 0
        if not request.task or request.episode or request.agent:
            prompt = max(prompt, _ROOMY_PROMPT, settings.max_prompt_tokens)
        needs.append(prompt + (request.max_tokens or 0))
    return min(max(needs), positions or max(needs))


def narrowed(chat: Chat, hardware: Hardware, asked: Sequence[Request]) -> ChatSpec:
    """Hold the chat's spec to vLLM's context, past which verl cuts a response silently."""
    spec: Any = chat.spec
    length = context(spec.settings, spec.positions, chat, asked)
    if hardware.rollout != "vllm" or length >= (spec.positions or length + 1):
        return chat.spec
    return replace(chat.spec, positions=length, set_by=f"trainer.overrides.{MAX_MODEL_LEN}")


def limits(
    settings: VerlSettings,
    hardware: Hardware,
    model: Pretrained | None,
    chat: Chat | None,
    asked: Sequence[Request],
) -> dict[str, Any]:
    """Return vLLM's limits or, with no model at hand, those that can be known."""
    if hardware.rollout != "vllm":
        return {}
    positions = model.positions if model else None
    length = context(settings, positions, chat, asked)
    if positions and length > positions:
        reason = f"is above the model's {positions} positions, which vLLM refuses"
        raise InputError(reason, ("trainer", "overrides", MAX_MODEL_LEN))
    if hardware.gpus or not model:
        return {MAX_MODEL_LEN: length}
    shape = Shape.from_config(model.config, settings)
    tokens = max(length, _CPU_CACHE_TOKENS) + _SPARE_TOKENS
    rollout = "actor_rollout_ref.rollout"
    return {
        MAX_MODEL_LEN: length,
        f"{rollout}.engine_kwargs.vllm.kv_cache_memory_bytes": shape.cache(tokens, 4),
        # Shared memory takes a weight only whole.
        f"{rollout}.checkpoint_engine.update_weights_bucket_megabytes": shape.largest // 2**18 + 1,
    }
