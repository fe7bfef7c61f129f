"""Drawing problems that an environment's own cheap rules do not solve."""

from collections.abc import Callable
from functools import lru_cache, wraps
from random import Random
from typing import Any, TypeVar, cast

from gym_core import Environment

P = TypeVar("P")
Generate = TypeVar("Generate", bound=Callable[..., Any])

_DRAWS = 200
_SMALL = 1500  # characters


def resisting(*, easy: Callable[[Any], bool]) -> Callable[[Generate], Generate]:
    """Make `generate` draw again while a cheap rule wins, unless its params are `easy`."""

    def decorate(generate: Generate) -> Generate:
        @wraps(generate)
        def redrawing(self: Environment[Any, Any], params: Any, rng: Random) -> Any:
            if easy(params):
                return generate(self, params, rng)
            return first_resisting(self, lambda: generate(self, params, rng))

        return cast(Generate, redrawing)

    return decorate


def first_resisting(environment: Environment[Any, P], draw: Callable[[], P]) -> P:
    """Return the first problem drawn that defeats every cheap rule.

    Params may leave no such problem, so the draws are limited, and the more so the larger it is.
    """
    problem, draws = draw(), 1
    while environment.is_cheap(problem):
        if draws >= _DRAWS * min(1, _SMALL / len(repr(problem))) ** 2:
            break
        problem, draws = draw(), draws + 1
    return problem


@lru_cache(maxsize=64)
def ties(count: int, ways: int) -> list[tuple[str, list[int]]]:
    """Return up to `ways` fixed orders of `count` things, each with a label for a rule's name.

    A rule that fails with one way of breaking ties often wins with another, so a problem must
    defeat several. Among many things, it hardly wins with any.
    """
    shuffles = (
        Random(way).sample(range(count), count) for way in range(2, ways if count < 100 else 2)
    )
    orders = [[*range(count)], [*reversed(range(count))], *shuffles][:ways]
    return [(f" (ties {way})" if way else "", order) for way, order in enumerate(orders)]
