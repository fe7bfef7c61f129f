"""The bytes that a model's parts take, from its config alone. benchmarks/memory.py checks them."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from transformers import AutoModelForCausalLM

from gym_core import TrainerSettings
from gym_core_models import head
from gym_core_models.adapters import with_lora

GIB = 2**30
KEPT_ACTIVATIONS = GIB
"""Past this, `gradient_checkpointing: auto` makes a pass's activations again."""

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "cannot allocate memory")


@dataclass(frozen=True)
class Shape:
    """Counts of numbers, and in the methods bytes. `width` is the bytes of one in a pass."""

    weights: int
    trained: int
    active: int
    """The weights that a token is multiplied by, which no idle expert or lookup table is."""
    layers: int
    attending_layers: int
    hidden: int
    queries: int
    keys: int
    inner: int
    vocabulary: int
    largest: int

    @classmethod
    def of(cls, model: Any) -> Self:
        config = model.config.get_text_config()

        def first(*names: str, usual: int) -> int:
            values = (getattr(config, name, None) for name in names)
            return next((value for value in values if isinstance(value, int) and value), usual)

        vocabulary, hidden = model.get_output_embeddings().weight.shape
        layers, heads = first("num_hidden_layers", usual=1), first("num_attention_heads", usual=1)
        size = first("head_dim", usual=hidden // heads)
        kinds = getattr(config, "layer_types", None) or ["full_attention"] * layers
        inner = first("moe_intermediate_size", "intermediate_size", usual=4 * hidden)
        weights = list(model.parameters())
        table, last = model.get_input_embeddings().weight, model.get_output_embeddings().weight
        experts = sum(
            each.numel() for name, each in model.named_parameters() if ".experts." in name
        )
        count = first("num_experts", "num_local_experts", "n_routed_experts", usual=1)
        idle = experts * (count - first("num_experts_per_tok", usual=count)) // count
        return cls(
            weights=sum(each.numel() for each in weights),
            trained=sum(each.numel() for each in weights if each.requires_grad),
            active=sum(each.numel() for each in weights if each is last or each is not table)
            - idle,
            layers=layers,
            attending_layers=sum(kind not in ("linear_attention", "conv") for kind in kinds),
            hidden=hidden,
            queries=heads * size,
            keys=first("num_key_value_heads", usual=heads) * size,
            inner=inner * first("num_experts_per_tok", usual=1),
            vocabulary=vocabulary,
            largest=max(each.numel() for each in weights),
        )

    @classmethod
    def from_config(cls, config: Any, settings: TrainerSettings) -> Self:
        with torch.device("meta"):
            return cls.of(with_lora(AutoModelForCausalLM.from_config(config), settings))

    def cache(self, tokens: int, width: int) -> int:
        return tokens * self.attending_layers * 2 * self.keys * width

    def layer(self, tokens: int, width: int) -> int:
        """Return what one layer keeps for the backward pass. Its norms work in fp32."""
        rest = 2 * self.hidden + 3 * self.queries + 2 * self.keys + 4 * self.inner
        return tokens * (4 * 4 * self.hidden + width * rest)

    def activations(self, tokens: int, width: int, *, checkpointed: bool) -> int:
        """The most that a training pass holds: what is kept, and the work on a layer or a chunk."""
        layer = self.layer(tokens, width)
        kept = self.layers * (tokens * self.hidden * 4 if checkpointed else layer)
        logits = min(tokens * self.vocabulary, head.CHUNK) * 3 * 4 + self.largest * width
        return kept + max(logits, int(layer * (1.4 if checkpointed else 0.4)))

    def prefill(self, tokens: int, width: int) -> int:
        """Return the most that a pass with no gradient holds, beside the cache."""
        return tokens * (4 * 4 * self.hidden + width * 3 * self.inner)


def in_gib(**parts: float) -> dict[str, float]:
    return {name: round(size / GIB, 2) for name, size in parts.items()}


def is_out_of_memory(message: str) -> bool:
    return any(words in message.lower() for words in _OUT_OF_MEMORY)
