"""Waiting for a service, which takes a limit of its own and none of a simulator's time."""

import os
import sys
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")
NOTICE = b"waiting "
lane = threading.local()
"""In a simulator's thread of a host, `send` reaches the process that keeps its clock."""
_lock = threading.Lock()


@contextmanager
def waiting(seconds: float) -> Iterator[None]:
    """Keep up to this much of the block's time off a simulator's clock."""
    send = getattr(lane, "send", lambda message: None)
    send(NOTICE + b"%f" % seconds)
    try:
        yield
    finally:
        send(NOTICE + b"0")


def awaited(coroutine: Coroutine[Any, Any, T], seconds: float) -> T:
    """Run a coroutine from any thread, and raise `TimeoutError` after so many seconds.

    All run on one event loop, so they can share a client. A simulator is not charged the time.
    """
    import asyncio

    with _lock:
        future = asyncio.run_coroutine_threadsafe(coroutine, _loop())
    try:
        with waiting(seconds):
            return future.result(seconds)
    finally:
        future.cancel()


@cache
def _loop() -> "AbstractEventLoop":
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="gym-core", daemon=True).start()
    return loop


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_loop.cache_clear)
