"""Alternative tool calls, for a simulator that lists no admissible actions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from gym_core.episodes.tools import Schema
from gym_core.errors import Unreadable
from gym_core.parse.calls import calls_in, written

_TYPES: dict[type, str] = {
    str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object",
}  # fmt: skip
_PLAIN: dict[str, list[Any]] = {
    "boolean": [False, True], "integer": [0, 1, 2], "number": [0, 1, 2], "array": [[]],
}  # fmt: skip


def recombined(
    tools: Sequence[Schema], actions: Sequence[str], rng: Random, count: int
) -> Iterator[str]:
    """Yield calls of random tools, whose arguments come from the calls in `actions`.

    An argument takes one of its named choices, or else a value that was given under the same
    name, or else one of the same type.
    """
    by_name, by_type = defaultdict[str, list[Any]](list), defaultdict[str, list[Any]](list)
    for action in actions:
        with suppress(Unreadable):
            for call in calls_in(action, tools):
                for name, value in call.arguments.items():
                    by_name[name].append(value)
                    by_type[_TYPES.get(type(value), "null")].append(value)

    def values(name: str, schema: Mapping[str, Any]) -> list[Any]:
        kind = str(schema.get("type", "string"))
        return schema.get("enum") or by_name[name] or by_type[kind] or _PLAIN.get(kind, [""])

    for _ in range(count):
        function = rng.choice(tools)["function"]
        described = function["parameters"].get("properties", {})
        needed = function["parameters"].get("required", ())
        arguments = {name: rng.choice(values(name, described.get(name, {}))) for name in needed}
        yield written(function["name"], arguments)
