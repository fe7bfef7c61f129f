"""Workers in which simulators live, many to each, from an episode's first turn to its last."""

import atexit
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from gym_core.errors import Crashed, NotStarted, Overrun, RunError, Stopped
from gym_core.workers import sealed, waits
from gym_core.workers.confinement import Confinement
from gym_core.workers.limits import usual_workers
from gym_core.workers.pool import Remote, Worker

_TICK_SECONDS = 0.2


class Host:
    """A worker of simulators. After a hang it takes no more, and is killed once the rest end."""

    def __init__(self, memory_mb: int, confinement: Confinement | None = None) -> None:
        self._worker = Worker(memory_mb, 0, "host_child", confinement)
        self._numbers, self._building = count(), threading.Lock()
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._waiting: dict[bytes, SimpleQueue[bytes | None]] = {}
        self._death: Exception | None = None
        self.lanes: set[bytes] = set()
        self.retired = False
        for job in (self._send, self._receive):
            threading.Thread(target=job, name="gym-core", daemon=True).start()

    def new_lane(self) -> bytes:
        self.lanes.add(lane := next(self._numbers).to_bytes(8))
        return lane

    def end_lane(self, lane: bytes) -> None:
        """End a simulator's thread. The garbage collector may call this, so it takes no lock."""
        self.lanes.discard(lane)
        self._outbox.put(None if self.retired and not self.lanes else lane)

    def build(self, lane: bytes, remote: Remote) -> None:
        from gym_core.workers import child

        with self._building:
            if remote.key not in self._worker.built:
                try:
                    self.ask(lane, remote.start_seconds, child.build, *remote.to_build)
                except Stopped as error:
                    raise NotStarted(f"starting {remote.name} in a worker {error}") from None
                self._worker.built.add(remote.key)

    def ask(self, lane: bytes, seconds: float, function: Callable[..., Any], *given: Any) -> Any:
        """Call a function in a lane. Calls share a core, so each is charged its share of time."""
        self._waiting[lane] = replies = SimpleQueue[bytes | None]()
        self._outbox.put(lane + self._worker.write_job((function, given)))
        left, reply, free_until = seconds, None, 0.0
        try:
            while reply is None:
                if self._death:
                    raise Crashed(str(self._death))
                if left <= 0:
                    self.retired = True
                    raise Overrun(f"took more than {seconds:g} s")
                start, sharing = monotonic(), len(self._waiting)
                with suppress(Empty):
                    reply = replies.get(timeout=_TICK_SECONDS)
                left -= max(0, monotonic() - max(start, free_until)) / sharing
                if reply and reply.startswith(waits.NOTICE) and not self._worker.confined:
                    free_until = monotonic() + float(reply.removeprefix(waits.NOTICE))
                    reply = None
        finally:
            del self._waiting[lane]
        result, fault = self._worker.read_reply(reply)
        if fault:
            self.retired |= isinstance(fault, Overrun)
            raise fault
        return result

    def kill(self) -> None:
        self.retired = True
        self._worker.kill()

    def _send(self) -> None:
        with suppress(OSError):
            while message := self._outbox.get():
                self._worker.connection.send_bytes(message)
            self.kill()

    def _receive(self) -> None:
        most = sealed.MAX_REPLY_BYTES if self._worker.confined else None
        with suppress(EOFError, OSError):
            while reply := self._worker.connection.recv_bytes(most):
                if replies := self._waiting.get(reply[:8]):
                    replies.put(reply[8:])
        self.retired, self._death = True, self._worker.cause_of_death(0)
        for queue in (self._outbox, *self._waiting.copy().values()):
            queue.put(None)


class Hosted:
    """The handle on a simulator in a host. Whatever goes wrong there is a `RunError`."""

    def __init__(
        self, remote: Remote, source: "Callable[[Any], Any] | Hosted", *, alone: bool = False
    ) -> None:
        """`source` makes the simulator from the environment, or is the one to copy."""
        from gym_core.workers import host_child

        self._remote, self._hung = remote, False
        if alone:
            _alone.acquire()
        with _lock:
            self._host: Host = source._host if isinstance(source, Hosted) else _host(remote, alone)
            self._lane: bytes = self._host.new_lane()
        self._end = weakref.finalize(self, _leave, self._host, self._lane, alone)
        self._end.atexit = False
        self._host.build(self._lane, remote)
        if isinstance(source, Hosted):
            self._ask("copy", host_child.copy, source._lane)
        else:
            self._ask("__init__", host_child.make, remote.key, source)

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        from gym_core.workers import host_child

        return self._ask(function.__name__, host_child.run, function, *arguments)

    def copy(self) -> "Hosted":
        return Hosted(self._remote, self)

    def close(self) -> None:
        from gym_core.workers import host_child

        try:
            if self._end.alive and not self._hung:
                self._ask("close", host_child.close)
        finally:
            self._end()

    def _ask(self, method: str, function: Callable[..., Any], *arguments: Any) -> Any:
        with limited(self._remote, method, self._remote.limits.step_seconds) as seconds:
            try:
                return self._host.ask(self._lane, seconds, function, self._lane, *arguments)
            except Overrun:
                self._hung = True
                raise


@contextmanager
def limited(remote: Remote, method: str, step_seconds: float) -> Iterator[float]:
    """Give the time limit of a simulator's method, and name the method in any failure.

    Only `step` reads model text, so only its `Overrun` stays one.
    """
    try:
        yield step_seconds if method == "step" else remote.limits.generate_seconds
    except Stopped as error:
        kind = Overrun if method == "step" and isinstance(error, Overrun) else RunError
        raise kind(f"in {method}, the simulator of {remote.name} {error}") from None


_hosts: dict[tuple[int, int, Confinement | None], list[Host]] = {}
_lock = threading.Lock()
_alone = threading.Semaphore(usual_workers())  # bounds the hosts that hold a single simulator


def _leave(host: Host, lane: bytes, alone: bool) -> None:
    host.end_lane(lane)
    if alone:
        _alone.release()


def _host(remote: Remote, alone: bool) -> Host:
    """Return the least busy host, or a new one. One that is `alone` ends with its simulator."""
    size, memory_mb = remote.limits.pool_size, remote.limits.memory_mb
    hosts = _hosts.setdefault((size, memory_mb, remote.confinement), [])
    hosts[:] = [host for host in hosts if host.lanes or not host.retired]
    serving = [host for host in hosts if not host.retired]
    if alone or (len(serving) < size and all(host.lanes for host in serving)):
        hosts.append(Host(memory_mb, remote.confinement))
        hosts[-1].retired = alone
        return hosts[-1]
    return min(serving, key=lambda host: len(host.lanes))


def close_hosts_of(confinement: Confinement) -> None:
    for key in [key for key in list(_hosts) if key[-1] == confinement]:
        for host in _hosts.pop(key):
            host.kill()


def release_idle_hosts() -> None:
    with _lock:
        for host in (each for hosts in _hosts.values() for each in hosts if not each.lanes):
            host.kill()


@atexit.register
def close_hosts() -> None:
    while _hosts:
        for host in _hosts.popitem()[1]:
            host.kill()


def _forget_hosts() -> None:
    global _lock
    _hosts.clear()
    _lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_hosts)
