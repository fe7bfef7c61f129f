"""The right and the wrong response that the learner chooses between."""

import re
from random import Random
from typing import Any

from gym_core import Environment, Episode, Reply, Unsolved

GUESS = "<answer>unknown</answer>"
_ATTEMPTS = 8
_DIGIT = re.compile(r"[0-9]")
_TOKEN = re.compile(r"[A-Za-z]+|\S")


def reference(environment: Environment[Any, Any], problem: Any) -> str:
    response = environment.reference(problem)
    if response is None:
        raise Unsolved(f"{environment.id} has no solver")
    return response


def next_action(episode: Episode) -> str:
    return episode.response_for(episode.expert())


def spoiled(environment: Environment[Any, Any], problem: Any, right: str, rng: Random) -> str:
    """Return the reference with a digit changed or, where that still passes, left unfinished."""
    places = [match.start() for match in _DIGIT.finditer(right)]
    for place in rng.sample(places, min(_ATTEMPTS, len(places))):
        digit = (int(right[place]) + rng.randint(1, 9)) % 10
        response = f"{right[:place]}{digit}{right[place + 1 :]}"
        if not environment.score(problem, response).valid:
            return response
    return right[: len(right) // 2]


def tokens(text: str) -> int:
    """Count the words, digits and signs."""
    return len(_TOKEN.findall(text))


def reply(text: str, max_tokens: int) -> Reply:
    """Cut the text off as a model's would be."""
    if (count := tokens(text)) <= max_tokens:
        return Reply(text, count, template_known=True)
    end = list(_TOKEN.finditer(text))[max_tokens - 1].end()
    return Reply(text[:end], max_tokens, cut_off=True, template_known=True)
