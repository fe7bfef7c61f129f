"""What a customer wants, and the calls that would do it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from gym_core import tool_call

Record = dict[str, Any]
Tables = dict[str, dict[str, Record]]
"""The users, the orders and the products, each by its id."""
Topic = Literal["identity", "order", "items", "replacement", "payment", "reason", "address"]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Record

    def __str__(self) -> str:
        return tool_call(self.name, **self.arguments)


def call(name: str, /, **arguments: Any) -> Call:
    return Call(name, arguments)


@dataclass(frozen=True)
class Wish:
    opening: str
    facts: dict[Topic, str] = field(default_factory=dict)
    """What the customer says when asked about each topic."""
    lookups: tuple[Call, ...] = ()
    """The reads from which an agent could work the writes out."""
    proposal: str = ""
    """The change in words, for the customer to confirm."""
    writes: tuple[Call, ...] = ()
    outputs: tuple[str, ...] = ()
    """What the agent must say."""

    @property
    def is_forbidden(self) -> bool:
        return not (self.writes or self.outputs)


@dataclass(frozen=True)
class Case:
    identity: str
    """What the customer says when asked who they are."""
    finding: Call
    wishes: tuple[Wish, ...]
    brief: str
    """For a model that plays the customer."""
    tables: Tables = field(default_factory=dict)
    """A generated shop. An official task has none."""
    tools: tuple[str, ...] = ()
    """The only tools on offer, where not all are."""
