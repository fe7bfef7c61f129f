"""A weighted list of params, to draw tasks from."""

from collections.abc import Sequence
from random import Random
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, RootModel

from gym_core.contracts.environment import Environments
from gym_core.contracts.task import Level, Task
from gym_core.errors import InputError, under, unknown
from gym_core.settings import Settings


class MixRow(Settings):
    weight: float = Field(1.0, ge=0, le=1e12)
    environment: str | None = None
    level: Level | None = None
    params: dict[str, Any] = Field(default_factory=dict)


def _weighted(rows: tuple[MixRow, ...]) -> tuple[MixRow, ...]:
    if not any(row.weight for row in rows):
        raise ValueError("a mix needs a row whose weight is above 0")
    return rows


class Mix(RootModel[Annotated[tuple[MixRow, ...], AfterValidator(_weighted)]]):
    """The type of a `mix` setting. A row that names no environment is for all of them."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def check(self, environments: Environments) -> None:
        """Raise `InputError` for a row that these environments cannot honour."""
        for position, row in enumerate(self.root):
            with under("mix", position):
                if row.environment and row.environment not in environments:
                    raise InputError(unknown("environment id", row.environment, environments))
                for id in [row.environment] if row.environment else environments:
                    environments[id].task(row.level, row.params)
                    for knob, value in environments[id].pinned.items():
                        if row.params.get(knob, value) != value:
                            raise InputError(f"{id} pins this at {value!r}", ("params", knob))

    def sample(self, rng: Random, ids: Sequence[str]) -> Task:
        (row,) = rng.choices(self.root, [row.weight for row in self.root])
        return Task(row.environment or rng.choice(ids), row.level, row.params)
