"""Sets of real numbers, however they are written, as lists of intervals."""

from collections.abc import Sequence
from itertools import pairwise

from gym_core.parse import Node
from gym_core_data.maths.normal import gathered, is_label, value_of
from gym_core_data.maths.values import number, variables

FLIPPED = {">": "<", ">=": "<="}
_INFINITY, _MINUS_INFINITY = Node("infinity"), Node("-", (Node("infinity"),))


def region(node: Node) -> list[Node]:
    """Return the intervals and single points that a tree stands for, if it stands for numbers."""
    if node.kind == "such that":
        return region(gathered(node.parts[0]))
    if node.kind == "tuple":
        return [node] if len(node.parts) == 2 else []
    if node.kind == "without":
        whole, gone = node.parts
        if whole.parts == (_MINUS_INFINITY, _INFINITY) and gone.kind == "set":
            return _all_but(gone.parts)
    if node.kind == "list" and all(part.note == ("!=",) for part in node.parts):
        holes = [_bounded(part) for part in node.parts]
        alike = len({part.parts[0] for part in node.parts}) == 1 and node.note != "or"
        return _all_but([hole[0].parts[1] for hole in holes]) if alike and all(holes) else []
    if node.kind == "list" and node.note == "and" and any(map(_bounded, node.parts)):
        return _between(node.parts)
    if node.kind == "union" or (node.kind == "list" and any(map(_bounded, node.parts))):
        pieces = [region(part) or _points(value_of(part)) for part in node.parts]
        return [each for piece in pieces for each in piece] if all(pieces) else []
    return _bounded(node)


def _all_but(holes: Sequence[Node]) -> list[Node]:
    if len(holes) > 1:
        if any(hole.as_number() is None for hole in holes):
            return []
        holes = sorted(holes, key=lambda hole: hole.as_number() or 0)
    return [Node("tuple", ends, "()") for ends in pairwise([_MINUS_INFINITY, *holes, _INFINITY])]


def _between(conditions: Sequence[Node]) -> list[Node]:
    """Return the interval of `x > 1 and x < 3`."""
    spans = [span for condition in conditions for span in _bounded(condition)]
    above = [span for span in spans if span.parts[1] == _INFINITY]
    below = [span for span in spans if span.parts[0] == _MINUS_INFINITY]
    if (len(conditions), len(above), len(below)) != (2, 1, 1):
        return []
    ends = (above[0].parts[0], below[0].parts[1])
    return [Node("tuple", ends, above[0].note[0] + below[0].note[1])]


def _points(node: Node) -> list[Node]:
    items = node.parts if node.kind == "set" else (node,)
    return [Node("tuple", (item, item), "[]") for item in items]


def _bounded(node: Node) -> list[Node]:
    if node.kind != "relation" or len(node.parts) > 3:
        return []
    signs, sides = list(node.note), list(node.parts)
    if set(signs) <= FLIPPED.keys():
        signs, sides = [FLIPPED[sign] for sign in reversed(signs)], sides[::-1]
    free = [place for place, side in enumerate(sides) if variables(side)]
    if len(free) != 1 or not is_label(subject := sides[free[0]]):
        return []
    if signs == ["!="]:
        return _all_but([sides[1 - free[0]]])
    absolute = subject.note == "abs"
    if len(sides) == 2 and free == [0]:
        least = ("<=", number(0)) if absolute else ("<", _MINUS_INFINITY)
        signs, sides = [least[0], *signs], [least[1], *sides]
    elif len(sides) == 2:
        signs, sides = [*signs, "<"], [*sides, _INFINITY]
    if not set(signs) <= {"<", "<="} or sides[1] is not subject:
        return []
    (low, _, high), (shut, closed) = sides, (sign == "<=" for sign in signs)

    def interval(low: Node, shut: bool, high: Node, closed: bool) -> Node:
        return Node("tuple", (low, high), "(["[shut] + ")]"[closed])

    if absolute and shut and low == number(0):
        return [interval(Node("-", (high,)), closed, high, closed)]
    mirror = [interval(Node("-", (high,)), closed, Node("-", (low,)), shut)] * absolute
    return [*mirror, interval(low, shut, high, closed)]
