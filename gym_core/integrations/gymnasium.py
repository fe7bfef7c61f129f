"""An environment's dynamics behind Gymnasium's `reset` and `step`."""

import string
from typing import Any

import gymnasium

from gym_core.contracts.dynamics import MAX_ACTION_CHARS, Episode
from gym_core.contracts.environment import Environment


class _AnyText(gymnasium.spaces.Text):
    """Gymnasium's text space has a fixed alphabet. Here that serves only for sampling."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class TextEnv(gymnasium.Env[str, str]):
    """Observations and actions are text. The reward is the verdict's score, at the end."""

    def __init__(self, environment: Environment[Any, Any], level: int) -> None:
        environment.episode(environment.problem(environment.task(level)))  # refuses a bad one now
        self._environment, self._level = environment, level
        self._episode: Episode | None = None
        self.observation_space = _AnyText(1000, charset=string.printable)
        self.action_space = _AnyText(MAX_ACTION_CHARS, charset=string.printable)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """`options` may hold a `level`, `params`, or a whole `problem` as JSON."""
        super().reset(seed=seed)
        environment, options = self._environment, options or {}
        if "problem" in options:
            problem = environment.load(options["problem"])
        else:
            level, drawn = options.get("level", self._level), int(self.np_random.integers(2**53))
            problem = environment.problem(
                environment.task(level, options.get("params"), seed=drawn)
            )
        self._episode = environment.episode(problem)
        return self._episode.view, {}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded(
                "call reset before the first step, and after the last"
            )
        self._episode = episode = self._episode.act(action)
        if not episode.over:
            return episode.view, 0.0, False, False, {}
        self._episode, verdict = None, episode.verdict()
        ended = episode.solved or episode.stuck
        return episode.view, verdict.score, ended, not ended, {"status": verdict.status}
