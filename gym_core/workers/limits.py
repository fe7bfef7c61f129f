"""The config's `limits` block. `GYM_CORE_<KEY>` variables give its defaults, for every command."""

import os
from functools import cache
from typing import Any

from pydantic import Field, model_validator

from gym_core.contracts.settings import Settings
from gym_core.errors import InputError
from gym_core.validation import explained
from gym_core.workers.cores import usable_cores

_DAY = 86_400
_USUAL_MOST_WORKERS = 32


class Limits(Settings):
    verify_seconds: float = Field(10, gt=0, le=_DAY, description="To grade one answer or move.")
    step_seconds: float = Field(
        60, gt=0, le=_DAY, description="For a simulator's step; verify_seconds, if that is given."
    )
    generate_seconds: float = Field(60, gt=0, le=_DAY, description="To make or solve one problem.")
    memory_mb: int = Field(2048, ge=128, le=2**24, description="For each worker, imports included.")
    workers: int | None = Field(None, ge=1, le=1024, description="By default one a core, up to 32.")
    error_share: float = Field(
        0.1, ge=0, le=1, description="A run stops when more of its recent groups have an error."
    )
    steps_without_signal: int = Field(
        50, ge=0, le=10**9, description="So many in a row stop a run; 0 for never."
    )

    @model_validator(mode="before")
    @classmethod
    def _under_variables(cls, data: Any) -> Any:
        names = {key: f"GYM_CORE_{key.upper()}" for key in cls.model_fields}
        given = {key: os.environ[name] for key, name in names.items() if os.environ.get(name)}
        if not isinstance(data, dict):
            return data
        given |= data
        usual = {"step_seconds": given["verify_seconds"]} if "verify_seconds" in given else {}
        return given | {key: value for key, value in usual.items() if key not in given}

    @classmethod
    def usual(cls) -> "Limits":
        """Return the limits where no config gives any."""
        try:
            with explained():
                return cls()
        except InputError as error:
            raise InputError(f"GYM_CORE_{str(error.key[0]).upper()} {error.reason}") from None

    @property
    def pool_size(self) -> int:
        return self.workers or usual_workers()


@cache
def usual_workers() -> int:
    """Return one for each core. It is asked for at every call to a worker, so it is kept."""
    return min(usable_cores(), _USUAL_MOST_WORKERS)
