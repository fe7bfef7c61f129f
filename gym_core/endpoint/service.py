"""A model that serves a run, as a judge or a simulated user does. Any thread may ask it."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from pydantic import Field

from gym_core.contracts.rollout import Reply
from gym_core.endpoint import wire
from gym_core.endpoint.settings import EndpointSettings
from gym_core.errors import OverLimit, RunError, Unreadable
from gym_core.workers.waits import awaited

T = TypeVar("T")
_READINGS = 3
_A_DAY = 86_400  # each try has its own limit, and a call may wait long for its turn
_RETRY_TEMPERATURE = 0.7


class ServiceSettings(EndpointSettings):
    concurrency: int = Field(64, ge=1, le=4096, description="Requests in flight.")
    timeout: float = Field(120.0, gt=0, le=86_400, description="Seconds for one whole try.")
    max_tokens: int = Field(4096, ge=1, le=2**24, description="In its reply, reasoning included.")

    @staticmethod
    def may_change(key: tuple[str | int, ...]) -> bool:
        return EndpointSettings.may_change(key) and key[0] != "max_tokens"


def ask(
    settings: ServiceSettings,
    messages: Sequence[Mapping[str, Any]],
    read: Callable[[Reply], T],
    *,
    temperature: float,
    schema: Mapping[str, Any] | None = None,
) -> T:
    """Return what `read` makes of the reply. One that it finds `Unreadable` is asked for again.

    Raises `RunError` once the tries are spent, and `OverLimit` if the messages do not fit.
    """
    sent = [wire.message(each) for each in messages]
    for _ in range(_READINGS):
        body = {"model": settings.model, "messages": sent, "max_tokens": settings.max_tokens}
        body |= {"temperature": temperature, **settings.body}
        body = {name: value for name, value in body.items() if value is not None}
        reply = awaited(_asked(settings, body, schema), _A_DAY)
        if reply.too_long:
            raise OverLimit(f"it is too long for {settings.model} to read")
        if reply.error:
            raise RunError(f"{settings.model} at {settings.url} failed: {reply.error}")
        try:
            return read(reply)
        except Unreadable as error:
            cause = "it was cut off, so raise its max_tokens" if reply.cut_off else str(error)
        temperature = temperature or _RETRY_TEMPERATURE
    raise RunError(f"{settings.model} gave no usable reply: {cause}")


async def _asked(
    settings: ServiceSettings, body: Mapping[str, Any], schema: Mapping[str, Any] | None
) -> Reply:
    client, places = _connection(settings.model_dump_json(), os.getpid())
    async with places:
        reply: Reply = await client.ask(body, schema)
    return reply


@cache
def _connection(written: str, process: int) -> tuple[Any, Any]:
    """Return the one client of an endpoint in this process, with the bound on its requests."""
    import asyncio

    from gym_core.endpoint.client import Client, Health

    settings = ServiceSettings.model_validate_json(written)
    health = Health(settings.url, settings.concurrency)
    health.seeks_the_limit = True
    return Client(settings, settings.key(), health), asyncio.Semaphore(settings.concurrency)
