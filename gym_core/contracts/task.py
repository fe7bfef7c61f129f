"""Tasks, their seeds, and ranges of their levels."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

MAX_LEVEL = 1000
_as_json = json.JSONEncoder(default=int).encode


@dataclass(frozen=True)
class Task:
    """The JSON from which a problem is made. The same task gives the same problem.

    A curriculum names the environment's id, and a level, some params or both. The core
    fills in the remaining params, the seed and, unless the curriculum chose one, the index.
    """

    environment: str
    level: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    index: int | None = None
    seed: int | None = None


def _as_pair(value: Any) -> Any:
    if isinstance(value, int) and not isinstance(value, bool):
        return value, value
    if not isinstance(value, list | tuple) or len(value) not in (1, 2):
        raise ValueError("should be one level, or a range written [lowest, highest]")
    return value[0], value[-1]


def _ascending(levels: tuple[int, int]) -> tuple[int, int]:
    if levels[0] > levels[1]:
        raise ValueError(f"the lowest level comes first: [{levels[1]}, {levels[0]}]")
    return levels


Level = Annotated[int, Field(ge=0, le=MAX_LEVEL)]
_Written = Level | Annotated[list[Level], Field(min_length=1, max_length=2)]
Levels = Annotated[
    tuple[Level, Level],
    BeforeValidator(_as_pair, json_schema_input_type=_Written),
    AfterValidator(_ascending),
]
"""A settings field: a range of levels, both ends included."""


def derive_seed(*parts: str | int) -> int:
    """A seed that is the same on every machine. Its 53 bits are exact in every JSON reader."""
    digest = blake2b(_as_json(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 11


def sample_seed(seed: int, number: int) -> int:
    """The seed of a request's reply number 0, 1, 2 and so on, where each is asked for alone."""
    return derive_seed(seed, number) if number else seed
