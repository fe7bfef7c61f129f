"""The worker's side: build what it is told to, and call functions on it."""

import faulthandler
import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from gym_core import errors
from gym_core.errors import Crashed, OutOfMemory, Overrun
from gym_core.workers import signals
from gym_core.workers.streams import lasting

_JOB_BYTES = 8  # each message opens with its job's number, which the reply repeats
_GRACE_SECONDS = 2
_MOST_THREADS = 2048
_built: dict[str, Any] = {}
_write_reply: Callable[[Any], bytes] = pickle.dumps


def build(key: str, path: list[str], recipe: bytes) -> None:
    sys.path += [entry for entry in path if entry not in sys.path]
    _built[key] = pickle.loads(recipe)()


def call(key: str, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(_built[key], *arguments)


def confine(memory_mb: int) -> None:
    """Take on the limits of a worker in the sandbox, which no plugin can raise again."""
    from gym_core.workers import sealed

    global _write_reply
    _write_reply = sealed.write_reply
    for kind, limit in (
        (resource.RLIMIT_DATA, memory_mb << 20),
        (resource.RLIMIT_AS, (memory_mb + 1024) << 20),  # shared memory counts only here
        (resource.RLIMIT_FSIZE, 0),  # and a file in memory nowhere
        (resource.RLIMIT_NPROC, _MOST_THREADS),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ):
        _lower(kind, limit)
        resource.setrlimit(kind, (resource.getrlimit(kind)[0],) * 2)


def connect(descriptor: int, memory_mb: int) -> Connection:
    """Take on a worker's limits, and give the line to the parent."""
    signals.disregard()
    os.set_inheritable(descriptor, False)
    os.dup2(2, 1)  # stdout may be a stream of JSON
    faulthandler.enable()
    sys.stdout = sys.stderr = lasting(sys.stderr)
    _lower(resource.RLIMIT_CORE, 0)
    with suppress(ValueError):  # macOS refuses, and there the parent keeps the limit
        # Unlike RLIMIT_AS, this leaves out the address space that libraries reserve and never use.
        _lower(resource.RLIMIT_DATA, memory_mb << 20)
    connection = Connection(descriptor)
    os.register_at_fork(after_in_child=connection.close)  # or a fork would hide this one's death
    return connection


def serve(descriptor: int, memory_mb: int) -> None:
    connection, worker = connect(descriptor, memory_mb), os.getpid()
    try:
        while True:
            message = connection.recv_bytes()
            job, answer = message[:_JOB_BYTES], outcome(memory_mb, _timed, message[_JOB_BYTES:])
            if os.getpid() != worker:  # the plugin forked, and both sides have returned
                os._exit(0)
            connection.send_bytes(job + answer)
    except (EOFError, ConnectionError):
        os.killpg(0, signal.SIGKILL)  # with a plugin's threads, and the processes that it started


def _timed(message: bytes) -> Any:
    seconds, function, arguments = pickle.loads(message)
    # SIGALRM ends even a loop in C, should the parent be killed while it waits.
    signal.setitimer(signal.ITIMER_REAL, seconds + _GRACE_SECONDS)
    try:
        return function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def outcome(memory_mb: int, run: Callable[[bytes], Any], message: bytes) -> bytes:
    """Run a job, and return its result and its fault, as the parent reads them."""
    fault: Exception
    try:
        return _write_reply((run(message), None))
    except MemoryError:
        fault = OutOfMemory(f"needed more than {memory_mb:,} MB")
    except RecursionError:
        fault = Overrun("recursed too deeply")
    except SystemExit as error:
        fault = Crashed(f"called sys.exit({error.code!r:.100})")
    except BaseException as error:
        fault = _for_the_parent(error)
    return _write_reply((None, fault))


def _for_the_parent(error: BaseException) -> Exception:
    """Return the error as one of the core's classes, since a plugin's may not unpickle."""
    ours: type[Exception] | None
    ours = next((each for each in type(error).__mro__ if each.__module__ == errors.__name__), None)
    if ours is None:
        return Crashed(f"raised {type(error).__name__}: {error!s:.500}")
    return ours(*error.args) if ours is type(error) else ours(str(error))


def _lower(kind: int, limit: int) -> None:
    now, most = resource.getrlimit(kind)
    if now == resource.RLIM_INFINITY or limit < now:
        resource.setrlimit(kind, (limit, most))
