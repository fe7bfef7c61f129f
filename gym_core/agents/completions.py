"""The chat completions API as a server sees it: a program's call, and the answer to it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from gym_core.contracts.rollout import Reply
from gym_core.episodes.tools import Schema, in_openai_form
from gym_core.errors import RunError, Unreadable, dotted
from gym_core.parse import calls, reasoning

Message = dict[str, Any]


class _Text(BaseModel):
    type: Literal["text"]
    text: str


class _Function(BaseModel):
    name: str
    arguments: str = ""


class _ToolCall(BaseModel):
    id: str = ""
    function: _Function


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: list[_Text] | str | None = None
    tool_calls: list[_ToolCall] | None = None
    tool_call_id: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Body(BaseModel):
    """Any other field, such as `temperature`, is ignored: the run's own sampling wins."""

    messages: list[_Message] = Field(min_length=1)
    model: str = "policy"
    tools: list[dict[str, Any]] | None = None
    tool_choice: Any = None
    stop: str | list[str] | None = None
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    n: Literal[1] | None = 1


@dataclass(frozen=True)
class Call:
    """A request for one completion."""

    messages: tuple[Message, ...]
    tools: tuple[Schema, ...]
    body: _Body

    @classmethod
    def read(cls, data: bytes) -> Self:
        """Raise `ValueError` for a request that cannot be answered."""
        try:
            body = _Body.model_validate_json(data)
            tools = in_openai_form(body.tools or [])
            return cls(tuple(map(_plain, body.messages)), tools, body)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(f"{dotted(fault['loc']) or 'the body'}: {fault['msg']}") from None
        except (RunError, RecursionError) as error:
            raise ValueError(str(error)) from None

    def key(self, messages: tuple[Mapping[str, Any], ...]) -> int:
        """Hash a conversation, less what programs change when they send a reply back."""
        said = [
            [
                each["role"],
                reasoning.apart(each["content"])[1]
                if each["role"] == "assistant"
                else each["content"],
                [call["function"] for call in each.get("tool_calls", ())],
            ]
            for each in messages
        ]
        return hash(json.dumps([self.tools, said]))

    def answer(self, reply: Reply, number: int) -> tuple[Message, bool]:
        """Return the reply as a message, and whether one of the program's stops cut it short."""
        message: Message = {"role": "assistant", "content": reply.text}
        try:
            if self.tools and self.body.tool_choice != "none":
                message = calls.as_message(reply.text, self.tools, f"call{number % 1000:03}")
        except Unreadable:
            pass  # the program gets it as text, as it would from vLLM
        thoughts, text = reasoning.apart(message["content"])
        stops = [self.body.stop] if isinstance(self.body.stop, str) else self.body.stop or []
        ends = [end for stop in stops[:16] if stop and (end := text.find(stop)) >= 0]
        if ends:
            message, text = {"role": "assistant"}, text[: min(ends)]
        own = {"reasoning_content": thoughts} if thoughts else {}
        return {**message, "content": text, **own}, bool(ends)

    def written(self, message: Message, reply: Reply, *, stopped: bool) -> Iterator[str]:
        """Yield the body of the response, as JSON or as a stream of events."""
        made = message.get("tool_calls", ())
        finish = "tool_calls" if made else "length" if reply.cut_off and not stopped else "stop"
        usage = {"prompt_tokens": len(reply.prompt_ids), "completion_tokens": reply.tokens}
        usage["total_tokens"] = sum(usage.values())
        head = {"id": "chatcmpl-gym-core", "created": 0, "model": self.body.model}
        message = {**message, "content": message["content"] or (None if made else "")}
        if not self.body.stream:
            choices = [{"index": 0, "message": message, "finish_reason": finish}]
            yield json.dumps(
                {**head, "object": "chat.completion", "choices": choices, "usage": usage}
            )
            return
        if made:
            message["tool_calls"] = [{"index": n, **call} for n, call in enumerate(made)]
        chunks: list[dict[str, Any]] = [
            {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
            for delta, reason in ((message, None), ({}, finish))
        ]
        if (self.body.stream_options or {}).get("include_usage"):
            chunks.append({"choices": [], "usage": usage})
        for chunk in chunks:
            yield f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **chunk})}\n\n"
        yield "data: [DONE]\n\n"


def _plain(given: _Message) -> Message:
    """Return a message as an episode would have it."""
    text = given.content or ""
    text = text if isinstance(text, str) else "".join(part.text for part in text)
    if thoughts := given.reasoning_content or given.reasoning:
        text = f"<think>{thoughts}</think>{text}"
    message: Message = {"role": given.role.replace("developer", "system"), "content": text}
    if given.tool_calls:
        message["tool_calls"] = list(map(_plain_call, given.tool_calls))
    return message | ({"tool_call_id": given.tool_call_id or ""} if given.role == "tool" else {})


def _plain_call(call: _ToolCall) -> Message:
    if not isinstance(arguments := json.loads(call.function.arguments or "{}"), dict):
        raise ValueError("an earlier call's arguments are no JSON object")
    function = {"name": call.function.name, "arguments": json.dumps(arguments)}
    return {"id": call.id, "type": "function", "function": function}
