"""The configs that the engineer chooses among: a row for each value of the axis."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from gym_core import Environment, InputError, Task
from gym_core_engineer import knobs
from gym_core_engineer.settings import EngineerSettings, Value

SHARE = "data_ratio"
Row = dict[str, Any]
"""The axis's value, `data_ratio`, and each knob."""
Config = list[Row]

_USUAL_ROWS = 8
_LADDER = 40  # how many levels are searched for an axis
_DRAWS = 200


class Space:
    def __init__(self, settings: EngineerSettings, environment: Environment[Any, Any]) -> None:
        self.environment = environment
        self._fields = knobs.declared(environment.Params)
        self._base = dict(environment.task(settings.level).params)
        ladder = [environment.task(level).params for level in environment.levels(0, _LADDER)]
        self.axis = self._free(settings.axis or _first_to_vary(ladder, environment.id), "axis")
        climbed = dict.fromkeys(rung[self.axis] for rung in ladder if rung[self.axis] is not None)
        self.values: Sequence[Value] = settings.values or list(climbed)[:_USUAL_ROWS]
        if not self.values or len(set(map(str, self.values))) < len(self.values):
            raise InputError(f"list each value of {self.axis} once", ("values",))
        listed = self._usual_knobs() if settings.knobs is None else settings.knobs
        if self.axis in listed or SHARE in (self.axis, *listed):
            raise InputError(f"cannot hold the axis {self.axis}, or a {SHARE}", ("knobs",))
        self.knobs = [
            knobs.knob(self._free(name, "knobs"), self._fields[name], narrowed)
            for name, narrowed in listed.items()
        ]
        self.anchors = [self._anchor(value) for value in self.values]
        """For each value of the axis, a row that is known to be valid."""

    @property
    def axis_description(self) -> str:
        return str(self._fields[self.axis].get("description", ""))

    @property
    def fixed(self) -> dict[str, Any]:
        """The params that stay as they are."""
        turned = {self.axis, *(knob.name for knob in self.knobs)}
        return {name: value for name, value in self._base.items() if name not in turned}

    def label(self, row: Row) -> str:
        return f"{self.axis} {row[self.axis]}"

    def task(self, row: Row, index: int | None = None) -> Task:
        params = {**self._base, **{name: row[name] for name in row if name != SHARE}}
        return Task(self.environment.id, None, params, index)

    def fault(self, row: Row) -> str | None:
        return knobs.fault(self.environment, self.task(row).params)

    def draw(self, anchor: Row, rng: Random) -> Row:
        """Uniform knobs, whether or not they are valid together."""
        return {**anchor, **{knob.name: knob.draw(rng) for knob in self.knobs}}

    def as_mix(self, config: Config) -> list[dict[str, Any]]:
        """In the shape of `static`'s `mix`, with only the params that the engineer sets."""
        return [
            {"weight": row[SHARE], "params": {name: row[name] for name in row if name != SHARE}}
            for row in config
        ]

    def schema(self, explanation_chars: int) -> dict[str, Any]:
        share = {"type": "number", "minimum": 0, "maximum": 1, "multipleOf": 0.01}
        row = _record({SHARE: share, **{knob.name: knob.schema() for knob in self.knobs}})
        explanation = {"type": "string", "maxLength": explanation_chars}
        rows = _record({str(value): row for value in self.values})
        return _record({"explanation": explanation, "config": rows})

    def _free(self, name: str, key: str) -> str:
        knobs.require_free(name, self._fields, self.environment, key)
        return name

    def _usual_knobs(self) -> dict[str, None]:
        """The bounded fractions. Whole numbers are mostly sizes, which can make a prompt vast."""
        return {
            name: None
            for name, field in self._fields.items()
            if knobs.is_fraction(field) and name not in (self.axis, *self.environment.pinned)
        }

    def _anchor(self, value: Value) -> Row:
        row: Row = {self.axis: value, SHARE: 1 / len(self.values)}
        for knob in self.knobs:
            usual = self._base[knob.name]
            if knob.choices:
                row[knob.name] = usual if usual in knob.choices else knob.choices[0]
            else:
                row[knob.name] = knob.nearest(knob.low if usual is None else usual)
        rng = Random(0)
        for candidate in (row, *(self.draw(row, rng) for _ in range(_DRAWS))):
            if not self.fault(candidate):
                return candidate
        raise InputError(f"{self.label(row)} cannot be generated: {self.fault(row)}", ("values",))


def _first_to_vary(ladder: Iterable[Mapping[str, Any]], id: str) -> str:
    first, *rest = ladder
    for name, value in first.items():
        if any(rung[name] != value for rung in rest):
            return name
    raise InputError(f"no param of {id} changes with the level; name an axis and its values")


def _record(properties: Mapping[str, Any]) -> dict[str, Any]:
    required = list(properties)
    closed = {"required": required, "additionalProperties": False}
    return {"type": "object", "properties": dict(properties), **closed}
