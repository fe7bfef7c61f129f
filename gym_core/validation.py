"""Read settings as people write them, and put pydantic's errors in plain words."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    PlainValidator,
    ValidationError,
    WrapValidator,
)
from pydantic_core import PydanticCustomError

from gym_core.errors import InputError, spelt, unknown

_READERS = (BeforeValidator, PlainValidator, WrapValidator)


def in_full(model: type[BaseModel], data: Any) -> Any:
    """Refuse the keys that the model lacks, and write out the short forms of the values."""
    if not isinstance(data, Mapping):
        return data
    kinds, full = _kinds(model), {}
    for key, value in data.items():
        try:
            if key not in kinds:
                raise ValueError(unknown("key", str(key), kinds))
            full[key] = _as_field(value, kinds[key])
        except ValueError as error:
            context = {"reason": str(error), "key": repr(key).strip("'")[:80]}
            raise PydanticCustomError("key", "{reason}", context) from None
    return full


@cache
def _kinds(model: type[BaseModel]) -> dict[str, Any]:
    """Return each field's type, or `Any` where its own validator reads the written value."""
    validators = (each.info for each in model.__pydantic_decorators__.field_validators.values())
    own = {name for each in validators if each.mode != "after" for name in each.fields}
    return {
        name: Any if own & {name, "*"} else field.rebuild_annotation()
        for name, field in model.model_fields.items()
    }


def _as_field(value: Any, kind: Any) -> Any:
    """Write out a value for a field of this type. A misfit is left for pydantic to name."""
    if type(value) is kind or kind is Any:
        return value
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin is Annotated:
        own = any(isinstance(note, _READERS) for note in parts)
        return value if own else _as_field(value, parts[0])
    if origin in (Union, UnionType):
        options = [part for part in parts if part is not NoneType]
        if len(options) > 1:  # only a named choice can be told from the others
            options = [part for part in options if get_origin(part) is Literal and str not in parts]
        return _as_field(value, options[0]) if options and value is not None else value
    if isinstance(value, bool) and kind in (int, float):
        raise ValueError(f"should be a number, not {str(value).lower()}")
    if origin is Literal:
        return _choice(value, parts)
    if origin in (list, set, frozenset, Sequence) or (origin is tuple and ... in parts):
        several = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
        items = value if several and not isinstance(value, BaseModel) else [value]
        return value if value is None else [_as_field(item, (*parts, Any)[0]) for item in items]
    if origin in (dict, Mapping) and isinstance(value, Mapping | None):
        return {key: _as_field(item, (Any, *parts)[-1]) for key, item in (value or {}).items()}
    if isinstance(origin, type) and issubclass(origin, Enum):
        return _choice(value, [member.value for member in origin])
    return value


def _choice(value: Any, choices: Sequence[Any]) -> Any:
    names = [choice for choice in choices if isinstance(choice, str)]
    if isinstance(value, bool):  # as YAML reads a bare `off` or `yes`
        words = ("on", "yes", "true") if value else ("off", "no", "false")
        return next((word for word in words if word in names), value)
    return spelt(value, names) if isinstance(value, str) else value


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
            case "string_type" if isinstance(fault["input"], int | float):
                message = f"should be text; put it in quotes, or it reads as {fault['input']}"
            case "tuple_type" | "list_type":
                message = f"should be a list, not {reprlib.repr(fault['input'])}"
            case _:
                message = f"{message.removeprefix('Input ')}, not {reprlib.repr(fault['input'])}"
        raise InputError(message, key) from None
