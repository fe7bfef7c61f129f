"""A rollout's turns as sequences of tokens, for the trainers that take whole sequences."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gym_core import Reply


@dataclass
class TokenSequence:
    prompt_ids: list[int]
    response_ids: list[int] = field(default_factory=list)
    """Its turns' replies, with the observations between them."""
    mask: list[int] = field(default_factory=list)
    """1 for a sampled token, and 0 for one of an observation or one that was forced."""
    log_probs: list[float] = field(default_factory=list)
    """The sampler's own, where it gave any."""
    turns: list[tuple[Reply, list[int]]] = field(default_factory=list)
    """Each turn, with the ids of the observation before it."""


def sequences_of(turns: Iterable[Reply]) -> list[TokenSequence]:
    """Join each turn to the sequence that its prompt goes on from, or start a new one with it."""
    found: list[TokenSequence] = []
    before: tuple[int, ...] = ()
    for turn in turns:
        if not found or turn.prompt_ids[: len(before)] != before:
            found.append(TokenSequence(list(before := turn.prompt_ids)))
        seen, last = list(turn.prompt_ids[len(before) :]), found[-1]
        last.response_ids += [*seen, *turn.response_ids]
        sampled = [int(n not in turn.forced) for n in range(len(turn.response_ids))]
        last.mask += [0] * len(seen) + sampled
        last.log_probs += [*[0.0] * len(seen), *turn.log_probs] if turn.log_probs else []
        last.turns.append((turn, seen))
        before = turn.prompt_ids + turn.response_ids
    return found
