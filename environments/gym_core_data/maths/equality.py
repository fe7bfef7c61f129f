"""When two trees say the same: as values, lists, tuples, sets of numbers, or relations."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any

from gym_core import Unreadable
from gym_core_data.maths.grammar import Node, number
from gym_core_data.maths.values import Calculator, Point, Undefined, points, variables, walk

ROUNDED_DIGITS = 6
"""A decimal stands for an exact value if it is right to this many digits."""
_SEVERAL = ("list", "set")
_INFINITY, _MINUS_INFINITY = Node("infinity"), Node("-", (Node("infinity"),))
_FLIPPED = {">": "<", ">=": "<="}


def normal(node: Node) -> Node:
    """With each ± written out, chains cut to their ends, and named values gathered."""
    items = node.parts if node.kind in _SEVERAL else (node,)
    items = tuple(_cut(each) for item in items for each in _both_signs(item))
    if node.kind != "set" and len(items) == 1:
        return items[0]
    labels = [each.parts[0] for each in items if _is_labelled(each)]
    size = len(set(labels))
    if len(labels) == len(items) and size > 1 and labels == labels[:size] * (len(items) // size):
        named = [Node("named", items[n : n + size]) for n in range(0, len(items), size)]
        return named[0] if len(named) == 1 else Node("list", tuple(named))
    return Node("set" if node.kind == "set" else "list", items)


class Comparison:
    """Of one answer with the gold one. The gold comes first in every pair."""

    def __init__(self, tolerance: float = 0.0) -> None:
        self._calculator, self._tolerance = Calculator(), tolerance

    def same(self, gold: Node, given: Node) -> bool:
        self._calculator.spend()
        if gold == given:
            return True
        if _is_equation(gold) and _is_equation(given):
            return self._same_equation(gold, given)
        if _is_equation(gold) or _is_equation(given):
            solved = not _is_equation(gold) or _is_label(gold.parts[0])
            return solved and self.same(_value_of(gold), _value_of(given))
        if (region := _region(gold)) and (other := _region(given)):
            return self._matched(region, other, self._same_sequence) and _of_one_name(gold, given)
        kinds = {gold.kind, given.kind}
        if "relation" in kinds:
            return len(kinds) == 1 and self._matched(_gaps(gold), _gaps(given), self._same_gap)
        if "named" in kinds:
            return self._same_named(gold, given)
        if "tuple" in kinds or "ratio" in kinds or "without" in kinds:
            return self._same_sequence(gold, given)
        if kinds & {*_SEVERAL, "union"}:
            ours, theirs = (normal(n).parts if n.kind in _SEVERAL else (n,) for n in (gold, given))
            return "union" not in kinds and self._matched(ours, theirs, self.same)
        return self._same_quantity(gold, given)

    def _matched(
        self, gold: Sequence[Node], given: Sequence[Node], same: Callable[[Node, Node], bool]
    ) -> bool:
        """In any order. An item may be repeated, unless the gold counts its own."""
        left = list(given if len(set(gold)) < len(gold) else dict.fromkeys(given))
        if len(left) != len(gold):
            return False
        for item in gold:
            place = next((n for n, each in enumerate(left) if same(item, each)), None)
            if place is None:
                return False
            del left[place]
        return True

    def _in_order(self, gold: Sequence[Node], given: Sequence[Node]) -> bool:
        return len(gold) == len(given) and all(map(self.same, gold, given))

    def _same_sequence(self, gold: Node, given: Node) -> bool:
        kinds, pair = {gold.kind, given.kind}, (gold, given)
        if kinds == {"tuple"}:  # only a pair can be an interval, whose brackets matter
            alike = gold.note == given.note or len(gold.parts) != 2
            return alike and self._in_order(gold.parts, given.parts)
        if len(kinds) == 1:
            return self._in_order(gold.parts, given.parts)
        if "ratio" in kinds:
            return False
        for one, other in (pair, pair[::-1]):
            if other.kind in _SEVERAL and len(other.parts) == 1:
                inner = other.parts[0]
                return self.same(inner, one) if other is gold else self.same(one, inner)
        flat = all(each.kind != "matrix" or each.note in (1, len(each.parts)) for each in pair)
        listed = kinds <= {"tuple", "matrix", "list"} or (gold.note, given.kind) == ("()", "set")
        return flat and listed and self._in_order(gold.parts, given.parts)

    def _same_named(self, gold: Node, given: Node) -> bool:
        """`x = 1, y = 2`. Without names, the order counts, unless they are `x_1` and `x_2`."""
        if not {gold.kind, given.kind} <= {"named", "tuple", *_SEVERAL}:
            return False
        names = [
            {each.parts[0].note for each in n.parts} for n in (gold, given) if n.kind == "named"
        ]
        if len(names) == 2:
            return self._matched(gold.parts, given.parts, self.same)
        if (gold.kind != "tuple" != given.kind and len(names[0]) == 1) or gold.kind in _SEVERAL:
            ours, theirs = ([*map(_value_of, each.parts)] for each in (gold, given))
            return self._matched(ours, theirs, self.same)
        return self._in_order(gold.parts, given.parts)

    def _same_equation(self, gold: Node, given: Node) -> bool:
        (label, ours), (other, theirs) = gold.parts, given.parts
        if label.kind == other.kind == "unknown" and label.note == other.note:
            pairs = list(zip(other.parts, label.parts, strict=False))
            if pairs and all(a.kind == b.kind == "name" for a, b in pairs):  # f(n) for f(x)
                return self.same(ours, _replaced(theirs, dict(pairs)))
        if label == other:
            return self.same(normal(ours), normal(theirs))
        return self._proportional(_difference(*gold.parts), _difference(*given.parts), signed=False)

    def _same_gap(self, gold: Node, given: Node) -> bool:
        signed = gold.note in ("<", "<=")
        return gold.note == given.note and self._proportional(
            *gold.parts, *given.parts, signed=signed
        )

    def _proportional(self, gold: Node, given: Node, *, signed: bool) -> bool:
        calculator = self._calculator

        def work() -> bool:
            ratios = []
            for at in points(gold, given):
                with suppress(Undefined, TypeError):
                    ours, theirs = (calculator.value(each, at) for each in (gold, given))
                    if (abs(ours) > calculator.noise) != (abs(theirs) > calculator.noise):
                        return False
                    ratios += [theirs / ours] if abs(ours) > calculator.noise else []
            constant = all(abs(each / ratios[0] - 1) < 2**-100 for each in ratios)
            return len(ratios) > 1 and constant and (not signed or ratios[0].real > 0)

        return calculator.settled(work)

    def _same_quantity(self, gold: Node, given: Node) -> bool:
        units = [_unit_of(each) for each in (gold, given)]
        if all(units) and units[0] != units[1]:
            return False
        gold, given = (each.parts[0] if each.kind == "unit" else each for each in (gold, given))
        if gold.kind == given.kind == "matrix":
            return gold.note == given.note and self._in_order(gold.parts, given.parts)
        bare = [each.parts[0] if each.kind in ("%", "degree") else each for each in (gold, given)]
        # 28% is 0.28, and also the 28 of a question that asks for a percentage.
        either = (gold.kind == "%") != (given.kind == "%")
        return self._same_value(*bare) or (either and self._same_value(gold, given))

    def _same_value(self, gold: Node, given: Node) -> bool:
        if gold.kind == given.kind == "number" and not self._tolerance and not _unit(gold, given):
            return bool(gold.note == given.note)
        calculator, unit = self._calculator, _unit(gold, given)

        def near(ours: Any, theirs: Any) -> bool:
            if hasattr(ours, "rows") or hasattr(theirs, "rows"):
                shapes = {(getattr(m, "rows", 0), getattr(m, "cols", 0)) for m in (ours, theirs)}
                return len(shapes) == 1 and all(map(near, ours, theirs))
            if ours == theirs or not all(map(calculator.mp.isfinite, (ours, theirs))):
                return bool(ours == theirs)
            rounding = calculator.mp.mpf(unit.numerator) / unit.denominator - calculator.noise
            return bool(
                abs(ours - theirs) <= max(calculator.noise, rounding, self._tolerance * abs(ours))
            )

        def agree(at: Point) -> bool | None:
            calculator.left_the_reals = False
            try:
                ours = calculator.value(gold, at)
            except Undefined:
                return None
            try:
                return near(ours, calculator.value(given, at)) or (
                    None if at and calculator.left_the_reals else False
                )
            except Undefined:
                return None

        def work() -> bool:
            results = []
            for at in (every := points(gold, given)):
                if (result := agree(at)) is False:
                    return False
                results.append(result)
            return results.count(True) >= min(2, len(every))

        return calculator.settled(work)


def _unit(gold: Node, given: Node) -> Fraction:
    """The last place of a decimal that is long enough to stand for the other side's exact value."""
    decimals = [each for each in (gold, given) if each.kind == "number" and each.places]
    if len(decimals) != 1:
        return Fraction(0)
    _, _, value, places = decimals[0]
    if places < 3 or abs(value) * 10**places < 10 ** (ROUNDED_DIGITS - 1):
        return Fraction(0)
    return Fraction(1, 10 ** min(places, 15 + _zeros(value)))


