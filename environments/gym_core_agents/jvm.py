"""One JVM in each worker for all of a package's episodes. The package would start one each."""

import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, Literal, TypeVar

from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from pydantic import Field

from gym_core import Environment, InputError, OutOfBudget, Params, Settings, Simulator

ParamsT = TypeVar("ParamsT", bound=Params)
ProblemT = TypeVar("ProblemT")
# With one hash for every object, a set of them has the same order in any process.
_OPTIONS = ["-Xmx1200m", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:TieredStopAtLevel=1"]
_OPTIONS += ["-XX:+UnlockExperimentalVMOptions", "-XX:hashCode=2"]
_OPTIONS += ["-Xrs"]  # it then leaves blocked signals blocked
_LOCK = Lock()


class Folds(Settings):
    distribution: Literal["in", "out"] = Field(
        "in", description="`out` is the package's test fold."
    )


class OnTheJvm(Environment[ParamsT, ProblemT]):
    Settings = Folds

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not shutil.which("java"):
            raise InputError(f"{self.id} needs Java: sudo apt-get install default-jre-headless")


@contextmanager
def java(jar: str, seed: int) -> Iterator[Any]:
    """The JVM's classes. Episodes share its random numbers, so they take turns, and seed them."""
    with _LOCK:
        classes, random = _started(jar)
        random.setSeed(seed)
        yield classes


@cache
def _started(jar: str) -> tuple[Any, Any]:
    """It listens on loopback, and wants a token, since whoever reaches it can run any code."""
    # A scheduler's SIGTERM reaches the JVM too, and the run needs it to end its step and save.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        port, token = launch_gateway(
            classpath=jar,
            javaopts=_OPTIONS,
            die_on_exit=True,
            enable_auth=True,
            cwd=Path(jar).parent,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    classes = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token)).jvm
    return classes, getattr(getattr(classes.scala.util, "Random$"), "MODULE$").self()


class OnAPath(Simulator[Any]):
    """Its expert is the package's gold path, which says nothing of any state beside it."""

    gold: tuple[str, ...]
    taken: tuple[str, ...] = ()
    _goal: str

    def goal(self) -> str:
        return self._goal

    def turns(self) -> int:
        return 2 * len(self.gold) + 10

    def expert(self) -> str:
        if self.taken != self.gold[: len(self.taken)] or self.taken == self.gold:
            raise OutOfBudget("the episode has left the gold path")
        return self.gold[len(self.taken)]
