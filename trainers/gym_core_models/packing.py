"""Lay prompts and responses out in training passes, so that what they share is computed once.

Sequences that begin alike form a tree. A row holds one tree in depth-first order, and each token
keeps its own position and attends only to its ancestors, so it sees what it would have seen alone.
A sequence that another goes on from, as an episode's earlier turn does, costs nothing at all.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import torch
from torch import Tensor

from gym_core_models.chat import Ids

# A row's mask grows with the square of its length. Past this, a row holds two sequences' worth.
_ROOMY_ROW = 2048


@dataclass(frozen=True)
class Pass:
    """One forward pass, and where to read each response token's probability from it."""

    members: list[int]
    """The places of its pairs. `targets` holds their responses end to end, in this order."""
    ids: Tensor
    positions: Tensor
    ends: Tensor | None
    """For each token, the column after its last descendant. None if no row branches."""
    read: Tensor
    """The tokens that need logits, as places in the flattened `ids`."""
    sources: Tensor
    """For each target, the place in `read` of the token before it."""
    targets: Tensor
    tokens: int
    """How many it computes, padding aside."""

    def mask(self, device: torch.device) -> Tensor:
        """Return what is added to the attention scores."""
        if self.ends is None:
            return torch.ones_like(self.ids, device=device)  # nothing attends to right padding
        columns = torch.arange(self.ids.shape[1], device=device)
        queries = columns[:, None]
        visible = (columns <= queries) & (queries < self.ends.to(device)[:, None, None])
        return torch.where(visible, 0.0, -torch.inf)


@dataclass
class _Row:
    ids: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    paths: dict[int, list[int]] = field(default_factory=dict)
    """For each member, the columns of its tokens."""

    def add(self, lengths: Mapping[int, int], sequence: Ids, shared: int) -> None:
        """Add a sequence whose first `shared` tokens are those of the last one.

        `lengths` has the members that it starts with, and itself last.
        """
        trunk, start = next(reversed(self.paths.values()), [])[:shared], len(self.ids)
        self.ids += sequence[shared:]
        self.positions += range(shared, len(sequence))
        path = [*trunk, *range(start, len(self.ids))]
        self.paths |= {member: path[:length] for member, length in lengths.items()}

    def ends(self, width: int) -> list[int]:
        ends = list(range(1, width + 1))
        for path in self.paths.values():
            for column in path:
                ends[column] = max(ends[column], path[-1] + 1)
        return ends


def pack(pairs: Sequence[tuple[Ids, Ids]], size: int, span: float | None) -> list[Pass]:
    """Make passes of no more tokens, padding included, than `size` of the longest pair.

    `span` is the number of keys at which attention costs a token as much as the rest of the model.
    With None, no row branches.
    """
    sequences = [(prompt + response)[:-1] for prompt, response in pairs]
    longest = max(map(len, sequences))
    budget = size * longest
    rows = _rows(sequences, min(budget, max(2 * longest, _ROOMY_ROW)), span)
    return [_lay_out(bucket, pairs) for bucket in _buckets(rows, budget)]


def pack_as_one(pairs: Sequence[tuple[Ids, Ids]], span: float) -> Pass:
    """Return a single pass, for a caller that has already chosen what it holds."""
    sequences = [(prompt + response)[:-1] for prompt, response in pairs]
    rows = _rows(sequences, _ROOMY_ROW, span)
    return _lay_out(sorted(rows, key=lambda row: -len(row.ids)), pairs)


def common_length(first: Ids, second: Ids) -> int:
    """Return how many tokens the two begin with alike."""
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _longest(sequences: Sequence[Ids]) -> Iterator[tuple[dict[int, int], Ids]]:
    """Yield the sequences that no other goes on from, with the members that they start with."""
    ordered, lengths = sorted(enumerate(sequences), key=lambda each: each[1]), {}
    for (member, sequence), (_, following) in pairwise([*ordered, (0, ())]):
        lengths[member] = len(sequence)
        if following[: len(sequence)] != sequence:
            yield lengths, sequence
            lengths = {}


def _rows(sequences: Sequence[Ids], widest: int, span: float | None) -> list[_Row]:
    rows: list[_Row] = []
    last: Ids = ()
    for lengths, sequence in _longest(sequences):
        shared = common_length(last, sequence) if span else 0
        if span and shared:
            before = len(rows[-1].ids)
            after = before + len(sequence) - shared
            # Masked attention is paid for over the whole row, and causal over half of its own.
            extra_attention = after**2 - before**2 - len(sequence) ** 2 / 2
            if after > widest or extra_attention > shared * span:
                shared = 0
        if not shared:
            rows.append(_Row())
        rows[-1].add(lengths, sequence, shared)
        last = sequence
    return rows


def _buckets(rows: Sequence[_Row], budget: int) -> list[list[_Row]]:
    """Gather rows of like length, so that at most an eighth of the budget goes on padding."""
    buckets: list[list[_Row]] = []
    width = padding = 0
    for row in sorted(rows, key=lambda row: -len(row.ids)):
        padding += width - len(row.ids)
        if not buckets or (len(buckets[-1]) + 1) * width > budget or padding > budget / 8:
            buckets.append([])
            width, padding = len(row.ids), 0
        buckets[-1].append(row)
    return buckets


def _lay_out(rows: Sequence[_Row], pairs: Sequence[tuple[Ids, Ids]]) -> Pass:
    width = len(rows[0].ids)
    members: list[int] = []
    before: list[int] = []
    targets: list[int] = []
    for number, row in enumerate(rows):
        for member, path in row.paths.items():
            prompt, response = pairs[member]
            members.append(member)
            before += [number * width + column for column in path[len(prompt) - 1 :]]
            targets += response
    read, sources = torch.tensor(before).unique(return_inverse=True)
    branches = any(row.positions[-1] + 1 < len(row.ids) for row in rows)
    return Pass(
        members,
        torch.tensor([row.ids + [0] * (width - len(row.ids)) for row in rows]),
        torch.tensor([row.positions + [0] * (width - len(row.ids)) for row in rows]),
        torch.tensor([row.ends(width) for row in rows]) if branches else None,
        read,
        sources,
        torch.tensor(targets),
        sum(len(row.ids) for row in rows),
    )
