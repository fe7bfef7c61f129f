"""A row's tests, from the forms in which data sets keep them, and what passes one."""

import ast
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from gym_core import InputError
from gym_core_data.columns import structured

TOLERANCE = 1e-6
_INPUTS, _OUTPUTS = ("input", "args", "stdin"), ("output", "expected", "stdout")
_DECIMAL = re.compile(r"-?[0-9]{1,300}(?:\.[0-9]{1,300})?(?:[eE][+-]?[0-9]{1,2})?")


@dataclass(frozen=True)
class Case:
    input: JsonValue
    """The text of standard input, or the list of a function's arguments."""
    output: JsonValue


def cases_in(cell: Any, function: str | None) -> tuple[tuple[Case, ...], str | None]:
    """The tests, and the name of the function if they call one."""
    tests = structured(cell)
    if isinstance(tests, str):
        tests = [line.strip() for line in tests.splitlines() if line.strip()]
    if isinstance(tests, Mapping) and {"inputs", "outputs"} <= tests.keys():  # APPS and TACO
        if len(tests["inputs"]) != len(tests["outputs"]):
            raise InputError("the tests have not as many `outputs` as `inputs`")
        function = tests.get("fn_name") or function
        pairs = list(zip(tests["inputs"], tests["outputs"], strict=True))
    elif isinstance(tests, list) and tests and all(isinstance(test, str) for test in tests):
        names, pairs = zip(*((name, pair) for name, *pair in map(_asserted, tests)), strict=True)
        if len(set(names)) > 1:
            raise InputError(
                f"the tests call more than one function: {', '.join(sorted(set(names)))}"
            )
        function = names[0]
    else:
        pairs = [_pair(test) for test in (tests if isinstance(tests, list) else [tests])]
    if not pairs:
        raise InputError("there are no tests")
    if function and not function.isidentifier():
        raise InputError(f"{function[:40]!r} is not the name of a function")
    return tuple(_case(*pair, function) for pair in pairs), function


def _pair(test: Any) -> tuple[Any, Any]:
    keys = [
        [key for key in names if key in test] if isinstance(test, Mapping) else []
        for names in (_INPUTS, _OUTPUTS)
    ]
    if not all(keys):
        raise InputError(f"each test needs an `input` and an `output`, unlike {test!r:.60}")
    given, expected = test[keys[0][0]], test[keys[1][0]]
    if test.get("testtype") == "functional":  # LiveCodeBench has an argument on each line
        try:
            return [*map(json.loads, given.splitlines())], json.loads(expected)
        except ValueError as error:
            raise InputError(f"a functional test is not JSON: {error}") from None
    return given, expected


def _asserted(line: str) -> tuple[str, Any, Any]:
    """`assert f(1, 2) == 3`, of literals. It is read, and never run."""
    try:
        match ast.parse(line).body:
            case [
                ast.Assert(ast.Compare(ast.Call(ast.Name(name), given, []), [ast.Eq()], [right]))
            ]:
                return name, [*map(ast.literal_eval, given)], ast.literal_eval(right)
    except (SyntaxError, ValueError, RecursionError):
        pass
    raise InputError(f"a test in Python is `assert f(literals) == literal`, unlike {line[:60]!r}")


def _case(given: Any, expected: Any, function: str | None) -> Case:
    if not function:
        lines = (each if isinstance(each, list) else [each] for each in (given, expected))
        return Case(*("\n".join(map(str, each)) for each in lines))
    try:
        arguments = list(given) if isinstance(given, list | tuple) else [given]
        return Case(*json.loads(json.dumps([arguments, expected], default=sorted, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise InputError(f"a test has a value that JSON cannot hold: {error}") from None


def same_output(printed: str, expected: str) -> bool:
    """Line by line and word by word. Where a decimal is expected, a near one will do."""
    ours, theirs = (
        [line.split() for line in text.strip().splitlines()] for text in (printed, expected)
    )
    return [*map(len, ours)] == [*map(len, theirs)] and all(
        a == b or ("." in b and all(map(_DECIMAL.fullmatch, (a, b))) and _near(float(a), float(b)))
        for line, other in zip(ours, theirs, strict=True)
        for a, b in zip(line, other, strict=True)
    )


def same_value(result: Any, expected: Any) -> bool:
    if isinstance(expected, list) and isinstance(result, list):
        return len(result) == len(expected) and all(map(same_value, result, expected))
    if isinstance(expected, dict) and isinstance(result, dict):
        return result.keys() == expected.keys() and all(
            same_value(result[k], expected[k]) for k in expected
        )
    if isinstance(expected, float) and isinstance(result, int | float) and abs(result) < 1e300:
        return _near(result, expected)
    return bool(result == expected)


def _near(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
