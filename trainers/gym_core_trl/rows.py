"""A group's rollouts as TRL takes them: one sequence and one reward each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from gym_core import Group, Reply
from gym_core_models.sequences import sequences_of


@dataclass(frozen=True)
class Sampled(Reply):
    """A reply of vLLM's under `top_k`, `top_p` or `min_p`."""

    candidates: Sequence[list[int]] = field(default=(), compare=False, repr=False)
    """For each of `response_ids`, the tokens that it was sampled from."""


def rows_of(group: Group) -> list[dict[str, Any]]:
    """Return a row for each rollout. A failed group has no rewards, a uniform one equal ones."""
    rng, rows = Random(group.request.seed), []
    for rollout in group.rollouts:
        # Where its turns make several sequences, this one's mean loss estimates theirs.
        sequences = sequences_of(rollout.turns)
        (chosen,) = rng.choices(sequences, [sum(each.mask) or 1 for each in sequences])
        candidates = [  # a token of an observation is its own only candidate
            each
            for turn, seen in chosen.turns
            if isinstance(turn, Sampled)
            for each in (*([id] for id in seen), *turn.candidates)
        ]
        reward = (rollout if group.informative else group.rollouts[0]).reward
        rows.append(
            {
                "prompt_ids": chosen.prompt_ids,
                "completion_ids": chosen.response_ids,
                "env_mask": chosen.mask,
                "logprobs": chosen.log_probs,
                "candidates": candidates,
                "gym_reward": None if group.failed else reward,
            }
        )
    return rows
