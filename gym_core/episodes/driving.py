"""Every call that the core makes on a simulator. Each returns plain data, for workers' sake."""

from abc import abstractmethod
from collections.abc import Callable
from itertools import islice
from random import Random
from typing import Any, NamedTuple, Protocol, Self

from pydantic_core import to_json

from gym_core.contracts.simulator import Simulator
from gym_core.contracts.verdict import Verdict, required_verdict
from gym_core.episodes.tools import Schema, in_openai_form
from gym_core.errors import Illegal, OutOfBudget, OverLimit, Unreadable, required_text
from gym_core.parse.calls import Call, calls_in

MAX_OBSERVATION_CHARS = 1_000_000


class Handle(Protocol):
    """A simulator, wherever it lives."""

    def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(the simulator, *arguments)`. Raise `Overrun` if `step` stalls."""

    def copy(self) -> Self: ...
    def close(self) -> object: ...


class Pure(Simulator[Any]):
    """A simulator that tells a win without a verdict, which reward-free data never asks for."""

    @abstractmethod
    def solved(self) -> bool: ...
    @abstractmethod
    def random_action(self, rng: Random) -> str: ...


class Outcome(NamedTuple):
    """What an action led to."""

    text: str
    results: tuple[str, ...] = ()
    """One for each tool that was called."""
    refusal: str | None = None
    listed: tuple[str, ...] = ()
    """The first admissible actions, if they were asked for."""
    done: bool = False
    solved: bool = False
    verdict: Verdict | None = None
    """That of a simulator that is done, and will be closed."""


class Opening(NamedTuple):
    """What a simulator says of itself once it is reset."""

    outcome: Outcome
    goal: str
    turns: int
    tools: tuple[Schema, ...]
    copies: bool


def reset(simulator: Simulator[Any], problem: Any, listing: int) -> Opening:
    text = required_text(simulator.reset(problem), "reset")
    outcome, goal = _outcome(simulator, listing, text), required_text(simulator.goal(), "goal")
    copies = type(simulator).copy is not Simulator.copy
    return Opening(outcome, goal, simulator.turns(), tools(simulator), copies)


def tools(simulator: Simulator[Any]) -> tuple[Schema, ...]:
    return in_openai_form(simulator.tools())


def step(simulator: Simulator[Any], action: str, listing: int, has_tools: bool) -> Outcome:
    """Run the action's tool calls or, if it has none, hand it to the simulator's `step`."""
    try:
        calls = calls_in(action, tools(simulator)) if has_tools else ()
    except Unreadable as error:
        return _outcome(simulator, listing, "", refusal=str(error))
    if not calls:
        try:
            text = required_text(simulator.step(action), "step")
        except (Illegal, Unreadable) as error:
            return _outcome(simulator, listing, "", refusal=_reason(error))
        return _outcome(simulator, listing, text)
    results, refusals = zip(*(_call(simulator, call) for call in calls), strict=True)
    refusal = next(filter(None, refusals), None)
    return _outcome(simulator, listing, "\n".join(results), results, refusal)


def verdict(simulator: Simulator[Any]) -> Verdict:
    return required_verdict(simulator.verdict())


def actions(simulator: Simulator[Any], most: int | None) -> list[str]:
    return list(islice(simulator.actions(), most))


def expert(simulator: Simulator[Any]) -> str:
    return required_text(simulator.expert(), "expert")


def unseen(simulator: Simulator[Any]) -> list[tuple[str, ...]]:
    return list(simulator.unseen())


def summary(simulator: Simulator[Any]) -> str | None:
    return None if (text := simulator.summary()) is None else required_text(text, "summary")


def random_action(simulator: Simulator[Any], rng: Random) -> tuple[str, Random]:
    """Return an admissible action, and the generator, of which a worker has only a copy."""
    if isinstance(simulator, Pure):
        return simulator.random_action(rng), rng
    if not (listed := list(simulator.actions())):
        raise OutOfBudget("the simulator lists no admissible action")
    return rng.choice(listed), rng


def copy(simulator: Simulator[Any]) -> Simulator[Any]:
    if not isinstance(other := simulator.copy(), Simulator):
        raise TypeError(f"copy returned {type(other).__name__}, not a Simulator")
    return other


def _outcome(
    simulator: Simulator[Any],
    listing: int,
    text: str,
    results: tuple[str, ...] = (),
    refusal: str | None = None,
) -> Outcome:
    if len(text) > MAX_OBSERVATION_CHARS:
        raise OverLimit(f"an observation is longer than {MAX_OBSERVATION_CHARS:,} characters")
    if not simulator.done:
        listed = tuple(actions(simulator, listing)) if listing else ()
        return Outcome(text, results, refusal, listed)
    if isinstance(simulator, Pure):
        return Outcome(text, results, refusal, done=True, solved=simulator.solved())
    last = verdict(simulator)
    return Outcome(text, results, refusal, done=True, solved=last.valid, verdict=last)


def _call(simulator: Simulator[Any], call: Call) -> tuple[str, str | None]:
    """Return the call's result, and why it was refused."""
    if simulator.done:
        return "Not run: the episode is over.", None
    try:
        if call.name not in (names := [each["function"]["name"] for each in tools(simulator)]):
            raise Illegal(f"there is no such tool; the tools are {', '.join(names)}")
        result = simulator.call(call.name, call.arguments)
    except (Illegal, Unreadable) as error:
        return f"Error: {_reason(error)}.", _reason(error)
    return result if isinstance(result, str) else to_json(result).decode(), None


def _reason(error: Illegal | Unreadable) -> str:
    """Say why an action was refused. A parser's message quotes the model, so it is not used."""
    if isinstance(error, OverLimit):
        raise error
    return str(error) if isinstance(error, Illegal) else "it does not read as an action"
