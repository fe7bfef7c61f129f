"""Frozen, validated models, and their errors in plain words."""

import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from gym_core.errors import InputError, unknown

_NUMBERS = (int, float, int | None, float | None)


class Settings(BaseModel):
    """A plugin's settings: frozen, typed, and closed to unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        for key, value in data.items() if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                reason = unknown("key", str(key), cls.model_fields)
            elif isinstance(value, bool) and cls.model_fields[key].annotation in _NUMBERS:
                reason = f"should be a number, not {str(value).lower()}"
            else:
                continue
            raise PydanticCustomError("key", "{reason}", {"reason": reason, "key": str(key)})
        return data


class Params(Settings):
    """A generator's inputs: the knobs of an environment, with their bounds and descriptions."""


@contextmanager
def explained() -> Iterator[None]:
    """Turn pydantic's report into an `InputError` about its first fault."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        key, message = fault["loc"], fault["msg"]
        match fault["type"]:
            case "key":
                key += (fault["ctx"]["key"],)
            case "missing":
                message = "is required"
            case "unexpected_keyword_argument":
                message = "unknown key"
            case "value_error":
                message = str(fault["ctx"]["error"])
            case "model_type" | "dataclass_type" | "dict_type":
                message = f"should be keys with values, not {reprlib.repr(fault['input'])}"
            case "tuple_type":
                message = f"should be a list, not {reprlib.repr(fault['input'])}"
            case _:
                message = f"{message.removeprefix('Input ')}, not {reprlib.repr(fault['input'])}"
        raise InputError(message, key) from None
