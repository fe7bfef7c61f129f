"""Solutions that may be wrong: one that a hand-written problem carries, or a library's."""

from typing import Any

from gym_core import Environment, Unreadable


def solves(environment: Environment[Any, Any], problem: Any, answer: str) -> bool:
    try:
        return environment.verify(problem, answer).valid
    except Unreadable:
        return False
