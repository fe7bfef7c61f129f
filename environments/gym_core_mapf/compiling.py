"""numba's compiler, with its cache wherever one can be written."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from gym_core import activity

F = TypeVar("F", bound=Callable[..., Any])


class _Compiling(event.Listener):
    """Names the wait, which is long the first time. numba compiles in one thread at a time."""

    def __init__(self) -> None:
        self._open: list[ExitStack] = []

    def on_start(self, happening: Any) -> None:
        self._open.append(stack := ExitStack())
        if happening.data["dispatcher"].py_func.__module__.startswith(__package__):
            stack.enter_context(activity("compiling the MAPF solver, which later commands reuse"))

    def on_end(self, happening: Any) -> None:
        self._open.pop().close()


event.register("numba:compile", _Compiling())  # type: ignore[no-untyped-call]


def compiled(function: F, **options: Any) -> F:
    try:
        return cast(F, njit(cache=True, **options)(function))
    except RuntimeError:  # no folder can be written, as in the sandbox
        return cast(F, njit(**options)(function))


def inlined(function: F) -> F:
    return compiled(function, inline="always")
