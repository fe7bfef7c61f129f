"""What `code` reads without a sandbox: responses, outputs and values."""

import json
from collections import Counter, deque
from decimal import Decimal
from fractions import Fraction

import pytest

from gym_core_data.code import values
from gym_core_data.code.blocks import program_in
from gym_core_data.code.comparing import same_output, same_value

TWICE = "def twice(n):\n    return 2 * n\n"


def fenced(*blocks):
    return "\nThen:\n".join(f"```python\n{block}```" for block in blocks)


@pytest.mark.parametrize(
    ("response", "program"),
    [
        (fenced(TWICE, "print(twice(21))\n"), TWICE),
        (fenced(TWICE, ">>> twice(21)\n42\n", "42\n"), TWICE),
        (fenced(TWICE, "def test_it():\n    assert twice(1) == 3\ntest_it\n"), TWICE),
        (fenced("def twice(n): pass\n", TWICE), TWICE),
        (fenced(TWICE, "print(2 * int(input()))\n"), "print(2 * int(input()))\n"),
        (fenced(TWICE, "print(twice(int(input())))\n"), f"{TWICE}\nprint(twice(int(input())))\n"),
        (fenced(TWICE, "def f(n): return twice(n)\n"), f"{TWICE}\ndef f(n): return twice(n)\n"),
        (f"```c++\nint main() {{}}\n```\n{fenced(TWICE)}", TWICE),
        (f"````python\n{TWICE}````", TWICE),
        (f"~~~Python title=a.py\n{TWICE}~~~", TWICE),
        ("````py\nprint('''\n```\n''')\n````", "print('''\n```\n''')\n"),
        ("1. So: ```python\r\n   print(1)\r\n   ```\r\n", "print(1)\n"),
        (f"```\n{TWICE}```\nIt gives\n```\n42\n```", TWICE),
        (f"```python\n{TWICE}", None),
    ],
)
def test_the_program_is_found_among_a_responses_blocks(response, program):
    assert program_in(response) == program


@pytest.mark.parametrize(
    ("printed", "expected", "same"),
    [
        ("12345688.99", "12345678.00", False),
        ("12345678.01", "12345678.00", False),
        ("1234567890123456.01", "1234567890123456.00", False),
        ("12345678", "12345678.00", True),
        ("0.3333333333", "0.333333", True),
        ("0.3333", "0.333333", False),
        ("333333333333.3333", "333333333333.333333333", True),
        ("0", "0.0000001", False),
        ("1e-17", "0.0", True),
        ("5.0", "5", False),
        ("*\n***", " *\n***", False),
        (" *\n***", "*\n***", False),
        (" 1\n1 2", "1\n1 2", False),
        ("* *", "*   *", False),
        ("\n * \r\n***\r\n\r\n", " *\n***", True),
        (" 1  2 \n 3", "1 2\n3\n", True),
        ("1 2 3", "1 2\n3", False),
    ],
)
def test_output_is_compared_by_what_it_means(printed, expected, same):
    assert same_output(printed, expected) == same


@pytest.mark.parametrize(
    ("result", "expected", "same"),
    [
        (12345688.99, 12345678.0, False),
        (0.1 + 0.2, 0.3, True),
        (0, 1e-9, False),
        (float("nan"), 1.0, False),
        (10**400, 1.0, False),
        ([(1, 0.1 + 0.2)], [(1, 0.3)], True),
        ([1, 2], (1, 2), False),
        ((1, 2), [1, 2], False),
        ({"1": 2}, {1: 2}, False),
    ],
)
def test_values_are_compared_as_python_does_but_for_rounding(result, expected, same):
    assert same_value(result, expected) == same


@pytest.mark.parametrize(
    "value",
    [
        [(1, [2, (3,)]), {4}, frozenset({(5,)}), deque([6]), range(1, 9, 2)],
        {1: "a", (2, 3): None, "4": {"$tuple": [True]}},
        [b"\x00\xff", 1 + 2j, float("inf"), -0.0, "\ud800", int, Fraction(1, 3), Decimal("1.10")],
    ],
)
def test_a_value_crosses_unchanged(value):
    assert repr(values.decode(json.dumps(values.encode(value)))) == repr(value)


def test_a_huge_integer_and_a_counter_cross_as_their_equals():
    value = [-(7**9000), Counter("aab")]
    assert values.decode(json.dumps(values.encode(value))) == value
