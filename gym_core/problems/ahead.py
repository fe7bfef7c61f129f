"""Problems that workers make before they are asked for. It changes only how long a draw takes."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from time import perf_counter
from typing import Any

from gym_core.contracts.environment import Environment, Environments
from gym_core.contracts.task import Task
from gym_core.workers.limits import Limits
from gym_core.workers.pool import Remote

_WORTH_A_WORKER = 5e-4  # seconds for one problem; to send it between processes costs less
_WORTH_STARTING = 0.25  # seconds spent on such problems so far
_LINGER_SECONDS = 1.0


class Ahead:
    def __init__(self, environments: Environments, limits: Limits) -> None:
        self._environments, self._limits = environments, limits
        self._coming: dict[str, Future[Any]] = {}
        self._remotes: dict[str, Remote] = {}
        self._slow_seconds = 0.0
        self._jobs: SimpleQueue[tuple[Task, Future[Any]]] = SimpleQueue()
        self._threads: list[Thread] = []

    @property
    def wanted(self) -> bool:
        return self._slow_seconds > _WORTH_STARTING

    def expect(self, tasks: Sequence[Task]) -> None:
        """Start on these whole tasks, and give up any others."""
        earlier, self._coming = self._coming, {}
        for key, task in {repr(task): task for task in tasks}.items():
            if key not in earlier:
                earlier[key] = Future()
                self._jobs.put((task, earlier[key]))
            self._coming[key] = earlier.pop(key)
        for future in earlier.values():
            future.cancel()
        # One worker stays free, for verifiers. Unlike an executor's, these hold up no exit.
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        while self._coming and len(self._threads) < max(1, self._limits.pool_size - 1):
            self._threads.append(thread := Thread(target=self._work, daemon=True))
            thread.start()

    def problem(self, task: Task) -> Any:
        environment = self._environments[task.environment]
        future = self._coming.pop(repr(task), None)
        if future and not future.cancel():
            # One that needs no worker is not kept waiting for one, nor failed by one.
            ready = future.done() and not future.exception()
            if ready or environment.isolation:
                return future.result()
        start = perf_counter()
        problem = environment.problem(task)
        if (seconds := perf_counter() - start) > _WORTH_A_WORKER:
            self._slow_seconds += seconds
        return problem

    def close(self) -> None:
        self.expect(())

    def _work(self) -> None:
        with suppress(Empty):
            while True:
                task, future = self._jobs.get(timeout=_LINGER_SECONDS)
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(self._make(task))
                    except BaseException as error:
                        future.set_exception(error)

    def _make(self, task: Task) -> Any:
        environment = self._environments[id := task.environment]
        if environment.isolation or not environment._recipe:
            return environment.problem(task)
        if id not in self._remotes:
            self._remotes[id] = Remote(id, environment._recipe(environment), self._limits)
        return self._remotes[id].call(self._limits.generate_seconds, Environment.problem, task)
