"""What a judge looks for: one text to rate by, or criteria that are each met or not."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

MAX_CRITERIA = 100
_TEXT, _WEIGHT = ("text", "criterion", "description"), ("weight", "points")


@dataclass(frozen=True)
class Criterion:
    text: Annotated[str, Field(description="A statement that is true of a reply, or false.")]
    weight: Annotated[float, Field(description="A negative one marks a fault.")] = 1.0


def read_rubric(written: Any) -> str | tuple[Criterion, ...]:
    """Take criteria as texts, as `{text: weight}`, or as HealthBench and others store them."""
    if isinstance(written, str):
        return written.strip()
    if isinstance(written, Mapping):
        whole = any(key in written for key in _TEXT)
        written = [written] if whole else [{text: weight} for text, weight in written.items()]
    if not isinstance(written, list | tuple) or len(written) > MAX_CRITERIA:
        raise ValueError(f"a rubric is a text, or a list of at most {MAX_CRITERIA} criteria")
    criteria = tuple(map(_criterion, written))
    if criteria and all(each.weight <= 0 for each in criteria):
        raise ValueError("a rubric needs a criterion with a positive weight")
    return criteria


def _criterion(written: Any) -> Criterion:
    text, weight = written, 1.0
    if isinstance(written, Criterion):
        return written
    if isinstance(written, Mapping) and (keys := [key for key in _TEXT if key in written]):
        weights = (written[key] for key in _WEIGHT if written.get(key) is not None)
        text, weight = written[keys[0]], next(weights, 1.0)
    elif isinstance(written, Mapping) and len(written) == 1:
        ((text, weight),) = written.items()
    numeric = type(weight) in (int, float) and isfinite(weight)
    if not (isinstance(text, str) and text.strip() and numeric):
        raise ValueError(f"a criterion is a text, with a number as its weight, not {written!r:.80}")
    return Criterion(text.strip(), float(weight))


Rubric = Annotated[
    str | tuple[Criterion, ...],
    BeforeValidator(read_rubric, json_schema_input_type=str | list[Any] | dict[str, Any]),
]
