"""The answers that the checker tries. None does harm if a verifier runs it, beyond stalling."""

import re
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from gym_core.checking.probes import CANARY

LARGE: tuple[str, ...]
JOINERS = (" or ", "\n", ", ", " ")
LARGE = ("9" * 6000, "(" * 5000 + "1" + ")" * 5000, "[" * 5000 + "]" * 5000, "1 " * 20_000)
LARGE += ("9**9**9", "9^9^9", "1e999999999")

_NUMBER = re.compile(r"(?<![0-9.])[0-9]{1,1000}(?![0-9])")
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SIGNED = re.compile(r"(?<![^\s,(\[])(-?)(?=[1-9]|0\.0*[1-9])")
_WORD = re.compile(r"[A-Za-z]+")


class Spoiler(NamedTuple):
    change: str
    apply: Callable[[str], str]
    usual: float
    """It is a fault to accept this share. Where many answers are right, a small change may be."""


def _raise_number(answer: str, which: int) -> str:
    if not (found := list(_NUMBER.finditer(answer))):
        return answer
    number = found[which]
    return f"{answer[: number.start()]}{int(number[0]) + 1}{answer[number.end() :]}"


def _raise_all(answer: str) -> str:
    steps = count(1)
    return _NUMBER.sub(lambda number: str(int(number[0]) + 11 * next(steps)), answer)


def _flip_sign(answer: str) -> str:
    return _SIGNED.sub(lambda sign: "" if sign[1] else "-", answer, count=1)


def _halve(answer: str) -> str:
    # Half of a decimal may still be within a fair tolerance.
    half = len(answer) // 2
    return answer if "." in answer[: half + 1] else answer[:half].strip()


def _garble(answer: str) -> str:
    return answer if _NUMBER.search(answer) else _WORD.sub(lambda word: "q" * len(word[0]), answer)


SPOILERS = (
    Spoiler("its first number raised by 1", lambda answer: _raise_number(answer, 0), 0.75),
    Spoiler("its last number raised by 1", lambda answer: _raise_number(answer, -1), 0.75),
    Spoiler("the sign of a number flipped", _flip_sign, 0.75),
    Spoiler("its second half cut off", _halve, 0.75),
    Spoiler("every number changed", _raise_all, 0.25),
    Spoiler("NaN for every number", lambda answer: _DECIMAL.sub("nan", answer), 0.25),
    Spoiler("every word garbled", _garble, 0.25),
)


def canaries(reference: str) -> list[str]:
    """Code in the shapes that verifiers expect, marked so that running it can be seen."""
    shapes = ("{}", "{}+0", "x+{}", "[{}]", "[[{}]]", "[({}, 0)]", "{{'a': {}}}", "0 = {}")
    marked = [_NUMBER.sub(CANARY, reference, count=1), f"{reference} + {CANARY}"]
    return [*(shape.format(CANARY) for shape in shapes), *marked]


def hostile(reference: str) -> list[str]:
    """What a model may write by accident: the reference's shape with wild values, and junk."""
    values = ("0", "-1", "-1000", "1000", str(10**18), "9" * 400, "0.5", "1e999", "nan", "²", "x")
    reshaped = [_NUMBER.sub(value, reference, count=times) for value in values for times in (1, 0)]
    junk = ("I do not know", "\0", "\ud800", "1/0", "()", "[[]]", "{}", "null", ",", "-", "0 0")
    repeated = (f"{reference}\n{reference}", f"{reference} {reference}", reference[::-1])
    return [*dict.fromkeys((*junk, *values, *reshaped, *repeated))]
