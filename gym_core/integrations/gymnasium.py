"""An environment's dynamics behind Gymnasium's `reset` and `step`."""

import multiprocessing
import string
from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.vector import utils as vector

from gym_core.contracts.environment import Environment
from gym_core.episodes.episode import MAX_ACTION_CHARS, Episode

_SHARED_BYTES = 2**18


class _AnyText(gymnasium.spaces.Text):
    """Gymnasium's text space has a fixed alphabet. Here that serves only for sampling."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class _SharedTexts(Sequence[str]):
    """`AsyncVectorEnv` reads its shared memory once, as a view, and copies that at every step."""

    def __init__(self, count: int, context: Any) -> None:
        self._sizes = context.RawArray("i", count)
        self._bytes = context.RawArray("c", count * _SHARED_BYTES)

    def __len__(self) -> int:
        return len(self._sizes)

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return tuple(self[each] for each in place)
        start = place * _SHARED_BYTES
        return self._bytes[start : start + self._sizes[place]].decode()

    def __deepcopy__(self, memo: object) -> tuple[str, ...]:
        return tuple(self)

    def write(self, index: int, text: str) -> None:
        data, start = text.encode(), index * _SHARED_BYTES
        if len(data) > _SHARED_BYTES:
            raise ValueError(
                f"an observation has over {_SHARED_BYTES:,} bytes; give shared_memory=False"
            )
        self._bytes[start : start + len(data)], self._sizes[index] = data, len(data)


@vector.create_shared_memory.register
def _create(space: _AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return _SharedTexts(n, ctx)


@vector.read_from_shared_memory.register
def _read(space: _AnyText, shared_memory: _SharedTexts, n: int = 1) -> Any:
    return shared_memory


@vector.write_to_shared_memory.register
def _write(space: _AnyText, index: int, value: str, shared_memory: _SharedTexts) -> None:
    shared_memory.write(index, value)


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
        """Start an episode. `options` may hold a `level`, `params`, or a `problem` as JSON."""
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
