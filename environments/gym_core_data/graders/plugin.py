"""Call a grader of the user's."""

import inspect
from functools import partial
from time import sleep
from typing import Any

import gym_core
from gym_core import InputError, RunError, Unreadable, Verdict

_TRIES, _SECONDS, _PAUSE_SECONDS = 4, 120, 0.25


def waits(grader: str) -> bool:
    return inspect.iscoroutinefunction(gym_core.graders().get(grader))


def grade(grader: str, answer: str, gold: str, question: str) -> Verdict:
    if not (function := gym_core.graders().get(grader)):
        raise InputError(f"no plugin offers the grader {grader[:40]!r}")
    asks = "question" in inspect.signature(function).parameters
    result = _retried(
        grader, partial(function, answer, gold, **{"question": question} if asks else {})
    )
    if isinstance(result, Verdict):
        return result
    if isinstance(result, str) or not 0 <= (score := float(result)) <= 1:
        raise ValueError(
            f"a grader gives a bool, a score from 0 to 1 or a Verdict, not {result!r:.40}"
        )
    return (
        Verdict.correct() if score == 1 else Verdict.wrong("value", "not the right answer", score)
    )


def _retried(grader: str, call: partial[Any]) -> Any:
    """Call it again after a failure, since it may depend on a service."""
    is_async = inspect.iscoroutinefunction(call.func)

    def attempt() -> Any:
        return gym_core.awaited(call(), _SECONDS) if is_async else call()

    for failures in range(_TRIES - 1):
        try:
            return attempt()
        except (Unreadable, MemoryError, RecursionError):
            raise
        except Exception:
            sleep(_PAUSE_SECONDS * 2**failures * is_async)
    try:
        return attempt()
    except TimeoutError:
        if is_async:
            raise RunError(f"{grader} took more than {_SECONDS} s at its last try") from None
        raise
