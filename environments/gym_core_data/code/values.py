"""Python values as JSON, so that they cross a sandbox's wall unchanged, and as data alone.

What JSON lacks is an object with one key, as in `{"$tuple": [1, 2]}`. The sandbox's Python imports
this file too, so it needs only the standard library of Python 3.8.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView

TYPE_CHECKING = False  # importing `typing` would slow every test
if TYPE_CHECKING:
    from typing import Any

_HUGE = 10**4000  # Python's json refuses integers of over 4,300 digits
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
_TYPES = {kind.__name__: kind for kind in (bool, int, float, complex, str, list, tuple, set, dict)}


class Opaque:
    """Stands for an object that cannot cross, such as a match of `re`. It equals nothing."""

    def __init__(self, truth: object) -> None:
        self._truth = bool(truth)

    def __bool__(self) -> bool:
        return self._truth


def encode(value: Any, classes: Mapping[str, type] | None = None) -> Any:
    """Return the value as JSON can hold it. An instance of `classes` keeps its attributes."""

    def each(items: Any) -> list[Any]:
        return [encode(item, classes) for item in items]

    kind = type(value).__name__
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int):
        return value if -_HUGE < value < _HUGE else {"$int": hex(value)}
    if isinstance(value, float):
        return value if value - value == 0 else {"$float": str(value)}
    if isinstance(value, list):
        return each(value)
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return dict(zip(value, each(value.values())))  # noqa: B905
        return {"$dict": [each(pair) for pair in value.items()]}
    for name, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            items = each(value)
            # A set's order depends on the process, and a stored test must not.
            return {f"${name}": sorted(items, key=repr) if "set" in name else items}
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": value.hex()}
    if isinstance(value, complex):
        return {"$complex": each((value.real, value.imag))}
    if isinstance(value, range):
        return {"$range": each((value.start, value.stop, value.step))}
    if isinstance(value, type) and value in _TYPES.values():
        return {"$type": value.__name__}
    if classes and kind in classes:
        return {"$object": [kind, encode(vars(value), classes)]}
    if kind == "Fraction":
        return {"$fraction": each((value.numerator, value.denominator))}
    if kind == "Decimal":
        return {"$decimal": str(value)}
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        return encode(value.tolist(), classes)
    if isinstance(value, (Iterator, KeysView, ValuesView, ItemsView)):
        return {"$iterator": each(value)}
    return {"$opaque": bool(value)}


def decode(text: str | bytes, classes: Mapping[str, type] | None = None) -> Any:
    """Return the value that some JSON text stands for. Raise `ValueError` if there is none."""

    def revive(fields: dict[str, Any]) -> Any:
        if len(fields) != 1:
            return fields
        ((tag, body),) = fields.items()
        if tag == "$object":
            return _instance((classes or {})[body[0]], body[1])
        return _REVIVERS[tag](body) if tag in _REVIVERS else fields

    try:
        return json.loads(text, object_hook=revive)
    except (TypeError, LookupError, ArithmeticError, AttributeError, RecursionError) as error:
        raise ValueError(f"not a value: {type(error).__name__}") from None


def _instance(kind: type, attributes: dict[str, Any]) -> object:
    if any(callable(getattr(kind, name, None)) for name in attributes):
        raise ValueError("an attribute would hide a method")
    instance: object = object.__new__(kind)
    vars(instance).update(attributes)
    return instance


def _fraction(pair: list[int]) -> object:
    from fractions import Fraction

    numerator, denominator = pair
    return Fraction(numerator, denominator)


def _decimal(text: str) -> object:
    from decimal import Decimal

    return Decimal(text)


_REVIVERS: dict[str, Any] = {
    **{f"${name}": kind for name, kind in _COLLECTIONS.items()},
    "$int": lambda digits: int(digits, 16),
    "$float": float,
    "$dict": dict,
    "$bytes": bytes.fromhex,
    "$complex": lambda parts: complex(*parts),
    "$range": lambda parts: range(*parts),
    "$type": _TYPES.__getitem__,
    "$fraction": _fraction,
    "$decimal": _decimal,
    "$iterator": iter,
    "$opaque": Opaque,
}
