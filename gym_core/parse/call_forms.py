"""How each model family writes a tool call: the mark that starts one, and how to read on."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gym_core.errors import Unreadable
from gym_core.parse.literals import Reader

OPEN, CLOSE = "<tool_call>", "</tool_call>"
_NAME = r"([\w.-]{1,100}+)"
_PREFIX = r"(?:\w{1,20}+:|\uff5cDSML\uff5c ?)?"
_PARAMETER = re.compile(rf"<parameter={_NAME}>")
_KEYED = re.compile(r"<arg_key>([^<>]{1,100}+)</arg_key>\s*+<arg_value>")
_NAMED = re.compile(rf'<{_PREFIX}param(?:eter)? name="{_NAME}"(?: string="\w{{4,5}}")?>')
_CALL_ID = re.compile(r"\[CALL_ID\]\w{1,40}+")
_PYTHON = re.compile(r"\s*+[\w.-]{1,100}+\(")


class Untyped(str):
    """An argument in a form that has no types. The tool's schema says what it is."""

    __slots__ = ()


Written = tuple[Any, Any]
"""A call's name and arguments, as yet unchecked."""


class Form(NamedTuple):
    mark: re.Pattern[str]
    read: Callable[[Reader, re.Match[str]], Iterator[Written]]
    """Gives the calls that follow one mark."""
    example: str
    """What the model is told when its call cannot be read."""


def _of_json(value: Any) -> Iterator[Written]:
    for each in value if isinstance(value, list) else [value]:
        given = each.get("arguments", each.get("parameters", each.get("args"))) or {}
        yield each["name"], json.loads(given) if isinstance(given, str) else given


def _tagged(reader: Reader, mark: re.Match[str]) -> Iterator[Written]:
    """Read what `<tool_call>` holds: Hermes's JSON, Qwen's tags or GLM's."""
    if reader.text.find(CLOSE, reader.at) < 0:
        raise Unreadable(f"a tool call must end with {CLOSE}")
    if reader.sees("{", "["):
        yield from _of_json(reader.json())
    elif reader.skip("<function="):
        yield _function(reader.until(">"), reader.until(CLOSE))
        return
    else:
        name = reader.word()
        if not (reader.sees("<arg_key>", CLOSE) and name.strip("0123456789")):
            raise ValueError(name)
        yield name, _arguments(_KEYED, reader.until(CLOSE), "</arg_value>")
        return
    reader.expect(CLOSE)


def _bare_function(reader: Reader, mark: re.Match[str]) -> Iterator[Written]:
    yield _function(mark[1], reader.until("</function>"))


def _function(name: str, body: str) -> Written:
    if (inside := Reader(body)).sees("{"):
        return name, inside.json()
    body = body.rstrip().removesuffix("</function>")
    return name, _arguments(_PARAMETER, body, "</parameter>", padding="\n")


def _invoked(reader: Reader, mark: re.Match[str]) -> Iterator[Written]:
    yield mark[2], _arguments(_NAMED, reader.until(f"</{mark[1]}>"), "</")


def _arguments(
    opening: re.Pattern[str], body: str, closing: str, padding: str = ""
) -> dict[str, Untyped]:
    """Read tagged arguments. Each runs to its last closing tag, since a value may hold one."""
    _, *parts = opening.split(body)
    values = (each.rpartition(closing)[0] if closing in each else each for each in parts[1::2])
    texts = (each.removeprefix(padding).removesuffix(padding) for each in values)
    bare = (t[9:-3] if t.startswith("<![CDATA[") and t.endswith("]]>") else t for t in texts)
    return dict(zip(parts[::2], map(Untyped, bare), strict=True))


def _mistral(reader: Reader, mark: re.Match[str]) -> Iterator[Written]:
    if reader.sees("[", "{"):
        yield from _of_json(reader.json())
    else:
        name = reader.word()
        reader.find(_CALL_ID)
        reader.skip("[ARGS]")
        yield name, reader.json()


def _listed(reader: Reader, mark: re.Match[str]) -> Iterator[Written]:
    """Read JSON objects or Python calls, one after another or in a list."""
    reader.skip("[")
    while True:
        if reader.sees("{"):
            yield from _of_json(reader.json())
        else:
            name = reader.word()
            reader.expect("(")
            yield name, reader.pairs("=", ")")
        _ = reader.skip(",") or reader.skip(";")
        if not (reader.sees("{") or _PYTHON.match(reader.text, reader.at)):
            return


def _json_arguments(reader: Reader, mark: re.Match[str]) -> Iterator[Written]:
    yield mark[mark.lastindex or 0], reader.json()


def _gemma(reader: Reader, mark: re.Match[str]) -> Iterator[Written]:
    reader.expect("call:")
    name = reader.word()
    reader.expect("{")
    yield name, reader.pairs(":", "}")


def _form(mark: str, read: Any, example: str) -> Form:
    return Form(re.compile(mark), read, example)


_OBJECT = '{"name": …, "arguments": {…}}'
FORM = f"{OPEN}{_OBJECT}{CLOSE}"
_IN_JSON = "a tool call's arguments are a JSON object"
_IN_LIST = f"a tool call is JSON, as in {_OBJECT}, or is written name(argument=value)"
_DEEPSEEK = "<\uff5ctool\u2581call\u2581begin\uff5c>"
_SEPARATOR = "<\uff5ctool\u2581sep\uff5c>"
HARMONY = _form(
    rf"(?:<\|channel\|>\w{{1,20}}+)? ?to=functions\.{_NAME}[^{{]{{0,100}}?<\|message\|>",
    _json_arguments,
    _IN_JSON,
)
FORMS = (
    _form(OPEN, _tagged, f"a tool call is JSON, as in {FORM}"),
    _form(rf"<function={_NAME}>", _bare_function, "a tool call must end with </function>"),
    _form(
        rf'<({_PREFIX}(?:invoke|function)) name="{_NAME}">', _invoked, "a tool call must be closed"
    ),
    _form(r"\[TOOL_CALLS\]", _mistral, f"a tool call is name[ARGS]{{…}}, or [{_OBJECT}]"),
    _form(
        r"<\|(?:python_tag|tool_call_start|content_invoke_tool_json)\|>|<function_calls>(?!\s*+<)",
        _listed,
        _IN_LIST,
    ),
    # Llama marks no call, so only a reply that starts as one is taken for one.
    _form(
        r'\A\s*+(?=\{\s*+"(?:name|type)"\s*+:[^{]{1,200}?"(?:parameters|arguments)"'
        r"|\[[\w.-]{1,100}+\((?:\w{1,100}+ ?=(?!=)|\)))",
        _listed,
        _IN_LIST,
    ),
    _form(r"<\|tool_call>", _gemma, "a tool call is call:name{argument:value}"),
    _form(
        rf"{_DEEPSEEK}(?:function{_SEPARATOR}{_NAME}\s*+```json|{_NAME}{_SEPARATOR})",
        _json_arguments,
        _IN_JSON,
    ),
    HARMONY,
)
WRAPPER = re.compile(
    rf"(?: ?to=[\w.-]{{1,100}}<\|message\|>)?<{_PREFIX}(?:function_|tool_)?calls>\s{{0,9}}\Z"
    r"|<\uff5ctool\u2581calls\u2581begin\uff5c>\Z"
)
"""What some families put before all of a reply's calls."""
