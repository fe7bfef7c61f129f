"""Run a circuit at high precision, with a bound on each value's rounding error.

Sizes and errors are powers of two, held as their exponents, and are always rounded up.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import mpmath

from gym_core_math.calculus.circuit import Circuit

NOTHING = -(10**9)
"""The size of zero."""
MARGIN = 5
"""A value is known not to be zero once its size is this far above its error."""

_MAX_ARGUMENT = 13  # exp of anything larger is out of every range


class Ball(NamedTuple):
    value: Any
    size: int
    error: int
    finest: int
    """The size of the smallest quantity that went into the value."""


class Undefined(Exception):
    """A division by zero or the like, as far as this precision can tell."""


class OutOfRange(Exception):
    """A value is too large or too small."""


@cache
def context(bits: int) -> Any:
    """mpmath at a precision that never changes, so that threads may share it."""
    made = mpmath.mp.clone()
    made.prec = bits
    return made


def size_of(value: Any) -> int:
    return int(mpmath.mag(value)) if value else NOTHING


def evaluate(
    circuit: Circuit,
    x: float,
    bits: int,
    max_size: int,
    other_branch: Callable[[int], bool],
) -> Ball:
    """The circuit's output at `x`.

    `other_branch` is asked at each root or logarithm of a negative number, with the place of that
    number's gate. On the first branch odd roots are real, and the rest principal. On the other, odd
    roots are principal, even roots their conjugates, and log u is log|u|.
    """
    ctx = context(bits)
    real, mag = ctx.mpf, ctx.mag
    balls: list[tuple[Any, int, int]] = []
    finest = 0
    for name, a, b in circuit.gates:
        if name == "number":
            balls.append(_number(a, b, bits))
            finest = min(finest, 1 - b.bit_length())
            continue
        if a is None:
            value = real(x) if name == "x" else +ctx.pi if name == "pi" else +ctx.euler
            size, error = mag(value), NOTHING
        elif name in ("+", "-", "*"):
            (u, u_size, u_error), (v, v_size, v_error) = balls[a], balls[b]
            if name == "*":
                value = u * v
                error = max(u_size + v_error, v_size + u_error, u_error + v_error) + 2
            else:
                value = u + v if name == "+" else u - v
                error = max(u_error, v_error) + 1
            size = mag(value) if value else NOTHING
        else:
            value, error = _unary(ctx, name, *balls[a], b, partial(other_branch, a))
            size = mag(value) if value else NOTHING
        error = max(error, size - bits + 2, NOTHING) + 1
        if type(value) is not real and size_of(value.imag) <= error:
            value, error = value.real, error + 1  # or rounding would choose the next branch
        if size > error + MARGIN:
            if abs(size) > max_size:
                raise OutOfRange
            if size < finest:
                finest = size
        elif error > max_size:
            raise Undefined
        balls.append((value, size, error))
    return Ball(*balls[circuit.output], finest)


@lru_cache(maxsize=4096)
def _number(above: int, below: int, bits: int) -> tuple[Any, int, int]:
    value = context(bits).mpf(above) / below
    return value, size_of(value), max(size_of(value) - bits + 2, NOTHING)


def _unary(
    ctx: Any, name: str, u: Any, size: int, error: int, n: int, other_branch: Callable[[], bool]
) -> tuple[Any, int]:
    """The value, and how far the operand's error can move it."""
    is_real = type(u) is ctx.mpf
    if name in ("exp", "sin", "cos", "atan"):
        if error > -MARGIN:
            raise Undefined
        if is_real and name != "exp":
            return getattr(ctx, name)(u), error
        if name == "atan":
            pole = size_of(1 + u * u)
            if pole <= error + max(size, 0) + 2 * MARGIN:
                raise Undefined
            return ctx.atan(u), error - pole + 4
        if size > _MAX_ARGUMENT:
            raise OutOfRange
        value = getattr(ctx, name)(u)
        return value, error + 2 + (size_of(value) if name == "exp" else max(size_of(value), 0))

    spread = abs(n).bit_length() if name == "power" else 0
    if size <= error + MARGIN + spread:
        reach = max(size, error) + 1
        if name == "root":
            return ctx.zero, reach // n + 1
        if name == "power" and n > 0:
            return ctx.zero, reach * n
        raise Undefined
    relative = error - size + 3
    if name == "sign":
        part = u.real if size_of(u.real) > error else u.imag
        return ctx.one if part > 0 else -ctx.one, NOTHING
    negative = name != "power" and is_real and u < 0
    other = negative and other_branch()
    if name == "log":
        return ctx.ln(-u if other else u), relative
    if name == "power":
        value = u**n
    elif negative and n % 2 and not other:
        value = -ctx.exp(ctx.ln(-u) / n)
    else:
        value = ctx.sqrt(u) if n == 2 else ctx.exp(ctx.ln(u) / n)
        value = value.conjugate() if other and n % 2 == 0 else value
    if name == "root" and n != 2:  # the logarithm's own rounding
        relative = max(relative, abs(size).bit_length() - ctx.prec + 4)
    return value, size_of(value) + relative + spread
