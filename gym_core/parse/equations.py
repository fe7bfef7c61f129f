"""An answer that is written as an equation: a label or some working, and then the value."""

import re

from gym_core.errors import Unreadable
from gym_core.parse.decoration import HEDGE

_MAX_SIDES = 20
_EQUALS = re.compile(r"=|≈|\\approx")
_GROUP = re.compile(r"\([^()]*+\)|\{[^{}]*+\}|\\[,;]|(?<=[0-9]),(?=[0-9]{3})")
_LISTING = re.compile(r"[,;\n]|\\\\|\band\b")


def sides(text: str) -> list[str]:
    """The sides of `a = b ≈ c`. Several equations, or one with an alternative, are refused."""
    found = [side.strip().removesuffix("\\\\") for side in _EQUALS.split(text, _MAX_SIDES)]
    for side in found[:-1]:
        if HEDGE.search(side) or _LISTING.search(_GROUP.sub("", side)):
            raise Unreadable("there is more than one answer")
    return found
