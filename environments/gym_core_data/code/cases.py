"""A row's tests, from the forms in which data sets keep them."""

import base64
import json
import pickletools
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from gym_core import InputError
from gym_core_data.code import values

MAX_PACKED_BYTES = 512 << 20
_INPUTS, _OUTPUTS = ("input", "args", "stdin"), ("output", "expected", "stdout")
_PACKED = re.compile(r"e[JNAF][A-Za-z0-9+/]{10,}+={0,2}")  # zlib's header, in base64
_FRAMING = ("PROTO", "FRAME", "MEMOIZE", "BINPUT", "PUT", "STOP")
_INTEGER = re.compile(r"-?[1-9][0-9]{0,99}|0")
_RETURNS = re.compile(r"->\s*['\"]?((?:[Ll]ist\[)+)")


@dataclass(frozen=True)
class Case:
    input: JsonValue
    """The text of standard input, or the list of a function's arguments as `values` writes it."""
    output: JsonValue

    @classmethod
    def of_call(cls, arguments: Sequence[Any], result: Any) -> "Case":
        return cls(values.encode(list(arguments)), values.encode(result))


def unpacked(cell: Any) -> Any:
    """Open LiveCodeBench's packing: JSON text, pickled, compressed and in base64.

    The pickle is never loaded. Its one string is read off its list of instructions.
    """
    if not (isinstance(cell, str) and _PACKED.fullmatch(cell)):
        return cell
    try:
        stream = zlib.decompressobj()
        data = stream.decompress(base64.b64decode(cell), MAX_PACKED_BYTES)
        if stream.unconsumed_tail:
            raise InputError(f"the tests unpack to over {MAX_PACKED_BYTES >> 20} MB")
        steps = ((op.name, text) for op, text, _ in pickletools.genops(data))
        content = (step for step in steps if step[0] not in _FRAMING)
        name, text = next(content, ("", None))
        if "UNICODE" not in name or next(content, None):
            raise InputError("the tests are a pickle of more than text, which is never loaded")
        return json.loads(str(text))
    except (ValueError, zlib.error) as error:
        raise InputError(f"the packed tests are damaged: {error!s:.100}") from None


def cases_in(tests: Any, function: str | None, starter: str) -> list[Case]:
    """Read tests that are data. With a `function`, an input is that function's arguments."""
    if isinstance(tests, Mapping) and {"inputs", "outputs"} <= tests.keys():  # APPS and TACO
        pairs = _side_by_side(tests["inputs"], tests["outputs"])
        if function:
            wrapped = _are_wrapped(tests["outputs"], starter)
            pairs = [(_with_integer_keys(a), b[0] if wrapped else b) for a, b in pairs]
    elif not function and _is_columns(tests):  # code_contests
        pairs = _side_by_side(tests["input"], tests["output"])
    else:
        pairs = [_pair(test, function) for test in (tests if isinstance(tests, list) else [tests])]
    if function:
        return [Case.of_call(a if isinstance(a, list | tuple) else [a], b) for a, b in pairs]
    return [Case(*map(_as_text, pair)) for pair in pairs]


def _is_columns(tests: Any) -> bool:
    return isinstance(tests, Mapping) and all(
        isinstance(tests.get(key), list) for key in ("input", "output")
    )


def _side_by_side(inputs: Any, outputs: Any) -> list[tuple[Any, Any]]:
    if not (isinstance(inputs, list) and isinstance(outputs, list) and len(inputs) == len(outputs)):
        raise InputError("the tests need a list of inputs, and a list of as many outputs")
    return list(zip(inputs, outputs, strict=True))


def _are_wrapped(outputs: list[Any], starter: str) -> bool:
    """Whether each result is inside a list of its own, as APPS has those of some sites.

    Where all are lists of one item, only the starter code's annotation can say otherwise.
    """
    if not all(isinstance(each, list) and len(each) == 1 for each in outputs):
        return False
    annotated = _RETURNS.findall(starter)
    return not annotated or max(map(_depth, outputs), default=0) > annotated[-1].count("[")


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _with_integer_keys(arguments: Any) -> Any:
    """Undo JSON's quoting of a first argument's keys, as the grader of APPS does."""
    match arguments:
        case [dict(first), *rest] if all(_INTEGER.fullmatch(str(key)) for key in first):
            return [{int(key): each for key, each in first.items()}, *rest]
    return arguments


def _pair(test: Any, function: str | None) -> tuple[Any, Any]:
    keys = [
        [key for key in names if key in test] if isinstance(test, Mapping) else []
        for names in (_INPUTS, _OUTPUTS)
    ]
    if not all(keys):
        raise InputError(f"each test needs an `input` and an `output`, unlike {test!r:.60}")
    given, expected = test[keys[0][0]], test[keys[1][0]]
    if test.get("testtype") != "functional":
        return given, expected
    if not function:
        raise InputError("a test is `functional`, but the row names no function")
    try:  # LiveCodeBench has an argument on each line
        return [*map(json.loads, given.strip().split("\n"))], json.loads(expected)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"a functional test is not JSON text: {error}") from None


def _as_text(lines: Any) -> str:
    return "\n".join(map(str, lines if isinstance(lines, list) else [lines]))
