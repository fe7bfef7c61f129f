"""What a verifier says of an answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import isfinite, nextafter
from numbers import Integral
from typing import Any, Literal, Self, SupportsFloat, get_args, overload

from gym_core.errors import OverLimit, Unreadable

Status = Literal["correct", "suboptimal", "wrong", "invalid", "malformed", "error"]
STATUSES: tuple[Status, ...] = get_args(Status)
VALID: tuple[Status, ...] = ("correct", "suboptimal")

_BELOW_ONE = nextafter(1, 0)
_PLAIN = frozenset((int, float, bool))


class _Correct:
    """`Verdict.correct()` makes a verdict, and `verdict.correct` says whether one is right."""

    @overload
    def __get__(self, verdict: None, owner: type) -> Callable[[], "Verdict"]: ...
    @overload
    def __get__(self, verdict: "Verdict", owner: type) -> bool: ...
    def __get__(self, verdict: "Verdict | None", owner: type) -> Any:
        return _correct if verdict is None else verdict.status == "correct"


@dataclass(frozen=True)
class Verdict:
    """What is true of an answer. What it is worth is the reward's business.

    A score or a metric may be any kind of real number, and one failure may stand for a tuple.
    """

    status: Status
    score: float = 0.0
    failures: tuple[str, ...] = ()
    message: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)

    correct = _Correct()

    def __post_init__(self) -> None:
        if self.status not in STATUSES:
            raise ValueError(f"status must be one of {', '.join(STATUSES)}, not {self.status!r}")
        if self.status in ("suboptimal", "wrong"):
            fits = 0 <= self.score < 1
        else:
            fits = self.score == (1 if self.status == "correct" else 0)
        if not fits:
            raise ValueError(f"a verdict of {self.status!r} cannot have the score {self.score}")
        if type(self.score) is not float:
            score = min(float(self.score), 1.0 if self.score == 1 else _BELOW_ONE)
            object.__setattr__(self, "score", score)
        if type(failures := self.failures) is not tuple:
            listed = (failures,) if isinstance(failures, str) else tuple(failures)
            object.__setattr__(self, "failures", listed)
        for failure in self.failures:
            if not isinstance(failure, str):
                raise TypeError(f"a failure is named by text, not by {type(failure).__name__}")
        if type(self.message) is not str:
            object.__setattr__(self, "message", str(self.message))
        if self.status == "malformed" and "parse" not in self.failures:
            raise ValueError("a malformed verdict must carry the failure 'parse'")
        if self.metrics:
            if not all(map(isfinite, self.metrics.values())):
                raise ValueError("a verdict's metrics must be finite numbers")
            if not _PLAIN.issuperset(map(type, self.metrics.values())):
                metrics = {name: plain_number(value) for name, value in self.metrics.items()}
                object.__setattr__(self, "metrics", metrics)

    @property
    def valid(self) -> bool:
        """Whether the answer is a solution, the best or not."""
        return self.status in VALID

    @classmethod
    def exact(cls, right: bool) -> "Verdict":
        """`correct`, or `wrong` with no partial credit."""
        return _CORRECT if right else _WRONG_VALUE

    @classmethod
    def wrong(cls, failure: str, message: str, score: float = 0.0) -> Self:
        return cls("wrong", score, (failure,), message)

    @classmethod
    def invalid(cls, failure: str, message: str) -> Self:
        return cls("invalid", 0.0, (failure,), message)


_CORRECT = Verdict("correct", 1.0)
_WRONG_VALUE = Verdict.wrong("value", "not the right value")


def _correct() -> Verdict:
    return _CORRECT


def plain_number(value: Any) -> int | float:
    """A `Fraction`, a `Decimal` or a scalar of numpy's or torch's, as JSON can hold it."""
    if not isinstance(value, SupportsFloat):
        raise TypeError(f"{type(value).__name__} is not JSON")
    return int(value) if isinstance(value, Integral) else float(value)


def required_verdict(returned: object) -> Verdict:
    """Raise `TypeError` unless a plugin returned a verdict."""
    if not isinstance(returned, Verdict):
        raise TypeError(f"verify returned {type(returned).__name__}, not a Verdict")
    return returned


def verdict_of_error(error: Exception) -> Verdict:
    """Blame the answer if it was unreadable or past a limit, and else the verifier."""
    if isinstance(error, OverLimit):
        return Verdict.invalid("limit", str(error))
    if isinstance(error, Unreadable):
        return Verdict("malformed", failures=("parse",), message=str(error))
    return Verdict("error", message=f"{type(error).__name__}: {error}"[:500])
