"""A host's side: each simulator has a lane, which is a thread that takes its calls in order."""

import os
import pickle
import signal
import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any

from gym_core.episodes import driving
from gym_core.workers import child, waits

LANE_BYTES = 8  # each message opens with its lane's number. One with nothing more ends the lane
_STACK_BYTES = 2**20  # stacks count toward the limit on memory
_simulators: dict[bytes, Any] = {}


def make(lane: bytes, key: str, new: Callable[[Any], Any]) -> None:
    _simulators[lane] = child.call(key, new)


def copy(lane: bytes, source: bytes) -> None:
    _simulators[lane] = driving.copy(_simulators[source])


def run(lane: bytes, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(_simulators[lane], *arguments)


def close(lane: bytes) -> None:
    if (simulator := _simulators.pop(lane, None)) is not None:
        simulator.close()


def serve(descriptor: int, memory_mb: int) -> None:
    connection, sending = child.connect(descriptor, memory_mb), threading.Lock()
    lanes: dict[bytes, SimpleQueue[bytes]] = {}
    host = os.getpid()

    def send(lane: bytes, message: bytes) -> None:
        with sending:
            connection.send_bytes(lane + message)

    def work(lane: bytes, jobs: SimpleQueue[bytes]) -> None:
        waits.lane.send = partial(send, lane)
        while job := jobs.get():
            answer = child.outcome(memory_mb, _run, job)
            if os.getpid() != host:  # the plugin forked, and both sides have returned
                os._exit(0)
            send(lane, answer)
        close(lane)

    threading.stack_size(_STACK_BYTES)
    try:
        while True:
            message = connection.recv_bytes()
            lane, job = message[:LANE_BYTES], message[LANE_BYTES:]
            if lane not in lanes:
                lanes[lane] = SimpleQueue()
                threading.Thread(target=work, args=(lane, lanes[lane]), daemon=True).start()
            (lanes[lane] if job else lanes.pop(lane)).put(job)
    except (EOFError, ConnectionError):
        os.killpg(0, signal.SIGKILL)


def _run(job: bytes) -> Any:
    function, arguments = pickle.loads(job)
    return function(*arguments)
