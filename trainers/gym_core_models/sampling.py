"""Batched decoding in which rollouts share one row of the batch for as long as they agree.

So a group's prompt is read once, and a finished rollout costs nothing. Sampling is from the
model's whole distribution: its own top-k, top-p and penalties are never applied.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import torch
from torch import Tensor

from gym_core import RunError
from gym_core_models.chat import Ids
from gym_core_models.grammar import Grammar, grammar_for
from gym_core_models.network import Network
from gym_core_models.packing import common_length
from gym_core_models.recall import Recall

_WORTH_A_PASS = 64  # tokens saved
_BLOCK = 256


def stream(seed: int, number: int, drawn: int = 0) -> Random:
    """Return the randomness of a request's reply number 0, 1, 2…, after so many tokens."""
    rng = Random(f"{seed}:{number}")
    for _ in range(drawn):
        rng.random()
    return rng


@dataclass(frozen=True)
class Job:
    """One response to sample."""

    prompt: Ids
    rng: Random
    max_tokens: int
    schema: Mapping[str, Any] | None = None
    top_p: float = 1.0
    opening: Ids = ()
    """What the episode's last turn read, where this prompt goes on from it."""
    top_k: int | None = None
    thinking: tuple[int, Callable[[Sequence[int]], Ids]] | None = None
    """After so many tokens, the function gives those that must come next."""


@dataclass
class Response:
    ids: list[int] = field(default_factory=list)
    """With the stop token, if it came."""
    log_probs: list[float] = field(default_factory=list)
    """If asked for: under the distribution that each was drawn from."""
    forced: range = range(0)


def sample(
    network: Network,
    tokenizer: Any,
    jobs: Sequence[Job],
    temperature: float,
    stop_ids: Collection[int],
    *,
    recall: Recall | None = None,
    log_probs: bool = False,
) -> list[Response]:
    size = network.vocabulary_size
    rollouts = [_Rollout(job, grammar_for(job.schema, tokenizer, size, stop_ids)) for job in jobs]
    with network.decoding():
        _decode(network, rollouts, temperature, stop_ids, recall, log_probs and temperature > 0)
    return [rollout.response for rollout in rollouts]


class _Rollout:
    def __init__(self, job: Job, grammar: Grammar | None) -> None:
        self.job, self.grammar, self.response = job, grammar, Response()
        self._due: list[int] = []

    def take(self, token: int) -> int:
        """Add the sampled token, or the forced one that stands in its place."""
        ids, thinking = self.response.ids, self.job.thinking
        if thinking and len(ids) == thinking[0]:
            self._due = list(thinking[1](ids))[: self.job.max_tokens - len(ids)]
            self.response.forced = range(len(ids), len(ids) + len(self._due))
        ids.append(token := self._due.pop(0) if self._due else token)
        if self.grammar:
            self.grammar.advance(token)
        return token


def _decode(
    network: Network,
    rollouts: Sequence[_Rollout],
    temperature: float,
    stop_ids: Collection[int],
    recall: Recall | None,
    log_probs: bool,
) -> None:
    jobs = [rollout.job for rollout in rollouts]
    openings, limit = {job.prompt: job.opening for job in jobs}, max(j.max_tokens for j in jobs)
    row_of_prompt = {prompt: row for row, prompt in enumerate(openings)}
    rows = {rollout: row_of_prompt[rollout.job.prompt] for rollout in rollouts}
    resumed = recall and _resume(network, recall, openings, limit)
    ids, mask, cache = resumed or _begin(network, list(openings), limit)
    narrowed = temperature > 0 and any(job.top_p < 1 or job.top_k for job in jobs)
    apart = narrowed or any(rollout.grammar for rollout in rollouts)
    while True:
        logits, cache = network.next_logits(ids, mask, cache)
        sources = list(rows.values())
        if apart:  # rollouts that share a row may differ in what they allow
            logits, sources = logits[sources], list(range(len(rows)))
            for place, rollout in enumerate(rows):
                if rollout.grammar:
                    logits[place] = rollout.grammar.mask(logits[place])
            if narrowed:
                logits = _likeliest(logits, [rollout.job for rollout in rows], temperature)
        tokens = _pick(logits, sources, [each.job.rng.random() for each in rows], temperature)
        if log_probs:
            chosen = (logits / temperature).log_softmax(dim=1)[sources, tokens].tolist()
            for rollout, value in zip(rows, chosen, strict=True):
                rollout.response.log_probs.append(value)
        branches: dict[tuple[int, int], int] = {}
        for (rollout, row), sampled in zip(list(rows.items()), tokens, strict=True):
            token, said = rollout.take(sampled), rollout.response.ids
            if token in stop_ids or len(said) == rollout.job.max_tokens:
                del rows[rollout]
                if recall and network.maskable(mask.shape[1] + 1):
                    recall.keep((*rollout.job.prompt, *said[:-1]), cache, row, mask)
            else:
                rows[rollout] = branches.setdefault((row, token), len(branches))
        if not rows:
            return
        parents = [row for row, _ in branches]
        if parents != list(range(len(mask))):
            cache.reorder_cache(torch.tensor(parents, device=network.device))
            mask = mask[parents]
        ids = torch.tensor([[token] for _, token in branches], device=network.device)
        mask = torch.cat([mask, torch.ones_like(ids)], dim=1)


