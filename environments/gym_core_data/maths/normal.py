"""A tree as it is compared: with its words read, each ± written out, and its working checked."""

from functools import partial
from itertools import pairwise

from gym_core import Unreadable
from gym_core.parse import Node
from gym_core_data.maths import wording
from gym_core_data.maths.values import Calculator, Undefined, number, variables, walk

SEVERAL = ("list", "set")
_PERCENT = (("percent",), ("percentage",), ("pct",), ("per", "cent"))


def normal(node: Node, *, check_working: bool = False) -> Node:
    """Return the tree of a whole answer in the form that `Comparison` takes.

    Of a chain such as `x = 2 + 3 = 5`, only the ends count. It is refused if it equates two
    numerals that differ, or with `check_working`, any two values that differ.
    """
    node, calculator = _with_words_read(node), Calculator()
    for chain in filter(_is_chain, walk(node)):
        values = chain.parts[1:] if is_label(chain.parts[0]) else chain.parts
        if check_working or all(bare(side).kind == "number" for side in values):
            for sign, pair in zip(chain.note, pairwise(chain.parts), strict=True):
                if not calculator.settled(partial(_may_be_equal, calculator, pair, sign)):
                    raise Unreadable("the equation gives two values")
    return gathered(node)


def gathered(node: Node) -> Node:
    """Write out each ±, cut chains to their ends, and gather named values."""
    items = node.parts if node.kind in SEVERAL else (node,)
    items = tuple(_cut(each) for item in items for each in _both_signs(item))
    if node.kind != "set" and len(items) == 1:
        return items[0]
    labels = [each.parts[0] for each in items if is_equation(each) and is_label(each.parts[0])]
    size = len(set(labels))
    if len(labels) == len(items) and size > 1 and labels == labels[:size] * (len(items) // size):
        named = [Node("named", items[n : n + size]) for n in range(0, len(items), size)]
        return named[0] if len(named) == 1 else Node("list", tuple(named))
    return node._replace(parts=items) if node.kind in SEVERAL else Node("list", items)


def is_equation(node: Node) -> bool:
    return node.kind == "relation" and node.note == ("=",)


def is_label(node: Node) -> bool:
    """Say whether a tree names what is asked for, as `f(x)` and `|AB|` do, and not `2x + y`."""
    if node.kind in ("name", "unknown"):
        return True
    joins = node.kind in ("*", "inverse", "tuple", "ratio") or node.note == "abs"
    return joins and all(map(is_label, node.parts))


def value_of(node: Node) -> Node:
    return gathered(node.parts[1]) if is_equation(node) else node


def bare(node: Node) -> Node:
    """Return a value without its words, its base, and its sign of percent or degrees."""
    if node.kind == "-" and node.parts[0].kind in ("degree", "base"):
        return Node("-", (bare(node.parts[0]),))
    return bare(node.parts[0]) if node.kind in ("unit", "%", "degree", "base") else node


def _with_words_read(node: Node) -> Node:
    if not node.parts:
        return node
    node = node._replace(parts=tuple(map(_with_words_read, node.parts)))
    if node.kind == "*" and sum(_is_vector(part) for part in node.parts) > 1:
        raise Unreadable("a product of vectors may be a dot product or a cross product")
    match node:  # `45/2°` is an angle, and no quotient by one
        case Node("*", (above, Node("inverse", (Node("degree", below),)))):
            return Node("degree", (Node("*", (above, Node("inverse", below))),))
    if node.kind != "unit":
        return node
    (value,), words = node.parts, node.note
    while words and (scale := wording.scale_of(words[0])):
        value, words = Node("scaled", (value, number(scale)), words[0]), words[1:]
    for percent in _PERCENT:
        if tuple(word.lower() for word in words[: len(percent)]) == percent:
            value, words = Node("%", (value,)), words[len(percent) :]
    wording.check(words)
    return Node("unit", (value,), words) if words else value


def _is_vector(node: Node) -> bool:
    if node.kind == "name":
        return bool(node.note.startswith("vec "))
    return node.kind in ("+", "-", "*") and any(map(_is_vector, node.parts))


def _both_signs(node: Node) -> list[Node]:
    if node.kind in SEVERAL or not any(each.kind in ("pm", "mp") for each in walk(node)):
        return [node]

    def signed(node: Node, minus: str) -> Node:
        parts = tuple(signed(part, minus) for part in node.parts)
        if node.kind in ("pm", "mp"):
            return Node("-", parts) if node.kind == minus else parts[0]
        return node._replace(parts=parts)

    return [signed(node, "mp"), signed(node, "pm")]


def _cut(node: Node) -> Node:
    """Return `x = 5` for `x = 2 + 3 = 5 ≈ 5.0`: the first side, and the last exact one."""
    if not _is_chain(node):
        return node
    sides = node.parts[: node.note.index("≈", 1) + 1] if "≈" in node.note[1:] else node.parts
    first, last = sides[0], sides[-1]
    if _is_constant(first) and first.kind != "name":
        if node.note[0] == "≈" and (bare(first).as_number() is not None or not _is_whole(last)):
            return first
        if _is_constant(last):
            worked_out = bare(first).as_number() is not None and bare(last).as_number() is None
            return first if worked_out else last
    return Node("relation", (first, last), ("=",))


def _is_constant(node: Node) -> bool:
    return not variables(node) and not any(each.kind == "unknown" for each in walk(node))


def _is_whole(node: Node) -> bool:
    return bare(node).kind == "number" and not bare(node).places


def _is_chain(node: Node) -> bool:
    return node.kind == "relation" and set(node.note) <= {"=", "≈", "in"}


def _may_be_equal(calculator: Calculator, pair: tuple[Node, Node], sign: str) -> bool:
    """Return False only if two sides are values in one unit, and differ by more than rounding."""
    units = {(side.kind, side.note) for side in pair if side.kind in ("unit", "base", "degree")}
    converted = len(units) > 1 or (units and any(bare(side).kind != "number" for side in pair))
    if pair[0].kind == "name" or converted or not all(map(_is_constant, pair)):
        return True
    places = [bare(side).places for side in pair if bare(side).kind == "number"]
    rounded = places and (sign == "≈" or (len(places) == 1 and places[0]))
    slack = max(calculator.noise, 10.0 ** -min(places) if rounded else 0)
    try:
        return any(
            abs(calculator.value(a, {}) - calculator.value(b, {})) < slack
            for a, b in (pair, tuple(map(bare, pair)))
        )
    except (Undefined, TypeError, ValueError):
        return True
