"""Functions that grade a data set's answers. Only one that says so can be named by a config."""

from collections.abc import Callable
from typing import Any, TypeVar

from gym_core.errors import canonical
from gym_core.plugins import registry

Grader = Callable[..., Any]
GraderT = TypeVar("GraderT", bound=Grader)

declared: dict[str, Grader] = {}


def grader(function: GraderT) -> GraderT:
    """Offer `function(answer, gold)` under its name. It gives a bool, a score or a `Verdict`.

    It may take a `question` too, and may be `async`.
    """
    declared[canonical(function.__name__)] = function
    return function


def graders() -> dict[str, Grader]:
    """Return the graders of the plugin files and of the installed packages, by name."""
    registry.claims()
    return dict(declared)
