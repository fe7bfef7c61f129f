"""A request's messages in the form that a chat template takes, with or without its own tools."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from gym_core import Request, tool_call

Message = dict[str, Any]
_OFFER = (
    "You can call these tools:\n{}\n"
    'To call one, write <tool_call>{{"name": NAME, "arguments": {{...}}}}</tool_call>\n\n'
)


def messages_of(request: Request) -> list[Message]:
    """The model's own turns stand as it wrote them, so that no template spells a call anew."""
    messages = [dict(message) for message in request.messages]
    replies = [each for each in reversed(messages) if each["role"] == "assistant"]
    past = request.episode.past if request.episode else ()
    for message, turn in zip(replies, reversed(past), strict=False):
        message["content"] = turn.response
        message.pop("tool_calls", None)
    for message in replies:
        if calls := message.get("tool_calls"):  # templates take the arguments as a mapping
            message["tool_calls"] = [{**call, "function": _decoded(call)} for call in calls]
    return messages


def spelt_out(messages: Sequence[Message], tools: Sequence[Mapping[str, Any]]) -> list[Message]:
    """For a template that knows no tools: the user lists them, and gives their results."""
    plain: list[Message] = []
    for message in messages:
        role, text = message["role"], message["content"] or ""
        for call in message.get("tool_calls", ()):
            text += tool_call(call["function"]["name"], **call["function"]["arguments"])
        if role == "tool":
            role, text = "user", f"<tool_response>{text}</tool_response>"
            text = f"{plain.pop()['content']}\n{text}" if plain[-1]["role"] == "user" else text
        plain.append({"role": role, "content": text})
    first = next(each for each in plain if each["role"] == "user")
    listed = "\n".join(json.dumps(each["function"], ensure_ascii=False) for each in tools)
    first["content"] = _OFFER.format(listed) + first["content"]
    return plain


def _decoded(call: Mapping[str, Any]) -> Message:
    return {**call["function"], "arguments": json.loads(call["function"]["arguments"])}
