"""Mathematical operations."""

from gym_core import PluginSpec, hookimpl
from gym_core_families import native_specs

_BOUNDED: dict[str, str | tuple[str, int]] = {
    "multiplication": "Multiply two integers.",
    "countdown": ("Reach a target with + - * /, using each number exactly once.", 97),
    "linear_system": ("Solve a system of linear equations.", 48),
    "polynomial_factoring": ("Factor a polynomial completely over the rationals.", 38),
    "prime_factorisation": ("Write an integer as a product of primes.", 43),
    "chinese_remainder": ("Find the least integer that leaves the given remainders.", 98),
}
# These run in workers, because sympy solves their hand-written problems, in no bounded time.
_CALCULUS = {
    "integral": ("Find an antiderivative of a function of x.", 38),
    "derivative": ("Differentiate a function of x.", 38),
}


@hookimpl
def gym_core_plugins() -> list[PluginSpec]:
    return native_specs(__name__, _BOUNDED) + native_specs(
        f"{__name__}.calculus", _CALCULUS, family="math", bounded=False, extra="gym-core[math]"
    )
