"""The engineer's settings, and the paper's variants as sets of context modules."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from gym_core import CurriculumSettings, EndpointSettings

Module = Literal["failures", "guidelines", "history", "initial_config", "summary", "training"]
Value = bool | int | float | str

VARIANTS: dict[str, tuple[Module, ...]] = {
    "v1": ("failures",),
    "v2": ("failures", "guidelines"),
    "v3": ("failures", "guidelines", "history", "initial_config"),
    "v4": ("failures", "guidelines", "history"),
    "v5": ("failures", "guidelines", "history", "summary"),
    "v6": ("failures", "guidelines", "history", "training"),
}
_LETTERS = {"f": "failures", "g": "guidelines", "h": "history", "s": "summary", "t": "training"}
MAX_ROWS = 64


class EngineerSettings(CurriculumSettings):
    rounds: int = Field(3, ge=1, le=1000)
    instances: int = Field(4000, ge=1, le=1_000_000)
    epochs: int = Field(2, ge=1, le=1000)
    validation: int = Field(32, ge=1, le=10_000)

    axis: str | None = None
    values: tuple[Value, ...] | None = Field(None, min_length=1, max_length=MAX_ROWS)
    knobs: dict[str, tuple[Value, ...] | None] | None = None
    level: int = Field(0, ge=0)
    initial: tuple[dict[str, Any], ...] | None = None

    engineer: Literal["checkpoint", "initial", "endpoint", "none"] = "checkpoint"
    endpoint: EndpointSettings | None = None
    variant: tuple[Module, ...] = VARIANTS["v6"]
    training_details: Literal["bookkeeping", "full"] = "bookkeeping"
    constrain: Literal["always", "retries", "never"] = "always"
    retries: int = Field(2, ge=0, le=20)
    max_tokens: int = Field(2048, ge=16)
    temperature: float = Field(0.7, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and data.get("endpoint"):
            return {"engineer": "endpoint", **data}
        return data

    @field_validator("variant", mode="before")
    @classmethod
    def _modules(cls, value: Any) -> Any:
        if isinstance(value, str):
            if value.lower() not in VARIANTS:
                raise ValueError("should be v1 to v6, or a list of modules such as [F, G]")
            return VARIANTS[value.lower()]
        if isinstance(value, list | tuple):
            return [_LETTERS.get(name := str(each).lower(), name) for each in value]
        return value

    @field_validator("knobs", mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        names = [value] if isinstance(value, str) else value
        return dict.fromkeys(map(str, names)) if isinstance(names, list | tuple) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.engineer == "endpoint") != (self.endpoint is not None):
            raise ValueError("`engineer: endpoint` and `endpoint: {url: …, model: …}` go together")
        if "initial_config" in self.variant and "history" not in self.variant:
            raise ValueError("the module initial_config is a part of history; list that too")
        return self

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        reach = key[0] == "endpoint" and EndpointSettings.may_change(key[1:])
        return reach or key[0] == "rounds" or super().may_change(key)
