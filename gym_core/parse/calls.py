"""Tool calls in a reply, as the model families write them. Every scan is linear in the text."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gym_core.errors import Unreadable

MAX_CALLS = 32
_OPEN, _CLOSE, _MISTRAL, _LLAMA = "<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<|python_tag|>"
_FUNCTION = re.compile(r"<function=([\w.-]{1,100})>")
_PARAMETER = re.compile(r"<parameter=([\w.-]{1,100})>")
_BARE = re.compile(r'\s*+\{\s*+"(?:name|type)"\s*+:')
FORM = f'{_OPEN}{{"name": …, "arguments": {{…}}}}{_CLOSE}'


class Call(NamedTuple):
    name: str
    arguments: Mapping[str, Any]
    untyped: bool = False
    """Every value is text, since the format has no types."""


def tool_call(name: str, /, **arguments: Any) -> str:
    """A reply that calls a tool, as an expert gives it."""
    return written(name, arguments)


def written(name: str, arguments: Any) -> str:
    text = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return _OPEN + text.replace("</", "<\\/") + _CLOSE


def calls_in(text: str) -> list[Call]:
    """Raises `Unreadable`, with words for the model, if any one of them cannot be read."""
    found: list[Call] = []
    for body in _bodies(text):
        found += [_of_tags(body)] if body.startswith("<function=") else _of_json(body)
        if len(found) > MAX_CALLS:
            raise Unreadable(f"a reply may have at most {MAX_CALLS} tool calls")
    return found


def before_calls(text: str) -> str:
    """What a reply that has calls says ahead of them."""
    starts = [start for mark in (_OPEN, _MISTRAL, _LLAMA) if (start := text.find(mark)) >= 0]
    return text[: min(starts, default=0)]


def _bodies(text: str) -> Iterator[str]:
    if _OPEN in text:
        for part in text.split(_OPEN, MAX_CALLS + 1)[1:]:
            body, closed, _ = part.partition(_CLOSE)
            if not closed:
                raise Unreadable(f"a tool call must end with {_CLOSE}")
            yield body.strip()
    elif mark := next((each for each in (_MISTRAL, _LLAMA) if each in text), None):
        yield text.partition(mark)[2]
    elif _BARE.match(text) and ('"parameters"' in text or '"arguments"' in text):
        yield text


def _of_json(body: str) -> list[Call]:
    try:
        value = json.loads(body, strict=False, parse_constant=_refused)
        listed = value if isinstance(value, list) else [value]
        given = [each.get("arguments", each.get("parameters")) or {} for each in listed]
        found = [
            Call(each["name"], json.loads(its) if isinstance(its, str) else its)
            for each, its in zip(listed, given, strict=True)
        ]
        # JSON can hold half of a surrogate pair, which no tokenizer or database takes.
        json.dumps(found, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError, AttributeError, KeyError):
        found = []
    if not found or not all(type(c.name) is str and type(c.arguments) is dict for c in found):
        raise Unreadable(f"a tool call is JSON, as in {FORM}")
    return found


def _refused(constant: str) -> None:
    raise ValueError(constant)


def _of_tags(body: str) -> Call:
    """Qwen3-Coder's and Qwen3.5's."""
    if not (function := _FUNCTION.match(body)):
        raise Unreadable("a tool call starts with <function=NAME>")
    _, *parts = _PARAMETER.split(body)
    values = (each.partition("</parameter>")[0] for each in parts[1::2])
    texts = (each.removeprefix("\n").removesuffix("\n") for each in values)
    return Call(function[1], dict(zip(parts[::2], texts, strict=True)), untyped=True)
