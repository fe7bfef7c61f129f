"""One knob that the engineer may turn, as its environment's `Params` declare it."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise
from math import ceil, floor, log10
from random import Random
from typing import Any

from gym_core import Environment, InputError, Params
from gym_core_engineer.settings import Value

_GRID = 100
_BANDS = 4


@dataclass(frozen=True)
class Knob:
    """Either a choice among `choices`, or a number from `low` to `high` in steps of `step`."""

    name: str
    description: str
    choices: tuple[Value, ...] = ()
    low: float = 0
    high: float = 0
    step: float = 1

    def nearest(self, number: float) -> float:
        """An integer where `step` is one."""
        steps = round(max(self.low, min(number, self.high)) / self.step)
        return max(self.low, min(round(steps * self.step, 12), self.high))

    def grid(self) -> Sequence[Value]:
        span = self.high - self.low
        points = (self.nearest(self.low + span * point / _GRID) for point in range(_GRID + 1))
        return self.choices or list(dict.fromkeys(points))

    def draw(self, rng: Random) -> Value:
        if self.choices:
            return rng.choice(self.choices)
        return self.nearest(rng.uniform(self.low - self.step / 2, self.high + self.step / 2))

    def between(self, start: Any, end: Any, share: float) -> Value:
        if self.choices:
            return start if share < 1 else end  # type: ignore[no-any-return]
        return self.nearest(start + share * (end - start))

    def distance(self, one: Any, other: Any) -> float:
        return float(one != other if self.choices else abs(one - other) / (self.high - self.low))

    @cached_property
    def bands(self) -> list[tuple[Value, Value]]:
        """The first and last value of each part of its range: a choice, or up to a quarter."""
        grid = self.grid()
        count = len(grid) if self.choices else min(_BANDS, len(grid))
        ends = [len(grid) * part // count for part in range(count + 1)]
        return [(grid[start], grid[end - 1]) for start, end in pairwise(ends)]

    def band_of(self, value: Any) -> int:
        if self.choices:
            return self.choices.index(value)
        return max(0, bisect_right([first for first, _ in self.bands], value) - 1)

    def schema(self) -> dict[str, Any]:
        if self.choices:
            return {"enum": list(self.choices)}
        bounds = {"minimum": self.low, "maximum": self.high}
        if isinstance(self.step, int):
            return {"type": "integer", **bounds}
        # The step also keeps a constrained model from writing digits without end.
        return {"type": "number", **bounds, "multipleOf": self.step}

    def in_words(self) -> str:
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        kind = "an integer" if isinstance(self.step, int) else "a number"
        return f"{kind} from {self.low} to {self.high}"


def declared(params: type[Params]) -> dict[str, dict[str, Any]]:
    """Each field's JSON schema, with a reference followed and any "or null" taken off."""
    schema = params.model_json_schema()

    def plain(field: Mapping[str, Any]) -> dict[str, Any]:
        options = [each for each in field.get("anyOf", ()) if each.get("type") != "null"]
        inner = {**(options[0] if len(options) == 1 else {}), **field}
        return {
            **schema.get("$defs", {}).get(inner.get("$ref", "").rpartition("/")[2], {}),
            **inner,
        }

    return {name: plain(field) for name, field in schema["properties"].items()}


def is_fraction(field: Mapping[str, Any]) -> bool:
    """Whether it is a real number with both bounds."""
    ends = ({"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"})
    return field.get("type") == "number" and all(end & set(field) for end in ends)


def require_free(
    name: str, fields: Collection[str], environment: Environment[Any, Any], key: str
) -> None:
    if name not in fields:
        (nearest,) = get_close_matches(name, fields, n=1, cutoff=0) or [""]
        reason = f"{environment.id} has no param {name!r}; did you mean {nearest!r}?"
        raise InputError(reason, (key,))
    if name in environment.pinned:
        raise InputError(f"{name} is pinned in the environment's params", (key,))


def fault(environment: Environment[Any, Any], params: Mapping[str, Any]) -> str | None:
    """Why the environment would refuse these params, if it would."""
    try:
        whole = environment.task(None, params)
    except InputError as error:
        return error.reason
    feasible = environment.feasible(environment.Params.model_validate(whole.params))
    return None if feasible else "the environment calls it infeasible"


def knob(name: str, field: Mapping[str, Any], narrowed: Sequence[Value] | None) -> Knob:
    description, kind = field.get("description", ""), field.get("type")
    if choices := field.get("enum") or ([False, True] if kind == "boolean" else None):
        if not set(narrowed or ()) <= set(choices):
            raise InputError(f"can only be some of {choices}", ("knobs", name))
        return Knob(name, description, tuple(narrowed or choices))
    if kind not in ("integer", "number"):
        raise InputError("only a number or a choice can be turned", ("knobs", name))
    lowest = field.get("minimum", field.get("exclusiveMinimum"))
    highest = field.get("maximum", field.get("exclusiveMaximum"))
    ends = [end for end in narrowed or (lowest, highest) if isinstance(end, int | float)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError("needs a range, written [lowest, highest]", ("knobs", name))
    low, high = ends
    if (lowest is not None and low < lowest) or (highest is not None and high > highest):
        raise InputError(f"its range must lie within [{lowest}, {highest}]", ("knobs", name))
    step = 1 if kind == "integer" else 10.0 ** (round(log10(high - low)) - 2)
    first = ceil(round(low / step, 6)) + (low == field.get("exclusiveMinimum"))
    last = floor(round(high / step, 6)) - (high == field.get("exclusiveMaximum"))
    if first >= last:
        raise InputError("its range holds fewer than two values", ("knobs", name))
    return Knob(name, description, (), round(first * step, 12), round(last * step, 12), step)
