"""A session as an OpenEnv environment. A reply holds only what a model may see, and its reward."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from openenv.core.env_server import Action, Environment, Observation, State, create_fastapi_app
from pydantic import BaseModel, Field

from gym_core.contracts.rollout import Reply, task_of
from gym_core.episodes.batches import SIDE_BY_SIDE
from gym_core.errors import InputError, RunError
from gym_core.integrations.grouping import Grouper, Member
from gym_core.validation import explained

_THREADS = ThreadPoolExecutor(SIDE_BY_SIDE, "gym-core")


class Response(Action):
    text: str = Field(description="The model's whole reply, with any tool calls as it wrote them.")
    tokens: int = Field(0, ge=0, lt=2**31, description="Its length, for rewards and figures.")
    cut_off: bool = False


class Prompt(Observation):
    messages: list[Any] = Field(
        default_factory=list, description="For the model, in OpenAI's form."
    )
    tools: list[Any] = Field(default_factory=list)
    status: str | None = Field(None, description="The verdict's, once the episode is done.")


class _Reset(BaseModel):
    seed: int | None = Field(ge=0, lt=2**64)
    episode_id: str | None = Field(max_length=255)
    rollouts: int | None = Field(ge=1, le=1024)


class Served(Environment):
    """The environment behind one connection."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, grouper: Grouper, stop: Callable[[RunError], None]) -> None:
        super().__init__()
        self._grouper, self._stop = grouper, stop
        self._member: Member | None = None
        self._facts: dict[str, Any] = {}
        self._turns = 0

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, rollouts: int | None = None
    ) -> Prompt:
        with explained():
            asked = _Reset(seed=seed, episode_id=episode_id, rollouts=rollouts)
        self.close()
        with self._faults_kept():
            self._member = member = self._grouper.join(asked.seed, asked.rollouts)
        task, self._turns = task_of(member.group.request), 0
        self._facts = {
            "episode_id": episode_id,
            "environment": task.environment,
            "level": task.level,
        }
        return _next_prompt(member) if member.play.request else self._finish(member)

    def step(self, action: Response, **_: Any) -> Prompt:
        member = self._moved(action)
        return _next_prompt(member) if member.play.request else self._finish(member)

    async def step_async(self, action: Response, **_: Any) -> Prompt:
        """Step, in a thread only if the game waits on a worker, since a thread costs more."""
        apart = partial(asyncio.get_running_loop().run_in_executor, _THREADS)
        request = self._member and self._member.play.request
        if not (request and request.episode) or request.episode.game.remote:
            return await apart(self.step, action)
        member = self._moved(action)
        return _next_prompt(member) if member.play.request else await apart(self._finish, member)

    @property
    def state(self) -> State:
        return State(step_count=self._turns, **self._facts)

    def close(self) -> None:
        member, self._member = self._member, None
        if member:
            with self._faults_kept():
                self._grouper.leave(member)

    def _moved(self, action: Response) -> Member:
        if not self._member:
            raise InputError("no episode is under way; reset first")
        # JSON can hold half of a surrogate pair, which could not be sent back.
        text = action.text.encode(errors="replace").decode()
        self._member.play.take(Reply(text, action.tokens, action.cut_off))
        self._turns += 1
        return self._member

    def _finish(self, member: Member) -> Prompt:
        self._member = None
        with self._faults_kept():
            rollout = self._grouper.finish(member)
        if (status := rollout.verdict.status) == "error":
            logging.getLogger(__name__).warning("a verifier failed: %s", rollout.verdict.message)
        return Prompt(
            done=True, status=status, reward=None if status == "error" else rollout.reward
        )

    @contextmanager
    def _faults_kept(self) -> Iterator[None]:
        """Keep a fault from the client, since its message may quote a seed or an answer."""
        try:
            yield
        except RunError as error:
            self._stop(error)
            raise RunError("the server is stopping; its log says why") from None


def _next_prompt(member: Member) -> Prompt:
    request = member.play.request
    assert request
    return Prompt(messages=request.messages, tools=request.tools)


def application(grouper: Grouper, stop: Callable[[RunError], None], episodes: int) -> Any:
    served = partial(Served, grouper, stop)
    return create_fastapi_app(
        served, Response, Prompt, episodes, env_name="gym_core", mode="simulation"
    )
