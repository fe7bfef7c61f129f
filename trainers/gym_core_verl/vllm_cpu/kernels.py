"""Paged attention in plain torch. A cache has the shape (blocks, heads, block size, head size)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


@dataclass(frozen=True)
class Cohort:
    """The requests of a step that have equally many new tokens, and so attend in one call."""

    requests: Tensor
    tokens: Tensor
    """For each request, the places of its new tokens in the step's."""
    behind: Tensor
    """For each new token and each position, how far behind the token that position lies."""


def map_slots(starts: Tensor, positions: Tensor, table: Tensor, slots: Tensor, block: int) -> None:
    requests = torch.repeat_interleave(starts.diff())
    positions = positions[: len(requests)]
    slots[: len(requests)] = table[requests, positions // block] * block + positions % block


def plan(*, num_reqs: int, seq_lens: Tensor, query_start_loc: Tensor, **_: Any) -> list[Cohort]:
    counts, cohorts = query_start_loc[: num_reqs + 1].diff(), []
    for count in counts[counts > 0].unique().tolist():
        requests, steps = (counts == count).nonzero()[:, 0], torch.arange(count)
        positions = seq_lens[requests, None] - count + steps
        behind = positions[:, None, :, None] - torch.arange(int(positions.max()) + 1)
        cohorts.append(Cohort(requests, query_start_loc[requests, None] + steps, behind))
    return cohorts


def store(
    key: Tensor, value: Tensor, keys: Tensor, values: Tensor, slots: Tensor, *_: Any, **__: Any
) -> None:
    blocks, offsets = slots // keys.shape[2], slots % keys.shape[2]
    keys[blocks, :, offsets] = key[: len(slots)]
    values[blocks, :, offsets] = value[: len(slots)]


def attend(
    *,
    query: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    output: Tensor,
    scale: float,
    sliding_window: int,
    block_table: Tensor,
    scheduler_metadata: list[Cohort],
    alibi_slopes: Tensor | None,
    softcap: float,
    s_aux: Tensor | None,
    **_: Any,
) -> None:
    if softcap or alibi_slopes is not None or s_aux is not None:
        raise NotImplementedError(
            "vLLM's rehearsal has no ALiBi, attention sinks or capped attention; "
            "set trainer.rollout to transformers"
        )
    for cohort in scheduler_metadata:
        length, visible = cohort.behind.shape[-1], cohort.behind >= 0
        if sliding_window > 0:
            visible &= cohort.behind < sliding_window
        blocks = block_table[cohort.requests, : -(-length // key_cache.shape[2])]
        keys, values = (
            cache[blocks].transpose(1, 2).flatten(2, 3)[:, :, :length]
            for cache in (key_cache, value_cache)
        )
        queries = query[cohort.tokens].transpose(1, 2)
        output[cohort.tokens] = scaled_dot_product_attention(
            queries, keys, values, visible, scale=scale, enable_gqa=True
        ).transpose(1, 2)
