"""The user's own program as a rollout. Each chat completion that it asks for is a turn."""

import os
import weakref
from dataclasses import replace
from queue import Empty, SimpleQueue
from time import monotonic
from typing import TYPE_CHECKING

from gym_core.agents import server
from gym_core.agents.commands import command_variables
from gym_core.agents.process import MAX_OUTPUT_BYTES, Exit, Process
from gym_core.agents.server import Pending, Refused
from gym_core.contracts.rollout import Reply, Request
from gym_core.contracts.task import derive_seed
from gym_core.contracts.verdict import Verdict

if TYPE_CHECKING:
    from gym_core.agents.agent import Agent

_TRY_LATER = 75  # EX_TEMPFAIL, with which a program says that its own service failed
_SIGNALLED = range(129, 160)


class Program:
    """One rollout's process. Calls that it makes at the same time are answered in turn."""

    def __init__(self, agent: "Agent", request: Request, sample: int) -> None:
        self._agent, self._request, self._sample = agent, request, sample
        self._pending: Pending | None = None
        self._turns = 0
        self._replies: dict[int, Reply] = {}
        """Each reply, by the key of the conversation that ends in it."""
        self._launch()

    def next(self, reply: Reply | None) -> Request | str | Verdict:
        """Answer the last call. A failure before the model's first reply gets a second try."""
        if reply:
            self._answer(reply)
        result = self._awaited()
        if isinstance(result, Verdict) and not self._turns and self._end.alive:
            self.close()
            self._launch()
            result = self._awaited()
        return result

    def close(self) -> None:
        self._end()

    def _launch(self) -> None:
        self._events = events = SimpleQueue[Pending | Refused | Exit]()
        self._left = self._agent.settings.seconds
        self._refused: Refused | None = None
        url, key = server.listen(events.put)
        direct = ",".join(
            filter(None, ("127.0.0.1", os.environ.get("no_proxy", os.getenv("NO_PROXY"))))
        )
        own = {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": key}
        variables = command_variables() | own | {"NO_PROXY": direct, "no_proxy": direct}
        process = Process(
            self._agent.settings.command, variables, _prompt(self._request), events.put
        )
        self._end = weakref.finalize(self, _end, process, key)

    def _answer(self, reply: Reply) -> None:
        assert self._pending
        call, self._turns = self._pending.call, self._turns + 1
        message, stopped = call.answer(reply, self._turns)
        if reply.prompt_ids and not stopped:
            self._replies[call.key((*call.messages, message))] = reply
        self._pending.body.put(list(call.written(message, reply, stopped=stopped)))

    def _awaited(self) -> Request | str | Verdict:
        while True:
            start = monotonic()
            try:
                event = self._events.get(timeout=max(0, self._left))
            except Empty:
                return self._failure("limit", f"took more than {self._agent.settings.seconds:g} s")
            self._left -= monotonic() - start
            if isinstance(event, Exit):
                return self._result(event)
            if isinstance(event, Refused):
                self._refused = event
            elif self._turns == self._agent.max_turns:
                return self._failure("turns", f"made more than {self._turns} calls")
            elif not event.abandoned:
                self._pending = event
                return self._request_for(event)

    def _request_for(self, pending: Pending) -> Request:
        call, messages = pending.call, pending.call.messages
        last = max(
            (n for n, each in enumerate(messages) if each["role"] == "assistant"), default=-1
        )
        return replace(
            self._request,
            messages=messages,
            tools=call.tools,
            seed=derive_seed(self._request.seed, "call", self._sample, self._turns),
            extends=self._replies.get(call.key(messages[: last + 1])),
        )

    def _result(self, exit: Exit) -> str | Verdict:
        if exit.output is None:
            return self._failure("limit", f"wrote more than {MAX_OUTPUT_BYTES:,} bytes")
        if exit.code:
            what = f"exited with {exit.code}: {exit.last_error or 'it gave no reason'}"
            blameless = exit.code == _TRY_LATER or exit.code in _SIGNALLED
            return self._failure("crash", what, blameless=blameless)
        if not self._turns:
            return self._failure("no_call", "never called the endpoint in OPENAI_BASE_URL")
        return exit.output

    def _failure(self, name: str, what: str, *, blameless: bool = False) -> Verdict:
        """Blame the model only once it has replied, and if the endpoint served every call."""
        message = f"the agent's program {what}"
        if refused := self._refused:
            message += f", after the endpoint refused a call: {refused.reason}"
            blameless |= not refused.too_large
        return Verdict("error" if blameless or not self._turns else "invalid", 0, (name,), message)


def _prompt(request: Request) -> str:
    """Return the question as one text. The turns of a conversation are named by their roles."""
    if any(each["role"] == "assistant" for each in request.messages):
        return "\n\n".join(f"{each['role']}: {each['content']}" for each in request.messages)
    return "\n\n".join(each["content"] for each in request.messages)


def _end(process: Process, key: str) -> None:
    server.revoke(key)
    process.kill()