def _begin(network: Network, prompts: Sequence[Ids], limit: int) -> tuple[Tensor, Tensor, Any]:
    """Read once what all the prompts open with. Give the rest of them, the mask and the cache."""
    shared = min(common_length(min(prompts), max(prompts)), min(map(len, prompts)) - 1)
    longest, cache = max(map(len, prompts)), None
    # The padding then comes after the opening, where only the mask can hide it.
    if shared * (len(prompts) - 1) >= _WORTH_A_PASS and network.maskable(longest + limit):
        opening = torch.tensor([prompts[0][:shared]], device=network.device)
        _, cache = network.next_logits(opening, torch.ones_like(opening), None)
        cache.reorder_cache(opening.new_zeros(len(prompts)))
    else:
        shared = 0
    ids = [(0,) * (longest - len(prompt)) + prompt[shared:] for prompt in prompts]
    mask = [[1] * shared + [0] * (longest - len(p)) + [1] * (len(p) - shared) for p in prompts]
    return (
        torch.tensor(ids, device=network.device),
        torch.tensor(mask, device=network.device),
        cache,
    )


def _resume(
    network: Network, recall: Recall, openings: Mapping[Ids, Ids], limit: int
) -> tuple[Tensor, Tensor, Any] | None:
    """Begin from the remembered cache, if that has every prompt's opening."""
    old = list(openings.values())
    new = [prompt[len(opening) :] for prompt, opening in openings.items()]
    before, after = max(map(len, old)), max(map(len, new))
    fits = all(prompt[: len(opening)] == opening for prompt, opening in openings.items())
    if not (fits and all(new) and recall.holds(old) and network.maskable(before + after + limit)):
        recall.forget()
        return None
    recall.fill(cache := network.new_cache(), old)
    ids = [(0,) * (after - len(rest)) + rest for rest in new]
    mask = [
        [0] * (before - len(opening))
        + [1] * len(opening)
        + [0] * (after - len(rest))
        + [1] * len(rest)
        for opening, rest in zip(old, new, strict=True)
    ]
    device = network.device
    return torch.tensor(ids, device=device), torch.tensor(mask, device=device), cache


def _likeliest(logits: Tensor, jobs: Sequence[Job], temperature: float) -> Tensor:
    """Keep, of each row's `top_k` tokens, the fewest that hold `top_p` of their probability."""
    ranked, order = (logits / temperature).sort(dim=1, descending=True)
    counts = order.new_tensor([job.top_k or logits.shape[1] for job in jobs])[:, None]
    beyond = torch.arange(logits.shape[1], device=logits.device) >= counts
    chances = ranked.masked_fill(beyond, -torch.inf).softmax(dim=1)
    shares = logits.new_tensor([job.top_p if job.top_p < 1 else 2 for job in jobs])[:, None]
    beyond |= chances.cumsum(dim=1) - chances >= shares
    return logits.masked_fill(beyond.scatter(1, order, beyond), -torch.inf)


def _pick(logits: Tensor, rows: list[int], draws: list[float], temperature: float) -> list[int]:
    """Pick each rollout's next token, by inverting its row's distribution at its draw."""
    if not logits.amax(dim=1).isfinite().all():
        raise RunError("the model's logits are not finite; lower trainer.learning_rate")
    index = torch.tensor(rows, device=logits.device)
    if temperature == 0:
        return logits.argmax(dim=1)[index].tolist()
    chances = (logits if temperature == 1 else logits / temperature).softmax(dim=1)
    points = logits.new_tensor(draws, dtype=torch.float64)[:, None]
    if chances.shape[1] <= _BLOCK:
        return _invert(chances[index], points)[0].tolist()
    # A running sum over a whole vocabulary is slow, so find the block, and then the token in it.
    if spare := -chances.shape[1] % _BLOCK:
        chances = torch.nn.functional.pad(chances, (0, spare))
    blocks = chances.unflatten(1, (-1, _BLOCK))
    block, points = _invert(blocks.sum(dim=2)[index], points)
    return (block * _BLOCK + _invert(blocks[index, block], points)[0]).tolist()


def _invert(shares: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """Find the share of its row that each point of [0, 1) falls in, and how far through it."""
    ends = shares.cumsum(dim=1, dtype=torch.float64)
    points = points * ends[:, -1:]
    found = torch.searchsorted(ends, points, right=True)
    through = 1 - (ends.gather(1, found) - points) / shares.gather(1, found)
    return found[:, 0], through.clamp(0, 1 - 2**-52)
