"""Find by trial how a chat template carries tools, and cut calls and results out of its text."""

import logging
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

from gym_core import InputError, Unreadable
from gym_core.parse import calls
from gym_core_models.conversation import Form, Message, Messages, in_form

Render = Callable[[Messages, Messages], str]
_NAME, _ARGUMENT, _RESULT = "probe_tool", "probe-argument", "probe-result"
_PROPERTIES = {"text": {"type": "string", "description": "?"}}
_PARAMETERS = {"type": "object", "properties": _PROPERTIES, "required": ["text"]}
_FUNCTION = {"name": _NAME, "description": "?", "parameters": _PARAMETERS}
_TOOLS = [{"type": "function", "function": _FUNCTION}]
_ASKED = {"role": "user", "content": "Probe question"}


@dataclass(frozen=True)
class ToolTemplate:
    """A chat template, with the form in which a call and its result survive it."""

    render: Render
    stops: re.Pattern[str]
    form: Form
    several: bool = True
    """Whether one message may hold several calls."""

    @classmethod
    def by_trial(cls, render: Render, stop_tokens: Collection[str]) -> Self:
        """Return the most native form that works, or raise `InputError`."""
        stops = re.compile("|".join(map(re.escape, stop_tokens)))
        for form in get_args(Form):
            if (tried := cls(render, stops, form))._carries(1):
                if form == "spelt" and replace(tried, form="text")._offers():
                    logging.getLogger(__name__).warning(
                        "the chat template lists tools, but a trial call or its result did not "
                        "survive it, so both are written out in plain turns"
                    )
                return replace(tried, several=tried._carries(2))
        raise InputError(
            "a trial tool call and its result do not survive the model's chat template, even as "
            "plain turns. Give another with chat.template, such as `plain`"
        )

    def taking(self, tools: Messages) -> Self:
        """Return this form, or the plainest one if the template cannot render these schemas."""
        with suppress(InputError):
            self.text([_ASKED], tools)
            return self
        return replace(self, form="spelt", several=True)

    def text(self, messages: Messages, tools: Messages) -> str:
        return self.render(*in_form(messages, tools, self.form, several=self.several))

    def after_calls(self, reply: Mapping[str, Any], later: Messages, tools: Messages) -> str:
        """Return what follows a reply with calls, from the token that stops it to the next turn."""
        made = reply["tool_calls"] if self.several else reply["tool_calls"][:1]
        probes = [_call(call.get("id", ""), call["function"]["name"]) for call in made]
        text = self.text([_ASKED, _calling(probes), *later], tools)
        stop = self.stops.search(text, text.find(_ARGUMENT))
        while stop and text.count(_ARGUMENT, 0, stop.start()) < len(made):  # one ends each call
            stop = self.stops.search(text, stop.end())
        return text[stop.start() :] if stop else ""

    def spoken(self, reply: Mapping[str, Any], tools: Messages) -> tuple[str, str, bool]:
        """Return a reply with calls as the template writes it, and the token that stops it.

        The last value says whether the text is all that follows the prompt, or the calls alone.
        """
        results = [_result(call["id"], call["function"]["name"]) for call in reply["tool_calls"]]
        asked, text = self.text([_ASKED], tools), self.text([_ASKED, reply, *results], tools)
        text = text[: text.index(_RESULT)]
        if whole := text.startswith(asked):
            text = text[len(asked) :]
        else:
            text = text[text.rindex(_ASKED["content"]) :]
            text = text[len(calls.before_calls(text)) :]
        stops = [
            stop for stop in self.stops.finditer(text) if calls.has_calls(text[: stop.start()])
        ]
        if not stops:
            raise ValueError("no token stops the call")
        return text[: stops[0].start()], stops[0][0], whole

    def _offers(self) -> bool:
        with suppress(InputError):
            return _NAME in self.text([_ASKED], _TOOLS)
        return False

    def _carries(self, count: int) -> bool:
        made = [_call(f"call001{place:02}", _NAME) for place in range(count)]
        results = [_result(call["id"], _NAME) for call in made]
        with suppress(InputError, Unreadable, ValueError):
            read = calls.calls_in(calls.said(self.spoken(_calling(made), _TOOLS)[0]), _TOOLS)
            returned = self.after_calls(_calling(made), results, _TOOLS).count(_RESULT)
            wanted = [(_NAME, {"text": _ARGUMENT})] * count
            return self._offers() and read == wanted and returned == count
        return False


def _call(id: str, name: str) -> Message:
    function = {"name": name, "arguments": {"text": _ARGUMENT}}
    return {"id": id, "type": "function", "function": function}


def _calling(made: Messages) -> Message:
    return {"role": "assistant", "content": "", "tool_calls": made}


def _result(id: str, name: str) -> Message:
    return {"role": "tool", "tool_call_id": id, "name": name, "content": _RESULT}
