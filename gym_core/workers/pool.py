"""Workers that start when they are needed, and objects that live in them.

A worker is a plain subprocess because multiprocessing, and so pebble, either forks a process that
has threads and CUDA, or runs the user's script again. It sets no signal handler, so any thread may
drive it.
"""

import atexit
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from hashlib import blake2b
from itertools import count
from multiprocessing.connection import Pipe
from typing import Any, TypeVar

from gym_core.errors import Crashed, NotStarted, OutOfMemory, Overrun, Stopped
from gym_core.workers import memory, reaper, sealed, signals
from gym_core.workers.confinement import Confinement
from gym_core.workers.limits import Limits

_SERVE = "from gym_core.workers.{} import serve; serve({}, {})"
_CONFINE = "from gym_core.workers.child import confine; confine({}); "
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

START_SECONDS = 300
WAITING_AT_ONCE = 256
"""Threads for work that waits on a service, which limits its own calls."""
_AHEAD = 16  # jobs for each thread, so that one slow job does not leave the others idle at once


T = TypeVar("T")
R = TypeVar("R")


class Worker:
    """One worker, as its parent sees it."""

    def __init__(
        self,
        memory_mb: int,
        hash_seed: int,
        module: str = "child",
        confinement: Confinement | None = None,
    ) -> None:
        self.built: set[str] = set()
        self.connection, theirs = Pipe()
        self.confined = bool(confinement)
        self.write_job: Callable[[Any], bytes] = sealed.write_job if confinement else pickle.dumps
        self.read_reply: Callable[[bytes], Any] = sealed.read_reply if confinement else pickle.loads
        owner, own = reaper.variable(), os.urandom(8).hex()
        self._mark, self._jobs = f"{owner}={own}", count()
        program = _SERVE.format(module, theirs.fileno(), memory_mb)
        usual = (
            [sys.executable],
            list[int](),
            {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        command = confinement.command() if confinement else nullcontext(usual)
        with theirs, signals.blocked(), command as (python, descriptors, variables):
            self._process = subprocess.Popen(
                [*python, "-P", "-c", _CONFINE.format(memory_mb) * self.confined + program],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if confinement else None,  # it may be a terminal or a log
                pass_fds=[theirs.fileno(), *descriptors],
                env={**variables, **_ONE_THREAD, "PYTHONHASHSEED": str(hash_seed), owner: own},
                process_group=0,  # Ctrl-C is for the parent, which may want to finish a step
            )
        if not memory.KERNEL_LIMITS_MEMORY:
            memory.watch(self._process, memory_mb)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, seconds: float, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function there. A call that passes a limit, or is interrupted, ends the worker."""
        job = next(self._jobs).to_bytes(8)
        message = job + self.write_job((seconds, function, arguments))
        try:
            if (reply := self._exchange(message, seconds)) is None:
                raise Overrun(f"took more than {seconds:g} s")
            if not reply.startswith(job):
                raise Crashed("sent a reply that belongs to another job")
        except (EOFError, OSError):
            raise self.cause_of_death(seconds) from None
        except BaseException:
            self.kill()
            raise
        result, fault = self.read_reply(reply[len(job) :])
        if isinstance(fault, Overrun):
            self.kill()
        if fault:
            raise fault
        return result

    def _exchange(self, message: bytes, seconds: float) -> bytes | None:
        """Return the reply, or None if time ran out."""
        if self.confined:
            with suppress(TimeoutError):
                return sealed.exchange(self._socket, message, seconds)
            return None
        self.connection.send_bytes(message)
        return self.connection.recv_bytes() if self.connection.poll(seconds) else None

    @cached_property
    def _socket(self) -> socket.socket:
        return socket.socket(fileno=os.dup(self.connection.fileno()))

    def kill(self) -> None:
        """End it, with any process that it started."""
        with suppress(ProcessLookupError, PermissionError):  # macOS, if only zombies are left
            os.killpg(self._process.pid, signal.SIGKILL)
        reaper.kill(self._mark)
        self._process.wait()
        if line := vars(self).get("_socket"):
            line.close()

    def cause_of_death(self, seconds: float) -> Exception:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        code = self._process.returncode
        self.kill()
        if self.confined and code and code - 128 in signal.valid_signals():
            code = 128 - code  # as bubblewrap passes a signal on
        if code == -signal.SIGALRM:
            return Overrun(f"took more than {seconds:g} s")
        if code == -signal.SIGKILL:
            return OutOfMemory("was killed, as the system does when memory runs out")
        if code is not None and code < 0:
            return Crashed(f"crashed: {signal.strsignal(-code)}")
        return Crashed(f"ended its process, with the exit code {code}")


class Pool:
    """Workers that any number of threads may share. One that is killed is replaced."""

    def __init__(
        self, size: int, memory_mb: int, hash_seed: int = 0, confinement: Confinement | None = None
    ) -> None:
        self._confinement = confinement
        self._new_worker = partial(Worker, memory_mb, hash_seed, confinement=confinement)
        self._places = threading.Semaphore(size)
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._size = size

    def call(
        self,
        remote: "Remote",
        seconds: float,
        function: Callable[..., Any],
        *arguments: Any,
        fresh: bool = False,
    ) -> Any:
        from gym_core.workers import child  # it needs `resource`, which Windows lacks

        if remote.confinement != self._confinement:
            raise RuntimeError(f"{remote.name} was sent to workers of another sandbox, or of none")
        with self._places:
            worker = self._take(fresh)
            used = bool(worker.built)
            try:
                if remote.key not in worker.built:
                    try:
                        worker.ask(remote.start_seconds, child.build, *remote.to_build)
                    except Stopped as error:
                        if used and isinstance(error, OutOfMemory):
                            raise
                        raise NotStarted(f"starting {remote.name} in a worker {error}") from None
                    worker.built.add(remote.key)
                return worker.ask(seconds, child.call, remote.key, function, *arguments)
            except OutOfMemory:
                if not used:
                    raise
            finally:
                with _lock:
                    self._busy.discard(worker)
                    self._idle.append(worker)
        # Earlier calls may have leaked the memory, and this one must not take their blame.
        return self.call(remote, seconds, function, *arguments, fresh=True)

    def release_idle(self) -> None:
        with _lock:
            idle, self._idle = self._idle, []
        for worker in idle:
            worker.kill()

    def close(self) -> None:
        for worker in [*self._busy, *self._idle]:
            worker.kill()
        self._idle.clear()

    def _take(self, fresh: bool) -> Worker:
        with _lock:
            self._idle[:] = [worker for worker in self._idle if worker.alive]
            if fresh and self._idle and len(self._idle) + len(self._busy) >= self._size:
                self._idle.pop(0).kill()
            worker = self._idle.pop() if self._idle and not fresh else self._new_worker()
            self._busy.add(worker)
        return worker


class Remote:
    """An object that `build` makes in each worker. It may itself be sent to another process."""

    def __init__(
        self,
        name: str,
        build: Callable[[], Any],
        limits: Limits,
        confinement: Confinement | None = None,
    ) -> None:
        self.name, self.limits, self.confinement = name, limits, confinement
        self.recipe = pickle.dumps(build)
        self.key = blake2b(self.recipe, digest_size=16).hexdigest()
        self.start_seconds = limits.generate_seconds if confinement else START_SECONDS
        if confinement:
            confinement.require()

    @property
    def to_build(self) -> tuple[str, list[str], bytes]:
        """The arguments of `child.build`."""
        return self.key, [] if self.confinement else sys.path, self.recipe

    def call(
        self, seconds: float, function: Callable[..., Any], *arguments: Any, fresh: bool = False
    ) -> Any:
        """Return `function(the object, *arguments)`, or raise `Stopped` or a core exception."""
        size, memory_mb = self.limits.pool_size, self.limits.memory_mb
        if not (pool := _pools.get(key := (size, memory_mb, self.confinement))):
            pool = _pools.setdefault(key, Pool(size, memory_mb, confinement=self.confinement))
        return pool.call(self, seconds, function, *arguments, fresh=fresh)


def each(
    function: Callable[[T], R],
    items: Iterable[T],
    threads: int | None = None,
    away: Callable[[T], object] = lambda _: True,
) -> Iterator[R]:
    """Map over threads, by default one for each worker, reading only a little ahead.

    Only the items for which `away` holds go to a thread, since one that waits for no worker gains
    nothing there. Results and exceptions, those of `items` too, come in the order of `map`.
    """
    if threads is None:
        threads = Limits.usual().pool_size
    if threads == 1:
        yield from map(function, items)
        return
    executor = ThreadPoolExecutor(threads, "gym-core")
    waiting: deque[Future[R] | Callable[[], R]] = deque()

    def first() -> R:
        return job.result() if isinstance(job := waiting.popleft(), Future) else job()

    source, fault = iter(items), None
    try:
        while True:
            try:
                item = next(source)
            except StopIteration:
                break
            except Exception as error:
                fault = error
                break
            if away(item):
                waiting.append(executor.submit(function, item))
            elif waiting:
                waiting.append(partial(function, item))
            else:
                yield function(item)
            while len(waiting) >= _AHEAD * threads or (waiting and _is_done(waiting[0])):
                yield first()
        while waiting:
            yield first()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
    if fault:
        raise fault


def _is_done(job: object) -> bool:
    return isinstance(job, Future) and job.done()


_pools: dict[tuple[int, int, Confinement | None], Pool] = {}
_lock = threading.Lock()


@atexit.register
def close_pools() -> None:
    while _pools:
        _pools.popitem()[1].close()


def close_pools_of(confinement: Confinement) -> None:
    for key in [key for key in list(_pools) if key[-1] == confinement]:
        _pools.pop(key).close()


def release_idle_workers() -> None:
    for pool in list(_pools.values()):
        pool.release_idle()


def _forget_pools() -> None:
    """Drop the pools in a forked process, which must not talk to its parent's workers."""
    global _lock
    _pools.clear()
    _lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_pools)