def _zeros(value: Fraction) -> int:
    """After the point, before the first digit. A float that was printed is right to 15 more."""
    return (value.denominator // abs(value.numerator)).bit_length() * 3 // 10


def _unit_of(node: Node) -> str:
    return str(node.note) if node.kind == "unit" else "deg" if node.kind == "degree" else ""


def _both_signs(node: Node) -> list[Node]:
    if node.kind in _SEVERAL or not any(each.kind in ("pm", "mp") for each in walk(node)):
        return [node]

    def signed(node: Node, minus: str) -> Node:
        parts = tuple(signed(part, minus) for part in node.parts)
        if node.kind in ("pm", "mp"):
            return Node("-", parts) if node.kind == minus else parts[0]
        return node._replace(parts=parts)

    return [signed(node, "mp"), signed(node, "pm")]


def _cut(node: Node) -> Node:
    """Of `x = 2 + 3 = 5 ≈ 5.0`, the first side and the last exact one."""
    if node.kind != "relation" or not set(node.note) <= {"=", "≈", "in"}:
        return node
    sides = node.parts[: node.note.index("≈", 1) + 1] if "≈" in node.note[1:] else node.parts
    values = sides[1:] if _is_label(sides[0]) else sides
    no_working = all(side.kind == "number" for side in values)
    if no_working and len({side.note for side in values}) > 1 and node.note[0] != "≈":
        raise Unreadable("the equation gives two values")
    if not variables(sides[0]) and not any(each.kind == "unknown" for each in walk(sides[0])):
        if node.note[0] == "≈":
            return sides[0]
        if sides[0].kind != "name" and not variables(sides[-1]):
            return sides[-1]
    return Node("relation", (sides[0], sides[-1]), ("=",))


def _is_equation(node: Node) -> bool:
    return node.kind == "relation" and node.note == ("=",)


def _is_labelled(node: Node) -> bool:
    return _is_equation(node) and _is_label(node.parts[0])


def _is_label(node: Node) -> bool:
    """It names what is asked for, as `x`, `f(x)`, `(p, q)` and `|AB|` do, and `2x + y` does not."""
    if node.kind in ("name", "unknown"):
        return True
    joins = node.kind in ("*", "inverse", "tuple", "ratio") or node.note == "abs"
    return joins and all(map(_is_label, node.parts))


def _value_of(node: Node) -> Node:
    return normal(node.parts[1]) if _is_equation(node) else node


def _replaced(node: Node, names: dict[Node, Node]) -> Node:
    return names.get(node) or node._replace(parts=tuple(_replaced(p, names) for p in node.parts))


def _difference(left: Node, right: Node) -> Node:
    return Node("+", (left, Node("-", (right,))))


def _gaps(node: Node) -> list[Node]:
    """Each link of a chain, as something that is compared with 0."""
    return [
        Node(
            "gap", (_difference(*pair[:: -1 if sign in _FLIPPED else 1]),), _FLIPPED.get(sign, sign)
        )
        for sign, pair in zip(node.note, pairwise(node.parts), strict=True)
    ]


def _of_one_name(gold: Node, given: Node) -> bool:
    """`x < 1` is not `y < 1`, though each is `(-∞, 1)`."""
    if not all(any(each.kind == "relation" for each in walk(node)) for node in (gold, given)):
        return True
    return variables(gold) == variables(given)


def _region(node: Node) -> list[Node]:
    """The intervals and single points that it stands for, if it stands for numbers."""
    if node.kind == "tuple":
        return [node] if len(node.parts) == 2 else []
    if node.kind == "without":
        whole, gone = node.parts
        if whole.parts == (_MINUS_INFINITY, _INFINITY) and (gone.kind, len(gone.parts)) == (
            "set",
            1,
        ):
            return _bounded(Node("relation", (Node("name", (), "x"), *gone.parts), ("!=",)))
    if node.kind == "union" or (node.kind == "list" and any(map(_bounded, node.parts))):
        pieces = [_region(part) or _points(_value_of(part)) for part in node.parts]
        return [each for piece in pieces for each in piece] if all(pieces) else []
    return _bounded(node)


def _points(node: Node) -> list[Node]:
    items = node.parts if node.kind == "set" else (node,)
    return [Node("tuple", (item, item), "[]") for item in items]


def _bounded(node: Node) -> list[Node]:
    if node.kind != "relation" or len(node.parts) > 3:
        return []
    signs, sides = list(node.note), list(node.parts)
    if set(signs) <= _FLIPPED.keys():
        signs, sides = [_FLIPPED[sign] for sign in reversed(signs)], sides[::-1]
    free = [place for place, side in enumerate(sides) if variables(side)]
    if len(free) != 1 or not _is_label(subject := sides[free[0]]):
        return []
    if signs == ["!="]:
        point = sides[1 - free[0]]
        return [
            Node("tuple", ends, "()") for ends in ((_MINUS_INFINITY, point), (point, _INFINITY))
        ]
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
