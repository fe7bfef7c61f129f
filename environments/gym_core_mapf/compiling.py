"""numba's compiler, with its cache wherever one can be written."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F, **options: Any) -> F:
    try:
        return cast(F, njit(cache=True, **options)(function))
    except RuntimeError:  # no folder can be written, as in the sandbox
        return cast(F, njit(**options)(function))


def inlined(function: F) -> F:
    return compiled(function, inline="always")
