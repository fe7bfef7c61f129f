"""Settings that name the user's files."""

import os
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field, field_validator

from gym_core import Settings

RLVE_VARIABLE = "GYM_CORE_RLVE_PATH"


def _absolute(path: str | None) -> str | None:
    """Resolve a path now, since a worker or a resumed run may have another working directory."""
    return path and str(Path(path).expanduser().resolve())


AbsolutePath = Annotated[str | None, AfterValidator(_absolute)]


class PathOrVariable(Settings):
    """A subclass declares `path`, with `validate_default`, and the variable that stands for it."""

    variable: ClassVar[str]

    @field_validator("path", check_fields=False)
    @classmethod
    def _or_variable(cls, path: str | None) -> str | None:
        """Read the variable now, since a worker may have other variables."""
        return _absolute(path or os.environ.get(cls.variable)) or None


class CheckoutSettings(PathOrVariable):
    variable = RLVE_VARIABLE
    path: str | None = Field(
        None, validate_default=True, description=f"The RLVE checkout; by default, {RLVE_VARIABLE}."
    )
