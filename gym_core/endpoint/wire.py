"""The JSON and the headers of the chat completions API."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from pydantic import BaseModel, Field, JsonValue, ValidationError

from gym_core.contracts.rollout import Reply
from gym_core.parse.calls import written
from gym_core.parse.reasoning import apart, outside_reasoning, reopened

# The API has no field for it. vLLM, llama.cpp and OpenAI use the first words, and others the rest.
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|max_model_len"
    r"|(context|prompt|input)( is| was)? too (long|large)|`inputs`.{0,40}must (be|have) (<|less)",
    re.IGNORECASE,
)

# Nor has it a fixed list of reasons to finish. These are DeepSeek's, Mistral's and others' too.
_AT_A_LIMIT = re.compile(r"length|max_\w*tokens|context_window", re.IGNORECASE)
_BROKEN_OFF = re.compile(r"error|abort|cancel|insufficient|timeout", re.IGNORECASE)
_FILTERED = re.compile(r"filter|safety|sensitive|recitation|prohibited", re.IGNORECASE)

_CONTROL = re.compile(
    r"<(?=[|\uff5c][\w\u2581]{2,40}+[|\uff5c]?>|\w{2,40}+\|>|(?:start|end)_of_\w{1,20}+>"
    r"|(?:/s|bos|eos|/?tool_response)>)|\[(?=/?(?:INST|SYSTEM_PROMPT|\w{0,10}TOOL\w{1,10})\])"
)


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Function(BaseModel):
    name: str
    arguments: JsonValue = None


class _Call(BaseModel):
    function: _Function


class _Message(BaseModel):
    tool_calls: list[_Call] | None = None
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    error: JsonValue = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    completion_tokens: int | None = None
    prompt_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
    error: JsonValue = None


class BadReply(Exception):
    """The server said that all was well, and sent no reply of a model's."""


class Filtered(BadReply):
    """The server's filter withheld the reply, as it would again."""


def neutral_sampling(*, greedy: bool) -> dict[str, float]:
    """Return the fields that leave a model's probabilities as they are.

    For one that a request omits, vLLM takes the model's generation_config.json, and llama.cpp its
    own default. Of these, OpenAI's API has only `top_p`.
    """
    filters = {} if greedy else {"top_p": 1.0, "top_k": -1, "min_p": 0.0}
    return {**filters, "repetition_penalty": 1.0}


def message(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a message as a server takes it: reasoning apart, and no control token in its text.

    The server's tokenizer is unknown, so an invisible joiner breaks whatever looks like one.
    """
    sent = dict(given)
    if isinstance(text := sent.get("content"), str):
        thoughts, text = apart(text) if sent["role"] == "assistant" else ("", text)
        sent["content"] = _CONTROL.sub("\\g<0>\u2060", text)
        if thoughts := _CONTROL.sub("\\g<0>\u2060", thoughts):
            sent |= {"reasoning": thoughts, "reasoning_content": thoughts}  # vLLM's, and DeepSeek's
    return sent


def response_format(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "json_schema",
        "json_schema": {"name": "reply", "strict": True, "schema": schema},
    }


def read_reply(body: str, *, opens_think: bool = False) -> Reply:
    """Read a completion. Its reasoning and its tool calls go back into the text, in tags."""
    try:
        completion = _Completion.model_validate(json.loads(body))
    except (ValidationError, ValueError, RecursionError):
        raise BadReply(f"not a chat completion: {body[:200]!r}") from None
    message, finish = completion.choices[0].message, completion.choices[0].finish_reason
    content = message.content or message.refusal or ""
    if not isinstance(content, str):
        content = "".join(part.text for part in content if part.type == "text")
    reasoning = message.reasoning_content or message.reasoning
    if error := completion.choices[0].error or completion.error:
        raise BadReply(f"the reply carries an error: {error!s:.300}")
    if _FILTERED.search(finish or "") or _BROKEN_OFF.search(finish or ""):
        kind = Filtered if _FILTERED.search(finish or "") else BadReply
        raise kind(f"the server ended the reply with {finish!r:.100}")
    if reasoning:
        text = f"<think>{reasoning}</think>{content}"
    else:
        text = reopened(content) if opens_think else content
    text += "".join(_written(call.function) for call in message.tool_calls or ())
    # JSON can hold half of a surrogate pair, which no tokenizer or later request would take.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    usage = completion.usage or _Usage()
    counts = (usage.completion_tokens, usage.prompt_tokens)
    written, read = (count if count and 0 <= count < 2**31 else 0 for count in counts)
    cut_off = bool(_AT_A_LIMIT.search(finish or ""))
    return Reply(text, written, cut_off=cut_off, prompt_tokens=read)


def _written(function: _Function) -> str:
    """Write a call as text. Arguments that are no JSON object stay, for the tool to refuse."""
    arguments = function.arguments or {}
    with suppress(ValueError, RecursionError):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    return written(function.name, arguments)


def answers_in_reasoning(reply: Reply) -> bool:
    """Whether the model stopped by itself, with all that it wrote in its reasoning."""
    answered = "</answer>" in reply.text or "\\boxed" in reply.text
    return answered and not reply.cut_off and not outside_reasoning(reply.text).strip()


def is_flagged(error: str) -> bool:
    return "flagged" in error.lower()


def is_too_long(status: int, error: str) -> bool:
    return status == 413 or (status in (400, 422, 500) and bool(_TOO_LONG.search(error[:4000])))


def retry_after(header: str | None) -> float | None:
    """Return the seconds to wait, from a number or a date."""
    try:
        return max(0.0, float(header or ""))
    except ValueError:
        pass
    try:
        when = parsedate_to_datetime(header or "")
    except (ValueError, OverflowError):
        return None
    return max(0.0, (when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
