"""The contract for an environment with state, and the driver that plays one episode of it."""

import json
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Generic, NamedTuple, Self, TypeVar

from pydantic_core import to_json

from gym_core.contracts.tools import Schema, checked, schemas_of, tools_of
from gym_core.contracts.verdict import Verdict, required_text, required_verdict
from gym_core.errors import Illegal, OutOfBudget, OverLimit, Unreadable
from gym_core.parse.calls import FORM, Call, calls_in

ProblemT = TypeVar("ProblemT")
MAX_OBSERVATION_CHARS = 1_000_000


class Simulator(ABC, Generic[ProblemT]):
    """One episode of anything stateful. Name the class as an environment's `simulator`.

    Several may run at once in the threads of one process, so guard whatever they share.
    """

    done = False
    """Set this when the episode is over, won or lost."""

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def reset(self, problem: ProblemT) -> str:
        """Set the problem up, and give the first observation. It is called once."""

    @abstractmethod
    def goal(self) -> str:
        """The task and its rules: what every prompt opens with."""

    def step(self, action: str) -> str:
        """Take an action as the model wrote it, and give the observation. Raise `Illegal`.

        Where there are tools, this gets each reply that calls none.
        """
        raise Illegal(f"call a tool, as in {FORM}")

    @abstractmethod
    def verdict(self) -> Verdict:
        """On the episode as it stands: once it is `done`, or out of turns."""

    def turns(self) -> int:
        """How many the episode may take: more than the expert needs."""
        return 30

    def actions(self) -> Iterable[str]:
        """The admissible actions, where they can be listed. Others may still be sent."""
        return ()

    def expert(self) -> str:
        """A good next action. Raise `DeadEnd`, or `OutOfBudget` if unsure."""
        raise OutOfBudget("the environment has no expert")

    def unseen(self) -> Iterable[tuple[str, ...]]:
        """True things that the agent has not seen, each as the words that would state it."""
        return ()

    def copy(self) -> Self | None:
        """One in the same state that shares nothing. With none, a branch is a checked replay."""
        return None

    def close(self) -> None:
        """Let go of whatever `reset` took, even if that failed halfway."""

    def tools(self) -> Sequence[Schema]:
        """Those of its `@tool` methods. Override this and `call` where they vary by problem."""
        return schemas_of(type(self))

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """Run one of `tools`. A result that is not text is shown as JSON."""
        return getattr(self, name)(**checked(tools_of(type(self))[name], arguments))

    def _is_verbatim(self) -> bool:
        return True

    def _has_expert(self) -> bool:
        return type(self).expert is not Simulator.expert


class Seen(NamedTuple):
    """What an action led to."""

    text: str
    results: tuple[str, ...] = ()
    """One for each tool that was called."""
    refusal: str | None = None
    verdict: Verdict | None = None
    """Set once the episode is done."""
    listed: tuple[str, ...] = ()
    """The first admissible actions, if they were asked for."""


class Opening(NamedTuple):
    seen: Seen
    goal: str
    turns: int
    tools: tuple[Schema, ...]
    verbatim: bool
    has_expert: bool
    copies: bool


class Driver:
    """A simulator, behind calls that take and give only plain data. It closes it once."""

    def __init__(self, simulator: Simulator[Any], listing: int) -> None:
        self._simulator, self._listing = simulator, listing
        self._tools: dict[str, Schema] = {}
        self.close = weakref.finalize(self, simulator.close)

    def reset(self, problem: Any) -> Opening:
        simulator = self._simulator
        text = required_text(simulator.reset(problem), "reset")
        tools = self._offered()
        return Opening(
            self._seen(text),
            required_text(simulator.goal(), "goal"),
            simulator.turns(),
            tools,
            simulator._is_verbatim(),
            simulator._has_expert(),
            type(simulator).copy is not Simulator.copy,
        )

    def step(self, action: str) -> Seen:
        try:
            calls = calls_in(action) if self._tools else []
        except Unreadable as error:
            return self._seen("", refusal=str(error))
        if not calls:
            try:
                return self._seen(required_text(self._simulator.step(action), "step"))
            except (Illegal, Unreadable) as error:
                return self._seen("", refusal=_reason(error))
        results, refusals = zip(*map(self._call, calls), strict=True)
        return self._seen("\n".join(results), results, next(filter(None, refusals), None))

    def verdict(self) -> Verdict:
        return required_verdict(self._simulator.verdict())

    def actions(self) -> list[str]:
        return list(self._simulator.actions())

    def expert(self) -> str:
        return required_text(self._simulator.expert(), "expert")

    def unseen(self) -> list[tuple[str, ...]]:
        return list(self._simulator.unseen())

    def copy(self) -> "Driver":
        if not isinstance(simulator := self._simulator.copy(), Simulator):
            raise TypeError(f"copy returned {type(simulator).__name__}, not a Simulator")
        other = Driver(simulator, self._listing)
        other._tools = self._tools
        return other

    def _offered(self) -> tuple[Schema, ...]:
        tools = tuple(self._simulator.tools())
        self._tools = {each["function"]["name"]: each["function"] for each in tools}
        return tools

    def _call(self, call: Call) -> tuple[str, str | None]:
        """Its result, and why it was refused."""
        try:
            if self._simulator.done:
                return "Not run: the episode is over.", None
            if call.name not in self._tools:
                self._offered()  # an observation may have announced it
            if call.name not in self._tools:
                raise Illegal(f"there is no such tool; the tools are {', '.join(self._tools)}")
            given = _typed(call, self._tools[call.name]) if call.untyped else call.arguments
            result = self._simulator.call(call.name, given)
        except (Illegal, Unreadable) as error:
            return f"Error: {_reason(error)}.", _reason(error)
        return result if isinstance(result, str) else to_json(result).decode(), None

    def _seen(self, text: str, results: tuple[str, ...] = (), refusal: str | None = None) -> Seen:
        if len(text) > MAX_OBSERVATION_CHARS:
            raise OverLimit(f"an observation is longer than {MAX_OBSERVATION_CHARS:,} characters")
        if self._simulator.done:
            return Seen(text, results, refusal, self.verdict())
        listed = islice(self._simulator.actions(), self._listing) if self._listing else ()
        return Seen(text, results, refusal, None, tuple(listed))


def _reason(error: Illegal | Unreadable) -> str:
    """A parser's message quotes the model, whose text must not come back as the game's."""
    if isinstance(error, OverLimit):
        raise error
    return str(error) if isinstance(error, Illegal) else "it does not read as an action"


def _typed(call: Call, function: Schema) -> dict[str, Any]:
    """A value that the schema does not want as text is read as JSON."""
    wanted, arguments = function.get("parameters", {}).get("properties", {}), dict(call.arguments)
    for name, text in call.arguments.items():
        if wanted.get(name, {}).get("type") != "string":
            with suppress(ValueError, RecursionError):
                arguments[name] = json.loads(text.lower() if text in ("True", "False") else text)
    return arguments
