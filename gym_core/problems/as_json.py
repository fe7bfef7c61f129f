"""An environment's type of problem, and that type's JSON."""

import re
from collections.abc import Mapping
from typing import Any, Generic, TypeVar, get_args, get_origin

from pydantic import TypeAdapter

from gym_core.errors import under
from gym_core.validation import explained

ProblemT = TypeVar("ProblemT")
_HUGE = 10**4000  # Python's json refuses integers of over 4,300 digits, and so do most readers
_HEX = "$hex"


class Codec(Generic[ProblemT]):
    def __init__(self, kind: type[ProblemT]) -> None:
        self.adapter = TypeAdapter(kind)

    def load(self, data: Mapping[str, Any]) -> ProblemT:
        with under("problem"), explained():
            return self.adapter.validate_python(_from_hex(data), extra="forbid")

    def dump(self, problem: ProblemT) -> Any:
        return _to_hex(self.adapter.dump_python(problem, mode="json"))


def bind_types(cls: Any, contract: type) -> None:
    """Set a subclass's `Params` and `Problem` from the arguments of its generic bases."""
    for base in vars(cls).get("__orig_bases__", ()):
        origin = get_origin(base)
        if origin is contract:
            cls.Params, cls.Problem = get_args(base)
        elif isinstance(origin, type) and issubclass(origin, contract):
            given = dict(zip(vars(origin)["__parameters__"], get_args(base), strict=False))
            for name in {"Params", "Problem"} - set(vars(cls)):
                setattr(cls, name, _filled(getattr(origin, name, None), given))


def _filled(kind: Any, given: Mapping[Any, Any]) -> Any:
    """Return a generic base's type, with a subclass's arguments for its variables."""
    if isinstance(kind, TypeVar):
        return given.get(kind, kind)
    variables = getattr(kind, "__parameters__", ()) if get_origin(kind) else ()
    return kind[tuple(given.get(each, each) for each in variables)] if variables else kind


def _to_hex(data: Any) -> Any:
    if type(data) is list:
        return [each if type(each) is int and abs(each) < _HUGE else _to_hex(each) for each in data]
    if type(data) is dict:
        return {key: _to_hex(each) for key, each in data.items()}
    return {_HEX: f"{data:x}"} if type(data) is int and abs(data) >= _HUGE else data


def _from_hex(data: Any, depth: int = 0) -> Any:
    """Read the integers that `_to_hex` wrote. Any other fault is left for pydantic to name."""
    if type(data) is list and depth < 100:
        nested = not {list, dict}.isdisjoint(map(type, data))
        return [_from_hex(each, depth + 1) for each in data] if nested else data
    if type(data) is dict and depth < 100:
        if _HEX in data and re.fullmatch("-?[0-9a-f]+", str(data[_HEX])):
            return int(str(data[_HEX]), 16)
        return {key: _from_hex(each, depth + 1) for key, each in data.items()}
    return data
