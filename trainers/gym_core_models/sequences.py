"""A rollout's turns as sequences of tokens, for the trainers that take whole sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gym_core import Reply


class Layout(NamedTuple):
    """What a trainer must know of a sequence whose tokens are held elsewhere."""

    sampled: Sequence[int] = ()
    """How many tokens each of its turns sampled."""
    observed: Sequence[range] = ()
    hinted: int = 0
    """How many of its first tokens were a hint."""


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

    @property
    def observed(self) -> list[range]:
        """The places of each observation in `response_ids`, with the template's marks around it."""
        spans, start = [], 0
        for turn, seen in self.turns:
            spans += [range(start, start + len(seen))] * bool(seen)
            start += len(seen) + len(turn.response_ids)
        return spans

    @property
    def ids(self) -> tuple[int, ...]:
        last = self.turns[-1][0]
        return last.prompt_ids + last.response_ids


def sequences_of(turns: Iterable[Reply]) -> list[TokenSequence]:
    """Join each turn to the sequence that its prompt goes on from, or start a new one with it.

    That may be any earlier one, as when an agent returns from a sub-agent. A rollout that failed
    before its first reply gets a sequence with no sampled token.
    """
    found: list[TokenSequence] = []
    for turn in turns:
        if not turn.response_ids:
            continue
        prompt = turn.prompt_ids
        last = next((each for each in reversed(found) if prompt[: len(each.ids)] == each.ids), None)
        seen = list(prompt[len(last.ids) :]) if last else []
        if not last:
            found.append(last := TokenSequence(list(prompt)))
        last.response_ids += [*seen, *turn.response_ids]
        sampled = [int(n not in turn.forced) for n in range(len(turn.response_ids))]
        last.mask += [0] * len(seen) + sampled
        last.log_probs += [*[0.0] * len(seen), *turn.log_probs] if turn.log_probs else []
        last.turns.append((turn, seen))
    return found or [TokenSequence([0], [0], [0])]
