"""Settings that name the user's files."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from gym_core import Settings

RLVE_VARIABLE = "GYM_CORE_RLVE_PATH"


def absolute(path: str | None) -> str | None:
    """Resolve a path now, since a worker or a resumed run may have another working directory."""
    return path and str(Path(path).expanduser().resolve())


AbsolutePath = Annotated[str | None, AfterValidator(absolute)]


class CheckoutSettings(Settings):
    path: str | None = Field(
        None, validate_default=True, description=f"The RLVE checkout; by default, {RLVE_VARIABLE}."
    )

    @field_validator("path")
    @classmethod
    def _or_variable(cls, path: str | None) -> str | None:
        """Read the variable now, since a worker may have other variables."""
        return absolute(path or os.environ.get(RLVE_VARIABLE)) or None
