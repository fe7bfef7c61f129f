"""Find a proposal in a model's reply. The reply is hostile, so every search here is bounded."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gym_core import parse

MAX_CHARS = 100_000
MAX_EXPLANATION_CHARS = 2000
_MAX_STARTS = 200
_START = re.compile(r'\{\s*"|\[\s*\{')


class Refused(Exception):
    """The proposal cannot be repaired. The reason goes back to the engineer."""


class Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps a repeated key, which would otherwise hide a row."""


@dataclass(frozen=True)
class Found:
    rows: list[tuple[Any, Pairs]]
    """Each row's key, if it has one, and its fields."""
    explanation: str
    wrapped: bool


def find_proposal(reply: str) -> Found:
    """The last JSON value after the reasoning that holds rows."""
    # Under a schema, a template may open reasoning that the reply has no way to close.
    text = parse.outside_reasoning(reply.removeprefix("<think>")).strip()
    if len(text) > MAX_CHARS:
        raise Refused(f"the reply is longer than {MAX_CHARS:,} characters")
    found, fault = None, "it holds no JSON object"
    for value, start, end in _values(text):
        if isinstance(value, ValueError):
            fault = f"its JSON is broken: {value}"
        elif rows := _rows(value):
            said = dict(value).get("explanation") if isinstance(value, Pairs) else None
            prose = (text[:start] + text[end:]).strip()
            explanation = said if isinstance(said, str) else prose
            found = Found(rows, explanation[:MAX_EXPLANATION_CHARS], bool(prose))
        elif not fault.startswith("its JSON is broken"):
            fault = 'its JSON has no "config" with rows'
    if found is None:
        raise Refused(fault)
    return found


def _values(text: str) -> Iterator[tuple[Any, int, int]]:
    decoder = json.JSONDecoder(object_pairs_hook=Pairs, parse_int=float, strict=False)
    position = 0
    for _ in range(_MAX_STARTS):
        if not (match := _START.search(text, position)):
            return
        try:
            value, position = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            # Not into it: a part of a broken config would pass for one that omits rows.
            value, position = error, max(error.pos, match.start() + 1)
        except RecursionError:
            raise Refused("its JSON is nested too deeply") from None
        yield value, match.start(), position


def _rows(value: Any) -> list[tuple[Any, Pairs]]:
    """Rows may come as an object keyed by the axis or as a list, bare or under one key."""
    inner = [each for _, each in value] if isinstance(value, Pairs) else []
    named = [each for key, each in value if key == "config"] if inner else []
    for candidate in [*named, value, *inner]:
        if isinstance(candidate, list) and candidate:
            keyed = candidate if isinstance(candidate, Pairs) else [(None, e) for e in candidate]
            if all(isinstance(row, Pairs) and "data_ratio" in dict(row) for _, row in keyed):
                return list(keyed)
    return []
