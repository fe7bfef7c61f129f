"""Both ends of the socket over which verl sends weights to vLLM.

verl names it after Ray's job, and every newly started Ray calls its first job the same. Two runs
on one machine would then send each other their weights.
"""

import os
from typing import Any

import zmq
from verl.workers.rollout.vllm_rollout import vllm_rollout
from verl.workers.rollout.vllm_rollout.bucketed_weight_transfer import BucketedWeightSender
from verl.workers.rollout.vllm_rollout.utils import vLLMColocateWorkerExtension

from gym_core_verl.guard import RUN_ID

_POLL_MILLISECONDS = 1000


def _of_this_run(address: str) -> str:
    return f"{address.removesuffix('.sock')}-{os.environ[RUN_ID]}.sock"


class Receiver(vLLMColocateWorkerExtension):
    def _get_zmq_handle(self) -> str:
        return _of_this_run(super()._get_zmq_handle())


class Sender(vllm_rollout.ServerAdapter):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.zmq_handle: str = _of_this_run(self.zmq_handle)
        vllm_rollout.BucketedWeightSender = _Buckets

    async def _execute_method(self, method: str, non_block: bool = False, **call: Any) -> Any:
        result = await super()._execute_method(method, non_block, **call)
        if non_block:
            _Socket.receiving = result and result.future()
        return result


class _Buckets(BucketedWeightSender):
    def _init_socket(self) -> None:
        super()._init_socket()
        self.socket: Any = _Socket(self.socket)


class _Socket:
    """verl's would wait for ever on an engine that has failed. This one raises the failure."""

    receiving: Any = None
    """The engine's side of the transfer, as a future, on the rank that started it."""

    def __init__(self, socket: Any) -> None:
        self._socket = socket

    def send_pyobj(self, message: Any) -> None:
        self._wait_until(zmq.POLLOUT)
        self._socket.send_pyobj(message)

    def recv(self) -> Any:
        self._wait_until(zmq.POLLIN)
        return self._socket.recv()

    def close(self) -> None:
        self._socket.close(linger=0)

    def _wait_until(self, event: int) -> None:
        while not self._socket.poll(_POLL_MILLISECONDS, event):
            if self.receiving and self.receiving.done():
                self.receiving.result()
