"""The shipped table of bridged environments, which benchmarks/bridge_verdicts.py writes."""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

FILE = Path(__file__).with_name("table.json")
EXTRA = "gym-core[bridges]"
CORE_EXTRA = "gym-core[reasoning-core]"
CLASS_PREFIX = "Bridged_"  # a bare name could be taken by an import: RLVE has a `Bridge`


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Source(_Record):
    """Where an RLVE checkout defines an environment."""

    folder: str
    environment: str
    controller: str
    digest: str


class Entry(_Record):
    faults: tuple[str, ...]
    checked: bool
    sound_levels: tuple[int, int] | None = None
    max_difficulty: int | None = None
    suites: tuple[str, ...] = ()
    source: Source | None = None
    target: str = ""
    """For reasoning-core, the task's module and class."""


class Gym(_Record):
    version: str
    environments: dict[str, Entry]


class Table(_Record):
    format: Literal[1]
    rlve: Gym
    reasoning_gym: Gym
    reasoning_core: Gym


@cache
def shipped() -> Table:
    return Table.model_validate_json(FILE.read_bytes())
