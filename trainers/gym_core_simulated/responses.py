"""The right and the wrong response that the learner chooses between."""

import re
from random import Random
from typing import Any

from gym_core import Environment, Episode, Reply, RunError, Unsolved

_ATTEMPTS = 8
_DIGIT = re.compile(r"[0-9]")
_TOKEN = re.compile(r"[A-Za-z]+|\S")


def reference(environment: Environment[Any, Any], problem: Any) -> str:
    try:
        response = environment.reference(problem)
    except Unsolved as error:
        raise RunError(f"cannot simulate {environment.id} without a reference: {error}") from None
    if response is None:
        raise RunError(f"cannot simulate {environment.id}: it has no solver")
    return response


def next_action(episode: Episode) -> str:
    try:
        return f"<answer>{episode.dynamics.expert(episode.state)}</answer>"
    except Unsolved as error:
        raise RunError(f"cannot simulate an episode without an expert: {error}") from None


def spoiled(environment: Environment[Any, Any], problem: Any, right: str, rng: Random) -> str:
    """The reference with a digit changed or, where that still passes, left unfinished."""
    places = [match.start() for match in _DIGIT.finditer(right)]
    for place in rng.sample(places, min(_ATTEMPTS, len(places))):
        digit = (int(right[place]) + rng.randint(1, 9)) % 10
        response = f"{right[:place]}{digit}{right[place + 1 :]}"
        if not environment.score(problem, response).valid:
            return response
    return right[: len(right) // 2]


def reply(text: str, max_tokens: int) -> Reply:
    """Count a word, a digit or a sign as one token, and cut the text off as a model's would be."""
    tokens = len(_TOKEN.findall(text))
    if tokens <= max_tokens:
        return Reply(text, tokens)
    end = list(_TOKEN.finditer(text))[max_tokens - 1].end()
    return Reply(text[:end], max_tokens, cut_off=True)
