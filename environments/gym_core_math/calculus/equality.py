"""Whether an answer is the same function as a target, by comparing them at points."""

from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Any

from gym_core import OverLimit, Unreadable, Verdict, parse
from gym_core_math.calculus.balls import MARGIN, Ball, OutOfRange, Undefined, evaluate, size_of
from gym_core_math.calculus.circuit import Circuit

POINTS = 12
SMOOTH_POINTS = 2
PRECISIONS = {256: 1, 768: 2, 2304: 12}
"""Bits, and what a gate costs with them."""
AGREEMENT_BITS = 100
MAX_SIZE = 4000
MAX_TARGET_SIZE = 300
MAX_WORK = 80_000  # a unit takes about five microseconds
BRANCHES = 3
FAR = 8

_SLOW_GATES = {"exp", "log", "sin", "cos", "atan", "root"}
_SCALES = ((-2, 0), (0, 1.3), (1.3, 3), (3, 6), (-8, -2), (6, 16))
"""Ranges of log2|x|, which are tried in turn on both sides of zero."""
_TRIES = 240


class Target:
    """A function, with points at which it is real. `ValueError` if none can be found."""

    def __init__(self, text: str, differentiate: bool) -> None:
        try:
            self.circuit = Circuit(parse.formula(text), differentiate=differentiate)
        except Unreadable as error:
            raise ValueError(f"the function cannot be read: {error}") from None
        self.cost = _cost(self.circuit)
        self.points: dict[float, Ball] = {}
        rng = Random(text)
        for attempt in range(min(_TRIES, MAX_WORK // self.cost)):
            if attempt >= 4 * POINTS and self.points and attempt % 2:
                x = rng.choice(list(self.points)) * (1 + rng.uniform(-1, 1) ** 5)
            else:
                x = (-1) ** attempt * 2 ** rng.uniform(*_SCALES[attempt // 2 % len(_SCALES)])
            if ball := self.at(x, min(PRECISIONS)):
                self.points[x] = ball
                if len(self.points) == POINTS:
                    return
        raise ValueError(
            f"found no {POINTS} points at which the function is real and of moderate size"
        )

    def at(self, x: float, bits: int) -> Ball | None:
        """None outside the real domain."""
        with suppress(Undefined, OutOfRange):
            return evaluate(self.circuit, x, bits, MAX_TARGET_SIZE, _not_real)
        return None

    @property
    def vanishes(self) -> bool:
        """Whether it is zero at any of its points."""
        return any(ball.size <= ball.error + MARGIN for ball in self.points.values())


target = lru_cache(maxsize=512)(Target)


def judge(wanted: Target, answer: Circuit, text: str, what: str) -> Verdict:
    """Compare at the target's points, and at one more that the answer's text decides.

    No answer can be fitted to that point, since any change to the answer moves it.
    """
    comparison = _Comparison(wanted, answer)
    piecewise = wanted.circuit.piecewise or answer.piecewise
    anchors = list(wanted.points.items())[: POINTS if piecewise else SMOOTH_POINTS]
    try:
        if comparison.agrees_on_some_branches(anchors, text):
            return Verdict.correct()
    except Undefined:
        return Verdict.wrong("undefined", f"the answer is undefined at x = {comparison.x:.4g}")
    except OutOfRange:
        beyond = f"beyond 2^±{MAX_SIZE} at x = {comparison.x:.4g}"
        raise OverLimit(f"a part of the answer is {beyond}") from None
    return Verdict.wrong("value", f"{what} at x = {comparison.x:.4g}")


class _Imprecise(OverLimit):
    """Even the highest precision does not settle a point."""


class _Comparison:
    def __init__(self, wanted: Target, answer: Circuit) -> None:
        self.wanted, self.answer = wanted, answer
        self.cost = _cost(answer)
        self.work = 0
        self.x = 0.0
        """The point last tried."""
        self._cuts: dict[int, int] = {}

    def agrees_on_some_branches(self, anchors: list[tuple[float, Ball]], text: str) -> bool:
        """Each root or logarithm keeps to one branch at all points, as a function must."""
        choice = 0
        while choice < 2 ** min(len(self._cuts), BRANCHES):
            if self._agrees(choice, anchors, text):
                return True
            choice += 1
        return False

    def _agrees(self, choice: int, anchors: list[tuple[float, Ball]], text: str) -> bool:
        """Some point must need no other branch, or a sign could be had for nothing."""
        turned: set[float] = set()
        agreed: set[float] = set()

        def other_branch(place: int) -> bool:
            if other := choice >> self._cuts.setdefault(place, len(self._cuts)) % BRANCHES & 1:
                turned.add(self.x)
            return bool(other)

        for x, ball in anchors:
            # So far out, a right answer such as log(exp(x)) may overflow.
            with suppress(*((OutOfRange, _Imprecise) if abs(x) > FAR else ())):
                if not self._equal(x, ball, other_branch):
                    return False
                agreed.add(x)
        x, ball = self.fresh_point(Random(text.encode(errors="replace")))
        return self._equal(x, ball, other_branch) and not {x, *agreed} <= turned

    def fresh_point(self, rng: Random) -> tuple[float, Ball]:
        anchor, reach = next(iter(self.wanted.points)), 0.5
        while True:  # it closes in on the anchor, which is in the domain
            x = anchor * (1 + rng.uniform(-reach, reach))
            if ball := self.wanted.at(x, min(PRECISIONS)):
                return x, ball
            reach /= 4

    def _equal(self, x: float, ball: Ball, other_branch: Any) -> bool:
        """Raise the precision until the two differ, or agree by more than rounding could feign."""
        self.x = x
        for bits, price in PRECISIONS.items():
            first = bits == min(PRECISIONS)
            self.work += price * (self.cost + (0 if first else self.wanted.cost))
            if self.work > MAX_WORK:
                raise OverLimit("the answer has too many operations to check")
            try:
                given = evaluate(self.answer, x, bits, MAX_SIZE, other_branch)
            except Undefined:
                if bits == max(PRECISIONS):
                    raise
                continue
            ball = ball if first else self.wanted.at(x, bits) or ball
            error = max(given.error, ball.error) + 1
            if size_of(given.value - ball.value) > error + MARGIN:
                return False
            scale = ball.size if ball.size > ball.error + MARGIN else 0
            finest = min(given.finest, ball.finest)
            if error + MARGIN <= min(scale, 0) + min(-AGREEMENT_BITS, finest - 32):
                return True
        raise _Imprecise(f"the answer needs more than {max(PRECISIONS):,} bits to check")


def _cost(circuit: Circuit) -> int:
    return sum(
        1 + 2 * n.bit_length() if name == "power" else 8 if name in _SLOW_GATES else 1
        for name, _, n in circuit.gates
    )


def _not_real(place: int) -> bool:
    raise Undefined
