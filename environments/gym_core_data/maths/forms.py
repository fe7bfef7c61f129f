"""Whether an answer is worked out, or only says the question again."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from math import gcd

from gym_core import Unreadable, parse
from gym_core.parse import Node
from gym_core_data.maths.normal import SEVERAL, bare, is_equation, is_label, normal, value_of
from gym_core_data.maths.reading import MAX_DEPTH
from gym_core_data.maths.values import walk

_MAX_QUESTION_CHARS = 4000
_PROSE = re.compile(
    r"\$+|\\[()\[\]]|[?:]|[.,](?=\s|$)|\n|(?<![\\\w{])(?!sqrt|sin|cos|tan|log|exp|abs)[A-Za-z]{3,}\b"
    r"|\b(?:is|of|to|in|as|if|by|at|be|or|an|it|Is|If)\b|\ba(?= [a-z]{3})"
)
_OPERATIONS = {"divided by": "/", "over": "/", "times": "*", "plus": "+", "minus": "-"}
_IN_WORDS = re.compile(rf"(?<=[0-9$]) ({'|'.join(_OPERATIONS)}) (?=[-$0-9])")
_DIVIDE = re.compile(r"[Dd]ivide \$?(-?[0-9.,]++)\$? by \$?(-?[0-9.,]*[0-9])\$?")
_NUMERAL = re.compile(r"[0-9]++(?:\.[0-9]++)?")


def is_number(node: Node) -> bool:
    """Say whether a tree is one number as it is written, with perhaps a name or a unit."""
    if is_equation(node) and not is_label(node.parts[0]):
        return False
    values = {_number_of(each) for each in _spellings(node)}
    return len(values) == 1 and None not in values


def is_worked_out(node: Node) -> bool:
    """Say whether a tree gives a number with nothing left to do, not even a fraction to reduce."""
    return any(_number_of(each) is not None and _is_reduced(each) for each in _spellings(node))


def restates(question: str, given: Node, gold: Node) -> bool:
    """Say whether an answer is a formula of the question's, where the gold has another form."""
    if is_equation(given) and given.parts[0].kind != "name" and not is_equation(gold):
        return _shape(given) in _formulas(question) or restates(question, given.parts[1], gold)
    shape = _shape(value := value_of(given))
    if shape == _shape(value_of(gold)) or shape not in _formulas(question):
        return False
    repeating = value.kind == "number" and 10**value.places % value.note.denominator
    if _number_of(value) is None or (repeating and "overline" in question):
        return True
    # A question may well name its answer among other numbers: "Which is more, 1/2 or 0.3?"
    return len(_NUMERAL.findall(question)) <= sum(each.kind == "number" for each in walk(value))


def _spellings(node: Node) -> tuple[Node, ...]:
    node = value_of(node)
    return tuple(map(value_of, node.parts)) if node.kind in SEVERAL else (node,)


def _number_of(node: Node) -> Fraction | None:
    node = bare(node)
    return _number_of(node.parts[0]) if node.kind == "scaled" else node.as_number()


def _is_reduced(node: Node) -> bool:
    for each in walk(node):
        if each.kind == "*" and each.parts[-1].kind == "inverse":
            above, below = each.parts[0].note, each.parts[-1].parts[0].note
            whole = isinstance(above, int) and isinstance(below, int)
            return whole and abs(below) != 1 and gcd(above, below) == 1
    return True


@lru_cache(maxsize=64)
def _formulas(question: str) -> frozenset[str]:
    text = _DIVIDE.sub(r"\1/\2", question[-_MAX_QUESTION_CHARS:])
    text = _IN_WORDS.sub(lambda found: _OPERATIONS[found[1]], text)
    shapes = set()
    for part in _PROSE.split(text):
        with suppress(Unreadable):
            tree = parse.tree(part.strip().rstrip("= "), depth=MAX_DEPTH)
            sides = tree.parts if tree.kind == "relation" and len(tree.parts) == 2 else ()
            shapes |= {_shape(side) for side in sides}
            shapes |= {_shape(tree := normal(tree)), _shape(value_of(tree))}
    return frozenset(shapes)


def _shape(node: Node) -> str:
    """Spell a tree so that the order of terms, brackets, `+ 0` and `× 1` make no difference."""
    if node.kind == "number":
        return str(node.note) if node.note >= 0 else f"-({-node.note})"
    if node.kind in ("unit", "degree") or (node.kind == "^" and node.parts[1].note == 1):
        return _shape(node.parts[0])
    if node.kind == "-":
        return f"-({_shape(node.parts[0])})"
    if node.kind not in ("+", "*"):
        return f"{node.kind} {node.note}({', '.join(map(_shape, node.parts))})"
    idle = ("0", "-(0)") if node.kind == "+" else ("1", "inverse None(1)")
    shapes = sorted(shape for shape in map(_shape, _operands(node)) if shape not in idle)
    return shapes[0] if len(shapes) == 1 else f"{node.kind}({', '.join(shapes)})"


def _operands(node: Node) -> Iterator[Node]:
    for part in node.parts:
        yield from _operands(part) if part.kind == node.kind else [part]
