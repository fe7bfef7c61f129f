"""A request's messages in each of the forms that a chat template may take tools in."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from gym_core import Request, tool_call
from gym_core.parse import reasoning

Message = dict[str, Any]
Messages = Sequence[Mapping[str, Any]]
Form = Literal["mapping", "json", "text", "spelt"]
"""How earlier calls reach the template, from the most native form to the least.

`mapping` and `json` are `tool_calls` with arguments of that kind. With `text`, a call is part of
its message's content. With `spelt`, the user lists the tools, and gives their results.
"""
AS_WRITTEN = "as_written"
"""The key under which a message with calls keeps the model's own text, where that is known."""
_OFFER = (
    "You can call these tools:\n{}\n"
    'To call one, write <tool_call>{{"name": NAME, "arguments": {{...}}}}</tool_call>\n\n'
)


def messages_of(request: Request) -> list[Message]:
    """Return the request's messages, with calls' arguments as mappings, and results named."""
    messages = [dict(message) for message in request.messages]
    replies = [each for each in reversed(messages) if each["role"] == "assistant"]
    past = request.episode.past if request.episode else ()
    for message, turn in zip(replies, reversed(past), strict=False):
        if message.get("tool_calls"):
            message[AS_WRITTEN] = turn.response
    names: dict[str, str] = {}
    for message in messages:
        if calls := message.get("tool_calls"):
            message["tool_calls"] = [_with(call, json.loads) for call in calls]
            names |= {call.get("id"): call["function"]["name"] for call in calls}
        elif message.get("tool_call_id") in names:
            message["name"] = names[message["tool_call_id"]]
    return messages


def in_form(
    messages: Messages, tools: Messages, form: Form, *, several: bool = True
) -> tuple[list[Message], Messages]:
    """Return the messages and the tools to render. Without `several`, a message has one call."""
    if form in ("mapping", "json"):
        shaped = [_structured(each, as_json=form == "json") for each in messages]
        return shaped if several else list(_one_call_each(shaped)), tools
    shaped = [_as_text(each) for each in messages]
    return (shaped, tools) if form == "text" else (_spelt_out(shaped, tools), ())


def _structured(given: Mapping[str, Any], *, as_json: bool) -> Message:
    message = {key: value for key, value in given.items() if key != AS_WRITTEN}
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [_with(call, _dumped) for call in calls] if as_json else calls
    return reasoning_apart(message) if calls else message


def reasoning_apart(message: Mapping[str, Any]) -> Message:
    """Move a reply's reasoning to the keys at which templates look for it."""
    thoughts, said = reasoning.apart(message.get("content") or "")
    keys = ["reasoning_content", "reasoning", *["thinking"] * (not said)]  # gpt-oss refuses both
    return {**message, "content": said, **dict.fromkeys(keys if thoughts else (), thoughts)}


def _one_call_each(messages: Sequence[Message]) -> Iterator[Message]:
    waiting: dict[str, Message] = {}
    for message in messages:
        if later := waiting.pop(message.get("tool_call_id", ""), None):
            yield later
        if calls := message.get("tool_calls"):
            alone = {"role": "assistant", "content": ""}
            waiting = {call.get("id"): {**alone, "tool_calls": [call]} for call in calls[1:]}
        yield {**message, "tool_calls": calls[:1]} if calls else message


def _as_text(message: Mapping[str, Any]) -> Message:
    if not (calls := message.get("tool_calls")):
        return dict(message)
    written = (tool_call(c["function"]["name"], **c["function"]["arguments"]) for c in calls)
    text = message.get(AS_WRITTEN) or (message.get("content") or "") + "".join(written)
    return {"role": "assistant", "content": text}


def _spelt_out(messages: Sequence[Message], tools: Messages) -> list[Message]:
    plain: list[Message] = []
    for message in messages:
        role, text = message["role"], message["content"] or ""
        if role == "tool":
            role, text = "user", f"<tool_response>{text}</tool_response>"
            text = f"{plain.pop()['content']}\n{text}" if plain[-1]["role"] == "user" else text
        plain.append({"role": role, "content": text})
    if tools:
        first = next((each for each in plain if each["role"] == "user"), plain[0])
        listed = "\n".join(_dumped(each["function"]) for each in tools)
        first["content"] = _OFFER.format(listed) + first["content"]
    return plain


def _with(call: Mapping[str, Any], convert: Any) -> Message:
    function = call["function"]
    return {**call, "function": {**function, "arguments": convert(function["arguments"])}}


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
