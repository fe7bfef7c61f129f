"""The tool calls in a reply, whichever family wrote it. Every scan is linear in the text."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from gym_core.errors import Unreadable
from gym_core.parse.call_forms import CLOSE, FORMS, HARMONY, OPEN, WRAPPER, Form, Untyped
from gym_core.parse.literals import Reader, literal
from gym_core.parse.reasoning import outside_reasoning

MAX_CALLS = 32
Schema = Mapping[str, Any]
_LONGEST_WRAPPER = 200


class Call(NamedTuple):
    name: str
    arguments: Mapping[str, Any]


def tool_call(name: str, /, **arguments: Any) -> str:
    """A reply that calls a tool, as an expert gives it."""
    return written(name, arguments)


def written(name: str, arguments: Any) -> str:
    text = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return OPEN + text.replace("</", "<\\/") + CLOSE


def said(response: str) -> str:
    """Return the part of a response in which calls count, which is all but its reasoning.

    gpt-oss makes a call in a message of its own, on a channel that otherwise holds reasoning.
    """
    last = response.rpartition("<|start|>assistant")[2]
    return last.strip() if HARMONY.mark.match(last) else outside_reasoning(response).strip()


def calls_in(text: str, tools: Sequence[Schema] = ()) -> list[Call]:
    """Read the calls in what was `said`. Raise `Unreadable`, with words for the model.

    The first call decides the form. `tools` gives the types of arguments that are written as text.
    """
    if not (first := _first(text)):
        return []
    form, reader, found = first[0], Reader(text), list[Call]()
    try:
        while len(found) <= MAX_CALLS and (mark := form.mark.search(text, reader.at)):
            reader.at = mark.end()
            pairs = list(islice(form.read(reader, mark), MAX_CALLS + 1))
            if not pairs or not all(type(n) is str and type(a) is dict for n, a in pairs):
                raise ValueError("not a call")
            found += [Call(name, _typed(name, given, tools)) for name, given in pairs]
        # JSON can hold half of a surrogate pair, which no tokenizer or database takes.
        json.dumps(found, ensure_ascii=False, allow_nan=False).encode()
    except Unreadable:
        raise
    except (ValueError, RecursionError, AttributeError, KeyError):
        raise Unreadable(form.example) from None
    if len(found) > MAX_CALLS:
        raise Unreadable(f"a reply may have at most {MAX_CALLS} tool calls")
    return found


def has_calls(text: str) -> bool:
    """Whether what was `said` sets out to call a tool, readably or not."""
    return _first(text) is not None


def before_calls(text: str) -> str:
    """Return all that comes before the text's first call."""
    start = first[1].start() if (first := _first(text)) else len(text)
    wrapper = WRAPPER.search(text, max(0, start - _LONGEST_WRAPPER), start)
    return text[: wrapper.start() if wrapper else start]


def as_message(response: str, tools: Sequence[Schema], id_prefix: str) -> dict[str, Any]:
    """Return a response as OpenAI's assistant message, with its reasoning still in the content."""
    text = said(response)
    made = [
        {
            "id": f"{id_prefix}{place:02}",
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
        }
        for place, call in enumerate(calls_in(text, tools))
    ]
    if not made:
        return {"role": "assistant", "content": response}
    content = response[: response.rfind(text)] + before_calls(text)
    return {"role": "assistant", "content": content.strip(), "tool_calls": made}


def _first(text: str) -> tuple[Form, re.Match[str]] | None:
    marks = [(form, mark) for form in FORMS if (mark := form.mark.search(text))]
    return min(marks, key=lambda pair: pair[1].start(), default=None)


def _typed(name: str, given: Mapping[str, Any], tools: Sequence[Schema]) -> dict[str, Any]:
    """Read each untyped argument as a value, unless the tool takes text there."""
    arguments = dict(given)
    for key, text in given.items():
        if isinstance(text, Untyped):
            functions = (each["function"] for each in tools if each["function"]["name"] == name)
            whole: Any = next((each.get("parameters") for each in functions), None) or {}
            kinds = _kinds(whole.get("properties", {}).get(key), whole)
            arguments[key] = str(text)
            if "string" not in kinds or ("null" in kinds and text in ("null", "None")):
                with suppress(Unreadable):
                    arguments[key] = literal(text)
    return arguments


def _kinds(schema: Any, whole: Schema, depth: int = 0) -> set[str]:
    """Return the JSON types that a schema allows, through its unions and references."""
    if not isinstance(schema, Mapping) or depth > 5:
        return set()
    stated = schema.get("type", ())
    kinds = {stated} if isinstance(stated, str) else set(stated)
    if any(isinstance(each, str) for each in schema.get("enum", ())):
        kinds.add("string")
    named = whole.get("$defs", {}).get(str(schema.get("$ref")).rpartition("/")[2])
    parts = (named, *schema.get("anyOf", ()), *schema.get("oneOf", ()))
    return kinds.union(*(_kinds(each, whole, depth + 1) for each in parts))
