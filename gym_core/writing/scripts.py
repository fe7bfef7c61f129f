"""A model's solver, or its cheap rules: functions of a prompt, in a sandbox of their own."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from gym_core.errors import Crashed, Illegal, InputError, Unreadable, Unsolved
from gym_core.plugins.importing import import_text
from gym_core.workers.confinement import Confinement
from gym_core.workers.limits import Limits
from gym_core.workers.pool import Remote, close_pools_of

SECONDS = 5


class Script:
    """Its calls raise `RunError`, which is `Overrun` for too much time or memory."""

    def __init__(self, code: str, limits: Limits) -> None:
        self._confinement = Confinement(owner=os.urandom(8).hex())
        self._remote = Remote(
            "the script",
            partial(import_text, code, "script", "script.py"),
            limits,
            self._confinement,
        )
        self._seconds = min(SECONDS, limits.verify_seconds)

    def solve(self, prompt: str) -> str:
        return str(self._call(_solve, prompt))

    def is_right(self, prompt: str, answer: str) -> bool:
        return self._call(_is_right, prompt, answer) is True

    def cheap_answers(self, prompt: str) -> dict[str, str]:
        answers = self._call(_cheap_answers, prompt)
        return {str(rule)[:80]: str(answer) for rule, answer in list(answers.items())[:20]}

    def close(self) -> None:
        close_pools_of(self._confinement)

    def _call(self, function: Callable[..., Any], *arguments: str) -> Any:
        try:
            return self._remote.call(self._seconds, function, *arguments)
        except (InputError, Illegal, Unreadable, Unsolved) as error:
            raise Crashed(f"failed: {error}") from None


def _solve(script: Any, prompt: str) -> str:
    return str(script.solve(prompt))


def _is_right(script: Any, prompt: str, answer: str) -> bool:
    return bool(script.is_right(prompt, answer))


def _cheap_answers(script: Any, prompt: str) -> dict[str, str]:
    return {str(rule): str(answer) for rule, answer in script.cheap_answers(prompt).items()}
