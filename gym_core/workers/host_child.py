"""A host's side: each simulator has a lane, which is a thread that takes its calls in order."""

import os
import pickle
import signal
import threading
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from gym_core.workers import child

LANE_BYTES = 8  # each message opens with its lane's number. One with nothing more ends the lane
_STACK_BYTES = 2**20  # stacks count toward the limit on memory
_drivers: dict[bytes, Any] = {}


def open_driver(lane: bytes, key: str) -> None:
    _drivers[lane] = child.call(key, lambda environment: environment._driver())


def copy_driver(lane: bytes, source: bytes) -> None:
    _drivers[lane] = _drivers[source].copy()


def drive(lane: bytes, method: str, *arguments: Any) -> Any:
    return getattr(_drivers[lane], method)(*arguments)


def serve(descriptor: int, memory_mb: int) -> None:
    connection, sending = child.connect(descriptor, memory_mb), threading.Lock()
    lanes: dict[bytes, SimpleQueue[bytes]] = {}
    threading.stack_size(_STACK_BYTES)
    try:
        while True:
            message = connection.recv_bytes()
            lane, job = message[:LANE_BYTES], message[LANE_BYTES:]
            if lane not in lanes:
                lanes[lane] = SimpleQueue()
                terms = (lane, lanes[lane], connection, sending, memory_mb)
                threading.Thread(target=_work, args=terms, daemon=True).start()
            (lanes[lane] if job else lanes.pop(lane)).put(job)
    except (EOFError, ConnectionError):
        os.killpg(0, signal.SIGKILL)


def _work(
    lane: bytes,
    jobs: SimpleQueue[bytes],
    connection: Connection,
    sending: threading.Lock,
    memory_mb: int,
) -> None:
    host = os.getpid()
    while job := jobs.get():
        answer = child.outcome(memory_mb, _run, job)
        if os.getpid() != host:  # the plugin forked, and both sides have returned
            os._exit(0)
        with sending:
            connection.send_bytes(lane + answer)
    if driver := _drivers.pop(lane, None):
        driver.close()


def _run(job: bytes) -> Any:
    function, arguments = pickle.loads(job)
    return function(*arguments)
