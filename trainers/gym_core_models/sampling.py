"""Batched decoding in which rollouts share one row of the batch for as long as they agree.

So a group's prompt is read once, and a finished rollout costs nothing. Sampling is from the
model's whole distribution: its own top-k, top-p and penalties would put the rollouts off-policy.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gym_core import RunError
from gym_core_models.chat import Ids
from gym_core_models.grammar import grammar_for
from gym_core_models.network import Network


def stream(seed: int, number: int) -> Random:
    """The randomness of a request's reply number 0, 1, 2 and so on."""
    return Random(f"{seed}:{number}")


@dataclass(frozen=True)
class Job:
    """One response to sample."""

    prompt: Ids
    rng: Random
    max_tokens: int
    schema: Mapping[str, Any] | None = None


@torch.no_grad()
def sample(
    network: Network,
    tokenizer: Any,
    jobs: Sequence[Job],
    temperature: float,
    stop_ids: Collection[int],
) -> list[list[int]]:
    """Each job's response, with the stop token if it came."""
    prompts, size = [job.prompt for job in jobs], network.vocabulary_size
    grammars = [grammar_for(job.schema, tokenizer, size, stop_ids) for job in jobs]
    row_of_prompt = {prompt: row for row, prompt in enumerate(dict.fromkeys(prompts))}
    rows = {rollout: row_of_prompt[prompt] for rollout, prompt in enumerate(prompts)}
    tensors = [torch.tensor(prompt, device=network.device) for prompt in row_of_prompt]
    ids = pad_sequence(tensors, batch_first=True, padding_side="left")
    mask = pad_sequence([*map(torch.ones_like, tensors)], batch_first=True, padding_side="left")
    responses: list[list[int]] = [[] for _ in prompts]
    cache = None
    while True:
        logits, cache = network.next_logits(ids, mask, cache)
        draws = [jobs[rollout].rng.random() for rollout in rows]
        sources = list(rows.values())
        if any(grammars):  # rollouts that share a row may be under different grammars
            logits, sources = logits[sources], list(range(len(rows)))
            for place, rollout in enumerate(rows):
                if grammar := grammars[rollout]:
                    logits[place] = grammar.mask(logits[place])
        tokens = _pick(logits, sources, draws, temperature)
        branches: dict[tuple[int, int], int] = {}
        for (rollout, row), token in zip(list(rows.items()), tokens, strict=True):
            responses[rollout].append(token)
            if grammar := grammars[rollout]:
                grammar.advance(token)
            if token in stop_ids or len(responses[rollout]) == jobs[rollout].max_tokens:
                del rows[rollout]
            else:
                rows[rollout] = branches.setdefault((row, token), len(branches))
        if not rows:
            return responses
        parents = [row for row, _ in branches]
        if parents != list(range(len(mask))):
            cache.reorder_cache(torch.tensor(parents, device=network.device))
            mask = mask[parents]
        ids = torch.tensor([[token] for _, token in branches], device=network.device)
        mask = torch.cat([mask, torch.ones_like(ids)], dim=1)


def _pick(logits: Tensor, rows: list[int], draws: list[float], temperature: float) -> list[int]:
    """Each rollout's next token, by inverting its row's cumulative distribution at its draw."""
    peaks, tokens = logits.max(dim=1)
    if not peaks.isfinite().all():
        raise RunError("the model's logits are not finite; lower trainer.learning_rate")
    if temperature == 0:
        return tokens[rows].tolist()
    cumulative = (logits / temperature).softmax(dim=1).cumsum(dim=1, dtype=torch.float64)[rows]
    points = cumulative.new_tensor(draws)[:, None] * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points, right=True)[:, 0].tolist()
