"""Turn a proposal's rows into a whole config with every value in range, or refuse them."""

import re
import reprlib
from collections.abc import Sequence
from math import isclose, isfinite
from typing import Any

from gym_core_engineer.knobs import Knob
from gym_core_engineer.reading import Refused
from gym_core_engineer.space import SHARE, Config, Row, Space

Rows = Sequence[tuple[Any, Sequence[tuple[str, Any]]]]
_NUMBER = re.compile(r"\s*([-+]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30}))\s*(%?)\s*")
_MAX_ROWS = 256


def repair(space: Space, rows: Rows, last: Config, repairs: list[str]) -> Config:
    """What a proposal leaves out or garbles stays as in `last`. Each change joins `repairs`."""
    given = _by_place(space, rows, repairs)
    config = []
    for place, before in enumerate(last):
        if place in given:
            config.append(_row(space, given[place], before, repairs))
        else:
            repairs.append(f"{space.label(before)} was left out, so its {SHARE} is 0")
            config.append({**before, SHARE: 0.0})
    return _normalised(config, repairs)


def _by_place(space: Space, rows: Rows, repairs: list[str]) -> dict[int, dict[str, Any]]:
    if len(rows) > _MAX_ROWS or any(len(fields) > _MAX_ROWS for _, fields in rows):
        raise Refused(f"it has over {_MAX_ROWS} rows, or fields in a row")
    given: dict[int, dict[str, Any]] = {}
    for key, pairs in rows:
        fields = dict(pairs)
        name = fields.pop(space.axis, key)
        place = _place(space, name)
        if place is None:
            repairs.append(f"dropped a row for {space.axis} {_shown(name)}, which is not offered")
        elif place in given or len(dict(pairs)) < len(pairs):
            raise Refused(f"{space.axis} {space.values[place]}, or a field of it, is given twice")
        else:
            given[place] = fields
    if not given:
        raise Refused(f"no row is for one of these values of {space.axis}: {list(space.values)}")
    return given


def _place(space: Space, name: Any) -> int | None:
    """Models write 3, "3", "size 3", "size_3" and "3x3"."""
    if not isinstance(name, str | int | float):
        return None
    text = str(name).lower().removeprefix(space.axis.lower()).lstrip(" _=:")[:100]
    if square := re.fullmatch(r"([0-9]+) ?[x×*] ?\1", text):
        text = square[1]
    for place, value in enumerate(space.values):
        if str(value).lower() in (text, str(name).lower()) or _number(text) == value:
            return place
    return None


def _row(space: Space, fields: dict[str, Any], before: Row, repairs: list[str]) -> Row:
    label, row = space.label(before), dict(before)
    share = _number(written := fields.pop(SHARE, None))
    if share is None:
        raise Refused(f"{SHARE} of {label} is {_shown(written)}, which is not a finite number")
    if share < 0:
        repairs.append(f"{label}: {SHARE} {share:g} is negative, so it is 0")
    row[SHARE] = max(0.0, share)
    for knob in space.knobs:
        written = fields.pop(knob.name, None)
        value, why = _turned(knob, written)
        row[knob.name] = before[knob.name] if value is None else value
        if why:
            now = "stays as it was" if value is None else f"is {value}"
            repairs.append(f"{label}: {knob.name} {_shown(written)} {why}, so it {now}")
    if fields:
        repairs.append(f"{label}: ignored {_shown(list(fields))}, which may not be turned")
    return row


def _turned(knob: Knob, written: Any) -> tuple[Any, str]:
    """The knob's value, or None, and what was wrong with the written one."""
    if written is None:
        return None, "is missing"
    if knob.choices:
        match = [choice for choice in knob.choices if choice == written]
        return (match[0], "") if match else (None, f"is not {knob.in_words()}")
    number, why = _number(written), ""
    if number is None:
        return None, "is not a finite number"
    if knob.high <= 1 and 2 <= number <= 100:
        number, why = number / 100, "reads as a percentage"
    if not knob.low <= number <= knob.high:
        why = f"is outside {knob.low} to {knob.high}"
    elif not isclose(number, knob.nearest(number)):
        why = f"is not a multiple of {knob.step}"
    return knob.nearest(number), why


def _normalised(config: Config, repairs: list[str]) -> Config:
    total = sum(row[SHARE] for row in config)
    if not 0 < total < 1e15:
        raise Refused(f"the values of {SHARE} sum to {total:g}, and must sum to 1")
    if not isclose(total, 1):
        kind = ", as percentages do" if 95 <= total <= 105 else ""
        repairs.append(f"the values of {SHARE} sum to {total:g}{kind}, so they were scaled to 1")
    return [{**row, SHARE: round(row[SHARE] / total, 9)} for row in config]


def _number(written: Any) -> float | None:
    if isinstance(written, str) and (match := _NUMBER.fullmatch(written[:100])):
        return float(match[1]) / (100 if match[2] else 1)
    if isinstance(written, int | float) and not isinstance(written, bool) and isfinite(written):
        return float(written)
    return None


def _shown(written: Any) -> str:
    return f"{written:g}" if isinstance(written, float) else reprlib.repr(written)
