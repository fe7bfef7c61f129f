"""When two trees say the same: as values, lists, tuples, sets of numbers, or relations."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Any

from gym_core.parse import Node
from gym_core_data.maths import wording
from gym_core_data.maths.normal import SEVERAL, bare, gathered, is_equation, is_label, value_of
from gym_core_data.maths.regions import FLIPPED, region
from gym_core_data.maths.values import Calculator, Point, Undefined, points, variables, walk

ROUNDED_DIGITS = 6
"""A decimal stands for an exact value if it is right to this many digits."""


class Comparison:
    """Of one answer with the gold one. The gold comes first in every pair."""

    def __init__(self, tolerance: float = 0.0, question: str = "") -> None:
        self._calculator, self._tolerance, self._question = Calculator(), tolerance, question

    def same(self, gold: Node, given: Node) -> bool:
        self._calculator.spend()
        if gold == given:
            return True
        if is_equation(gold) and is_equation(given):
            return self._same_equation(gold, given)
        if is_equation(gold) or is_equation(given):
            solved = not is_equation(gold) or is_label(gold.parts[0])
            return solved and self.same(value_of(gold), value_of(given))
        if (spans := region(gold)) and (other := region(given)):
            return self._matched(spans, other, self._same_sequence) and _of_one_name(gold, given)
        kinds = {gold.kind, given.kind}
        if "such that" in kinds:
            return self.same(
                *(gathered(n.parts[0]) if n.kind == "such that" else n for n in (gold, given))
            )
        if "relation" in kinds:
            return len(kinds) == 1 and self._matched(_gaps(gold), _gaps(given), self._same_gap)
        if "named" in kinds:
            return self._same_named(gold, given)
        if "tuple" in kinds or "ratio" in kinds or "without" in kinds:
            return self._same_sequence(gold, given)
        if kinds & {*SEVERAL, "union"}:
            ours, theirs = (gathered(n).parts if n.kind in SEVERAL else (n,) for n in (gold, given))
            conditions = any(each.kind == "relation" and not is_equation(each) for each in ours)
            if "union" in kinds or (conditions and {gold.note, given.note} == {"and", "or"}):
                return False
            return self._matched(ours, theirs, self.same)
        return self._same_quantity(gold, given)

    def _matched(
        self, gold: Sequence[Node], given: Sequence[Node], same: Callable[[Node, Node], bool]
    ) -> bool:
        """Match items in any order. One may be spelt twice, unless the gold counts its repeats."""
        if len(set(gold)) == len(gold):
            if not all(any(same(item, each) for item in gold) for each in dict.fromkeys(given)):
                return False
            return all(any(same(item, each) for each in given) for item in gold)
        left = list(given)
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
            if other.kind in SEVERAL and len(other.parts) == 1:
                inner = other.parts[0]
                return self.same(inner, one) if other is gold else self.same(one, inner)
        flat = all(each.kind != "matrix" or each.note in (1, len(each.parts)) for each in pair)
        listed = kinds <= {"tuple", "matrix", "list"} or (gold.note, given.kind) == ("()", "set")
        return flat and listed and self._in_order(gold.parts, given.parts)

    def _same_named(self, gold: Node, given: Node) -> bool:
        """`x = 1, y = 2`. Without names, the order counts, unless they are `x_1` and `x_2`."""
        if not {gold.kind, given.kind} <= {"named", "tuple", *SEVERAL}:
            return False
        names = [
            {each.parts[0].note for each in n.parts} for n in (gold, given) if n.kind == "named"
        ]
        if len(names) == 2:
            return self._matched(gold.parts, given.parts, self.same)
        if (gold.kind != "tuple" != given.kind and len(names[0]) == 1) or gold.kind in SEVERAL:
            ours, theirs = ([*map(value_of, each.parts)] for each in (gold, given))
            return self._matched(ours, theirs, self.same)
        return self._in_order(gold.parts, given.parts)

    def _same_equation(self, gold: Node, given: Node) -> bool:
        (label, ours), (other, theirs) = gold.parts, given.parts
        if label.kind == other.kind == "unknown" and label.note == other.note:
            pairs = list(zip(other.parts, label.parts, strict=False))
            if pairs and all(a.kind == b.kind == "name" for a, b in pairs):  # f(n) for f(x)
                return self.same(ours, _replaced(theirs, dict(pairs)))
        if label == other:
            return self.same(gathered(ours), gathered(theirs))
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
        if not self._same_size(*(n.parts[0] if n.kind == "unit" else n for n in (gold, given))):
            return False
        ours, theirs = _words(gold), _words(given)
        return ours == theirs or wording.agree(ours, theirs, wording.stems(self._question))

    def _same_size(self, gold: Node, given: Node) -> bool:
        if gold.kind == given.kind == "matrix":
            return gold.note == given.note and self._in_order(gold.parts, given.parts)
        bases = [{n.note for n in walk(each) if n.kind == "base"} for each in (gold, given)]
        if all(bases) and bases[0] != bases[1]:
            return False
        if self._same_value(bare(gold), bare(given)):
            return True
        # 28% is 0.28, besides the 28 of a question that asks for a percentage.
        if (gold.kind == "%") != (given.kind == "%"):
            return self._same_value(gold, given)
        if (gold.kind == "scaled") == (given.kind == "scaled"):
            return False
        # To "How many millions?", 18 million is 18.
        scaled, plain = (gold, given) if gold.kind == "scaled" else (given, gold)
        asked = rf"\b(?:in|many) {scaled.note.lower().removesuffix('s')}s?\b"
        return bool(re.search(asked, self._question)) and self._same_value(scaled.parts[0], plain)

    def _same_value(self, gold: Node, given: Node) -> bool:
        if (
            gold.kind == given.kind == "number"
            and not self._tolerance
            and not _last_place(gold, given)
        ):
            return bool(gold.note == given.note)
        calculator, unit = self._calculator, _last_place(gold, given)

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


def _last_place(gold: Node, given: Node) -> Fraction:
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


def _words(node: Node) -> wording.Words:
    written, value = (node.note, node.parts[0]) if node.kind == "unit" else ((), node)
    kind = (value.parts[0] if value.kind == "-" else value).kind
    sign = {"%": "percent", "degree": "degree"}.get(kind, "")
    return wording.Words(written, sign, of_one=value.as_number() == 1)


def _replaced(node: Node, names: dict[Node, Node]) -> Node:
    return names.get(node) or node._replace(parts=tuple(_replaced(p, names) for p in node.parts))


def _difference(left: Node, right: Node) -> Node:
    return Node("+", (left, Node("-", (right,))))


def _gaps(node: Node) -> list[Node]:
    """Each link of a chain, as something that is compared with 0."""
    return [
        Node("gap", (_difference(*pair[:: -1 if sign in FLIPPED else 1]),), FLIPPED.get(sign, sign))
        for sign, pair in zip(node.note, pairwise(node.parts), strict=True)
    ]


def _of_one_name(gold: Node, given: Node) -> bool:
    """`x < 1` is not `y < 1`, though each is `(-∞, 1)`."""
    kinds = [{each.kind for each in walk(node)} for node in (gold, given)]
    if not all("relation" in each and "such that" not in each for each in kinds):
        return True
    return variables(gold) == variables(given)
