"""Types for a curriculum's settings: a weighted mix, and the levels to start from."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    RootModel,
    model_validator,
)

from gym_core.contracts.environment import Environments
from gym_core.contracts.settings import Settings
from gym_core.contracts.task import Level, Task
from gym_core.errors import InputError, spelt, under, unknown

PROBE_FORMAT = 1
_MAX_BYTES = 32_000_000


class MixRow(Settings):
    weight: float = Field(1.0, ge=0, le=1e12, description="Its share of the draws, relatively.")
    environment: str | None = Field(None, description="An id; by default, each of them.")
    level: Level | None = Field(None, description="Where the params not given come from.")
    params: dict[str, Any] = Field(default_factory=dict, description="The generator's knobs.")


def _weighted(rows: tuple[MixRow, ...]) -> tuple[MixRow, ...]:
    if not any(row.weight for row in rows):
        raise ValueError("a mix needs a row whose weight is above 0")
    return rows


class Mix(RootModel[Annotated[tuple[MixRow, ...], AfterValidator(_weighted)]]):
    """The type of a `mix` setting. A row that names no environment is for all of them."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _one_for_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, Mapping) else value

    def check(self, environments: Environments) -> None:
        """Raise `InputError` for a row that these environments cannot honour."""
        for position, row in enumerate(self.root):
            with under("mix", position):
                named = row.environment and spelt(row.environment, environments)
                if named and named not in environments:
                    raise InputError(unknown("environment id", named, environments))
                for id in [named] if named else environments:
                    environments[id].task(row.level, row.params)
                    for knob, value in environments[id].pinned.items():
                        if row.params.get(knob, value) != value:
                            raise InputError(f"{id} pins this at {value!r}", ("params", knob))

    def sample(self, rng: Random, ids: Sequence[str]) -> Task:
        (row,) = rng.choices(self.root, [row.weight for row in self.root])
        id = spelt(row.environment, ids) if row.environment else rng.choice(ids)
        return Task(id, row.level, row.params)


class StartLevels(RootModel[dict[str, Level]]):
    """The type of a `start` setting: a level, a level for each id, or `probe`'s file.

    A file is read once, so a run's stored config does not depend on it. `*` stands for the rest.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _by_id(cls, value: Any) -> Any:
        if isinstance(value, str):
            return _read(Path(value).expanduser())
        if isinstance(value, bool) or not isinstance(value, int | Mapping):
            raise ValueError("should be a level, a level for each id, or a file written by `probe`")
        return {"*": value} if isinstance(value, int) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        by_id = handler.resolve_ref_schema(handler(schema))
        return {"anyOf": [by_id["additionalProperties"], dict(by_id), {"type": "string"}]}

    def levels(self, environments: Environments) -> dict[str, int]:
        """Return each environment's level, or its last if it has fewer."""
        given = {spelt(id, environments): level for id, level in self.root.items()}
        missing = [] if "*" in given else [id for id in environments if id not in given]
        if len(missing) == len(environments):
            raise InputError(f"has a level for none of {', '.join(missing[:10])}", ("start",))
        if missing:
            logging.getLogger(__name__).warning(
                "`start` has no level for %s, so it is 0 there", ", ".join(missing[:10])
            )
        usual = given.get("*", 0)
        return {
            id: min(given.get(id, usual), environment.highest_level)
            for id, environment in environments.items()
        }


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            probed = json.loads(file.read(_MAX_BYTES))
        if not probed["format"] > PROBE_FORMAT:
            starts = {id: each["start"] for id, each in probed["environments"].items()}
            return {id: level for id, level in starts.items() if level is not None}
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{path} is not a file that `gym-core probe` wrote") from None
    raise ValueError(f"{path} is of a later format; upgrade gym-core")
