"""The base classes of a plugin's settings and of a generator's params."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from gym_core.validation import in_full


class Settings(BaseModel):
    """A plugin's settings: frozen, typed, and closed to unknown keys.

    One item stands for a list of one, and a named choice ignores case and takes `-` for `_`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        return in_full(cls, data)

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        """Whether a resumed run may have another value at this key, such as a folder's path."""
        return False


class Params(Settings):
    """A generator's inputs: the knobs of an environment, with their bounds and descriptions."""
