"""From rollouts to passes: each distinct reply once, with what its tokens count for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from gym_core import Group, TrainerSettings
from gym_core_models.chat import Ids
from gym_core_models.credit import Credit, observation_weight
from gym_core_models.network import Network
from gym_core_models.packing import Pass
from gym_core_models.sequences import sequences_of


@dataclass
class Term:
    """A response's part in the loss: `weight` times the sum of its sampled tokens' losses."""

    prompt: Ids
    response: Ids
    weight: float
    advantage: float = 0.0
    forced: range = range(0)
    sampler: Sequence[float] = ()
    copies: int = 0
    observed: float = 0.0
    """For an observation or a hint, which was not sampled: each token's weight of cross-entropy."""


@dataclass(frozen=True)
class Batch:
    """A pass, with the figures of each target that was sampled."""

    layout: Pass
    sampled: Tensor | slice
    weights: Tensor
    advantages: Tensor
    copies: Tensor
    replies: Tensor
    sampler: Tensor | None
    observed: Tensor | None
    """For every target, the weight of its cross-entropy as part of an observation or a hint."""


def merged(groups: Sequence[Group], credits: Sequence[Credit]) -> list[Term]:
    """Return the credited replies as terms, with identical ones merged."""
    terms: dict[tuple[Ids, Ids, float], Term] = {}
    for group, sample, advantage, weight in credits:
        for turn in groups[group].rollouts[sample].turns:
            key = (turn.prompt_ids, turn.response_ids, advantage)
            term = terms.setdefault(key, Term(*key[:2], 0, advantage, turn.forced, turn.log_probs))
            term.weight += weight
            term.copies += 1
    return list(terms.values())


def observations(
    groups: Sequence[Group], credits: Sequence[Credit], settings: TrainerSettings
) -> list[Term]:
    """Return a term for each distinct observation. The turn after it already reads its tokens."""
    if not settings.observation_loss:
        return []
    rollouts = (groups[each.group].rollouts[each.sample] for each in credits)
    found = Counter(
        (turn.prompt_ids[: -len(seen)], tuple(seen), bool(turn.log_probs))
        for rollout in rollouts
        for sequence in sequences_of(rollout.turns)
        for turn, seen in sequence.turns
        if seen
    )
    weight = observation_weight(sum(len(key[1]) * n for key, n in found.items()), settings)
    return [_given(*key, weight * n) for key, n in found.items()]


def hints(groups: Sequence[Group], credits: Sequence[Credit]) -> list[Term]:
    """Return a term for the hint of each rollout that was better than its baseline."""
    turns = ((groups[c.group].rollouts[c.sample].turns[0], c.hint_weight) for c in credits)
    return [
        _given(turn.prompt_ids, turn.response_ids[: len(turn.forced)], bool(turn.log_probs), weight)
        for turn, weight in turns
        if turn.hint and weight
    ]


def _given(before: Ids, ids: Ids, logged: bool, weight: float) -> Term:
    return Term(before, ids, 0, 0, range(len(ids)), [0.0] * len(ids) * logged, observed=weight)


def batches(terms: Sequence[Term], network: Network, size: int) -> list[Batch]:
    layouts = network.passes([(term.prompt, term.response) for term in terms], size)
    return [_batch(each, [terms[n] for n in each.members], network.device) for each in layouts]


def _batch(layout: Pass, terms: Sequence[Term], device: torch.device) -> Batch:
    sampled: Tensor | slice = slice(None)
    if any(term.forced for term in terms):
        flags = [n not in term.forced for term in terms for n in range(len(term.response))]
        sampled = torch.tensor(flags, device=device)
    rows = [(term.weight, term.advantage, term.copies, n) for n, term in enumerate(terms)]
    lengths = torch.tensor([len(term.response) for term in terms])
    by_token = torch.tensor(rows).repeat_interleave(lengths, dim=0).to(device)[sampled]
    own = [value for term in terms for value in term.sampler]
    sampler = torch.tensor(own, device=device)[sampled] if own else None
    weights, advantages, copies, replies = by_token.unbind(1)
    observed = None
    if any(term.observed for term in terms):
        observed = torch.tensor([t.observed for t in terms]).repeat_interleave(lengths).to(device)
    return Batch(layout, sampled, weights, advantages, copies, replies, sampler, observed)
