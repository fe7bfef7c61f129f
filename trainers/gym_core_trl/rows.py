"""A group's rollouts as TRL takes them: one sequence and one reward each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from gym_core import Group, Reply, Rollout


@dataclass(frozen=True)
class Sampled(Reply):
    """A reply of vLLM's under `top_k`, `top_p` or `min_p`."""

    candidates: Sequence[list[int]] = field(default=(), compare=False, repr=False)
    """For each of `response_ids`, the tokens that it was sampled from."""


@dataclass
class Row:
    prompt_ids: list[int]
    completion_ids: list[int]
    env_mask: list[int]
    """1 for a sampled token, and 0 for one of an observation."""
    logprobs: list[float]
    candidates: list[list[int]]
    """The tokens that each was sampled from. That of an observation is its own only candidate."""
    gym_reward: float | None = None


def rows_of(group: Group) -> list[Row]:
    """A failed group has no rewards, which gives it no gradient. A uniform one has equal ones."""
    rng, rows = Random(group.request.seed if group.request else 0), []
    for rollout in group.rollouts:
        # Where its turns make several sequences, this one's mean loss estimates theirs.
        sequences = _sequences(rollout)
        (row,) = rng.choices(sequences, [sum(each.env_mask) for each in sequences])
        if not group.failed:
            row.gym_reward = (rollout if group.informative else group.rollouts[0]).reward
        rows.append(row)
    return rows


def _sequences(rollout: Rollout) -> list[Row]:
    rows: list[Row] = []
    before: tuple[int, ...] = ()
    for turn in rollout.turns:
        if not rows or turn.prompt_ids[: len(before)] != before:
            rows.append(Row(list(before := turn.prompt_ids), [], [], [], []))
        seen, row = turn.prompt_ids[len(before) :], rows[-1]
        row.completion_ids += [*seen, *turn.response_ids]
        row.env_mask += [0] * len(seen) + [1] * len(turn.response_ids)
        row.logprobs += [*[0.0] * len(seen), *turn.log_probs] if turn.log_probs else []
        if isinstance(turn, Sampled):
            row.candidates += [*([id] for id in seen), *turn.candidates]
        before = turn.prompt_ids + turn.response_ids
    return rows
