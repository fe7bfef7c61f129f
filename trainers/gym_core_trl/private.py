"""All that gym-core uses of GRPOTrainer's private methods, as they are in TRL 1.20 and 1.21."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, NamedTuple

from trl import GRPOTrainer  # type: ignore[attr-defined]

SAMPLING_MASK = "gym_sampling_mask"
"""The key under which a `rollout_func` returns the tokens that each token was sampled from."""

Completion = tuple[list[int], list[float], list[list[int]]]
"""Its ids and, where vLLM gives them, each token's log-probability and its candidates."""


def generate(trainer: Any, prompts: list[list[int]]) -> list[Completion]:
    """Sample one completion for each prompt, by whichever engine the trainer has."""
    method = trainer._generate_single_turn
    in_1_20 = "multimodal_fields" in inspect.signature(method).parameters
    ids, log_probs, masks = method(prompts, None, *([{}] if in_1_20 else []), 1)
    nothing: list[Any] = [[]] * len(prompts)
    return list(zip(ids, log_probs or nothing, masks or nothing, strict=True))


class Sampling(NamedTuple):
    temperature: float
    top_p: float
    max_tokens: int | None


@contextmanager
def sampling_as(trainer: Any, sampling: Sampling) -> Iterator[None]:
    """Sample as an evaluation says for the length of the block, without TRL's own filters."""
    temperature, top_p, limit = sampling
    values: dict[str, Any] = {"top_p": top_p, "top_k": 0, "min_p": None, "repetition_penalty": 1.0}
    if trainer.use_vllm:
        target, length = trainer.vllm_generation, "max_completion_length"
        values["temperature"] = temperature
    else:
        target, length = trainer.generation_config, "max_new_tokens"
        values |= {"do_sample": temperature > 0, "temperature": temperature or 1.0}
        values |= {} if temperature else {"top_p": 1.0, "top_k": None}
    values |= {length: limit} if limit else {}
    before = {name: getattr(target, name) for name in values}
    vars(target).update(values)
    try:
        yield
    finally:
        vars(target).update(before)


def tokenizer(trainer: Any) -> Any:
    return trainer._tokenizer


@cache
def accept_sampling_masks() -> None:
    """Make GRPOTrainer train with a `rollout_func`'s `SAMPLING_MASK`. Others see no change.

    vLLM's log-probabilities are over the tokens that `top_k`, `top_p` and `min_p` leave. TRL's are
    too, given the mask, but it takes none from a `rollout_func`. The class is patched because a
    `rollout_func` first meets its trainer inside this very method.
    """
    own = GRPOTrainer._generate

    @wraps(own)
    def with_masks(trainer: Any, prompts: list[Any]) -> Any:
        results = own(trainer, prompts)
        *before, masks, extra_fields = results[:7]
        return (*before, extra_fields.pop(SAMPLING_MASK, masks), extra_fields, *results[7:])

    GRPOTrainer._generate = with_masks  # type: ignore[assignment]
