"""The model on its device, and its forward passes."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from transformers import DynamicCache
from transformers.modeling_layers import GradientCheckpointingLayer

from gym_core import InputError, TrainerSettings
from gym_core_models.adapters import with_lora
from gym_core_models.chat import Ids
from gym_core_models.devices import avoid_cudnn_attention
from gym_core_models.head import Head, Targets, wrapped
from gym_core_models.llama_step import LlamaStep
from gym_core_models.loading import Pretrained
from gym_core_models.memory import KEPT_ACTIVATIONS, Shape
from gym_core_models.packing import Pass, pack

# transformers has renamed this argument; 5.9 has the last two.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")

# In these, tokens meet only in attention, which takes any mask and reads places from position_ids.
# Nothing in a config says so of other models: it may hide a convolution, ALiBi or a local window.
MASKABLE = frozenset(
    {"gemma", "gemma2", "gemma3_text", "gpt2", "gpt_neox", "granite", "llama", "mistral"}
    | {"olmo2", "phi3", "qwen2", "qwen3", "qwen3_moe", "smollm3"}
)


class Network:
    def __init__(self, source: Pretrained, settings: TrainerSettings, device: torch.device) -> None:
        self.device, self._source, self._settings = device, source, settings
        self._bf16 = uses_bf16(settings, device)
        avoid_cudnn_attention()
        # Trained weights stay in fp32, since RL's small updates would round away in bf16.
        model = source.load(torch.bfloat16 if self._bf16 and settings.lora else torch.float32)

        self._accepts = set(inspect.signature(model.forward).parameters)
        self._cache_name = next((name for name in _CACHE_NAMES if name in self._accepts), None)
        if self._cache_name is None:
            raise InputError(f"{type(model).__name__} keeps no cache to generate from")

        self.vocabulary_size: int = model.get_output_embeddings().weight.shape[0]
        config = model.config
        self._reach, self._span = reach(config), span(config)

        self._half_cache = self._bf16 and model._supports_default_dynamic_cache()
        # Never in training mode: dropout would make the trained policy differ from the sampled one.
        self.model = with_lora(model, settings).to(device).eval()
        self.shape, self._head = Shape.of(self.model), Head(self.model)
        self._head.inspect(device)
        self._layers = [m for m in model.modules() if isinstance(m, GradientCheckpointingLayer)]
        self.weights: dict[str, torch.nn.Parameter] = {
            name: weight for name, weight in self.model.named_parameters() if weight.requires_grad
        }
        plain_llama = config.model_type == "llama" and not settings.lora
        self._llama_step = LlamaStep(self.model) if plain_llama else None

    def maskable(self, length: int) -> bool:
        """Whether, in sequences of up to this length, only the mask decides what a token sees."""
        return length <= self._reach

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Give the context for `next_logits`, in which autocast copies each weight only once."""
        # Inference mode is quicker, but turns those copies off, and a tensor that an unknown model
        # kept from it would break the next update.
        quick = self._reach and not self._bf16
        with torch.inference_mode() if quick else torch.no_grad(), self._precision():
            yield

    def new_cache(self) -> DynamicCache:
        return (_HalfCache if self._half_cache else DynamicCache)(config=self.model.config)

    def next_logits(self, ids: Tensor, mask: Tensor, cache: Any) -> tuple[Tensor, Any]:
        """Feed `ids` after `cache`. `mask` covers both, and is 0 over padding."""
        assert self._cache_name
        if cache is None and self._half_cache:
            cache = self.new_cache()
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        if ids.shape[1] == 1 and self.maskable(mask.shape[1]):
            mask = torch.where(mask[:, None, None] > 0, 0.0, -torch.inf)  # as the layers take it
            if self._llama_step and cache is not None:
                return self._llama_step(ids, positions, mask, cache).float(), cache
        inputs = {"attention_mask": mask, "position_ids": positions, self._cache_name: cache}
        output = self._forward(ids, {**inputs, "use_cache": True, "logits_to_keep": 1})
        return output.logits[:, -1].float(), output[self._cache_name]

    def passes(self, pairs: Sequence[tuple[Ids, Ids]], size: int) -> list[Pass]:
        """Pack prompts and responses in passes of no more tokens than `size` of the longest."""
        longest = max(len(prompt) + len(response) for prompt, response in pairs)
        return pack(pairs, size, self._span if self.maskable(longest) else None)

    def scores(
        self,
        batch: Pass,
        temperature: float = 1.0,
        weights: Mapping[str, Tensor] | None = None,
        *,
        entropy: bool = False,
    ) -> Tensor:
        """Return a row of the targets' log-probabilities, and if asked, one of their entropies.

        `weights` stand in for the trained ones.
        """
        places = (each.to(self.device) for each in (batch.read, batch.sources, batch.targets))
        inputs = {"attention_mask": batch.mask(self.device), "use_cache": False}
        if batch.ends is not None:
            inputs["position_ids"] = batch.positions.to(self.device)
        with (
            self._head.scoring(Targets(*places), temperature, entropy=entropy),
            self._checkpointing(batch.ids.numel()),
            self._precision(),
        ):
            found: Tensor = self._forward(batch.ids.to(self.device), inputs, weights)
        return found

    def export(self, folder: Path) -> None:
        """Write a plain model. An adapter is merged in for good, and on the CPU.

        A merge in bf16 would round its small changes away, and the fp32 weights may not fit a GPU.
        """
        if isinstance(self.model, peft.PeftModel):
            self.model = self.model.cpu().float().merge_and_unload()
        self._source.export(self.model, folder)

    def _forward(
        self, ids: Tensor, inputs: Mapping[str, Any], weights: Mapping[str, Tensor] | None = None
    ) -> Any:
        accepted = {name: value for name, value in inputs.items() if name in self._accepts}
        if weights is None:
            return self.model(input_ids=ids, **accepted)
        return torch.func.functional_call(self.model, dict(weights), (ids,), accepted)

    @contextmanager
    def _checkpointing(self, tokens: int) -> Iterator[None]:
        """Checkpoint the layers if need be. transformers' own works only in training mode."""
        wanted = checkpoints(self._settings, self.shape, tokens, 2 if self._bf16 else 4)
        with ExitStack() as stack:
            for layer in self._layers if wanted and torch.is_grad_enabled() else ():
                stack.enter_context(wrapped(layer, partial(checkpoint, use_reentrant=False)))
            yield

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16)


class _HalfCache(DynamicCache):
    """Over fp32 weights, autocast leaves keys in fp32, and rounds them again at every step."""

    def update(self, keys: Tensor, values: Tensor, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return super().update(keys.bfloat16(), values.bfloat16(), *args, **kwargs)


def reach(config: Any) -> float:
    """Return the longest sequence in which only the mask decides what a token sees."""
    window: float = getattr(config, "sliding_window", None) or math.inf
    return window if config.model_type in MASKABLE else 0


def span(config: Any) -> int:
    """Return how many keys cost a token as much as the rest of a layer: 24 d² against 4 d."""
    return 6 * int(config.get_text_config().hidden_size)


def uses_bf16(settings: TrainerSettings, device: torch.device) -> bool:
    fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return settings.precision == "bf16" or (settings.precision == "auto" and fast)


def checkpoints(settings: TrainerSettings, shape: Shape, tokens: int, width: int) -> bool:
    """Whether a pass of this size makes each layer's activations again in place of keeping them."""
    if settings.gradient_checkpointing == "auto":
        return shape.layers * shape.layer(tokens, width) > KEPT_ACTIVATIONS
    return settings.gradient_checkpointing
