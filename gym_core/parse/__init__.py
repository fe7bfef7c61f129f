"""Read answers as models write them. Each helper returns a value or raises `Unreadable`.

An answer past a stated limit raises `OverLimit`, which is a kind of `Unreadable`.
"""

from gym_core.parse.answers import extract, undecorated
from gym_core.parse.blocks import python_blocks
from gym_core.parse.expressions import arithmetic
from gym_core.parse.formulas import Formula, formula
from gym_core.parse.grammar import Node, tree
from gym_core.parse.literals import literal
from gym_core.parse.numbers import coordinates, grid, integer, integers, number, values
from gym_core.parse.reasoning import outside_reasoning

__all__ = [
    "Formula",
    "Node",
    "arithmetic",
    "coordinates",
    "extract",
    "formula",
    "grid",
    "integer",
    "integers",
    "literal",
    "number",
    "outside_reasoning",
    "python_blocks",
    "tree",
    "undecorated",
    "values",
]
