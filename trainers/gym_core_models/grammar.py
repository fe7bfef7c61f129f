"""Decoding under a JSON schema, by llguidance."""

import logging
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer
from llguidance.hf import from_tokenizer
from torch import Tensor

# Free whitespace would let a weak model fill its reply with it.
LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Grammar:
    """Which tokens one response may go on with."""

    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher

    def mask(self, logits: Tensor) -> Tensor:
        bias = bytearray(self._matcher.compute_logit_bias())
        allowed = torch.frombuffer(bias, dtype=torch.uint8)[: len(logits)]
        return logits.masked_fill(allowed.to(logits.device) == 0, -torch.inf)

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)


def grammar_for(
    schema: Mapping[str, Any] | None, tokenizer: Any, size: int, stop_ids: Collection[int]
) -> Grammar | None:
    """Return the schema's grammar, or None with no schema or one that cannot be enforced."""
    vocabulary = schema and _vocabulary(tokenizer, size, tuple(sorted(stop_ids)))
    if not (schema and vocabulary):
        return None
    compiled = LLMatcher.grammar_from_json_schema(dict(schema), defaults=LAYOUT)
    matcher = LLMatcher(vocabulary, compiled, log_level=0)
    if matcher.is_error():
        _warn(matcher.get_error())
        return None
    return Grammar(matcher)


@lru_cache(maxsize=2)
def _vocabulary(tokenizer: Any, size: int, stop_ids: tuple[int, ...]) -> LLTokenizer | None:
    try:
        return from_tokenizer(tokenizer, max(size, len(tokenizer)), list(stop_ids))
    except ValueError as error:
        _warn(str(error))
        return None


def _warn(cause: str) -> None:
    logging.getLogger(__name__).warning("decoding without the JSON schema: %s", cause[:200])
