"""Summaries of observations, for a world model to predict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Demonstration, Policy
from gym_core.contracts.rollout import Request
from gym_core.contracts.simulator import Simulator
from gym_core.episodes.episode import Episode
from gym_core.experience.reflection import unusable
from gym_core.parse.reasoning import outside_reasoning


def has_summaries(environment: Environment[Any, Any] | type[Environment[Any, Any]]) -> bool:
    """Whether its simulator writes summaries of its own."""
    simulator = environment.simulator
    return simulator is not None and simulator.summary is not Simulator.summary


def written(
    cases: Sequence[tuple[Demonstration, str, Episode]],
    writer: Policy,
    max_tokens: int,
    counts: Counter[str],
) -> list[Demonstration]:
    """Give each transition a summary of its episode's observation. Drop those that get none.

    A refusal is short, and its wording matters, so it stays as it is.
    """
    asked = {
        place: _request(example.request, action, after, max_tokens)
        for place, (example, action, after) in enumerate(cases)
        if not after.refusal
    }
    places = list(asked)
    replies = {places[number]: reply for number, reply in writer.stream(asked.values())}
    kept = []
    for place, (example, _, _) in enumerate(cases):
        if not (reply := replies.get(place)):
            kept.append(example)
            continue
        text = outside_reasoning(reply.text).strip()
        fault = "failed_request" if reply.error else "cut_off" if reply.cut_off else None
        fault = fault or ("unusable" if unusable(text, least_words=1) else None)
        counts[fault or "kept"] += 1
        kept += [] if fault else [replace(example, response=text)]
    return kept


def _request(like: Request, action: str, after: Episode, max_tokens: int) -> Request:
    text = (
        f"An agent has this task:\n{after.game.opening.goal}\n\nIt took this action:\n{action}\n\n"
        f"Then it observed:\n{after.observation}\n\n"
        "Sum that observation up in one or two sentences. Keep what matters to the task, and say "
        "nothing that the observation does not show."
    )
    return replace(like, messages=({"role": "user", "content": text},), max_tokens=max_tokens)
