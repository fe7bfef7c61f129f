"""The engineer's settings, and the paper's variants as sets of context modules."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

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
_Variant = Literal[Module, "F", "G", "H", "S", "T", "v1", "v2", "v3", "v4", "v5", "v6"]
MAX_ROWS = 64


def _by_name(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: [v] if isinstance(v, Value) else v for name, v in value.items()}
    names = [value] if isinstance(value, str) else value
    return dict.fromkeys(map(str, names)) if isinstance(names, list | tuple) else value


_Written = list[str] | dict[str, list[Value] | None] | None
Knobs = Annotated[
    dict[str, tuple[Value, ...] | None] | None,
    BeforeValidator(_by_name, json_schema_input_type=_Written),
    Field(description="The params that it may turn: names, or each with its range or choices."),
]


class EngineerSettings(CurriculumSettings):
    rounds: int = Field(3, ge=0, le=1000, description="Round 0 included; 0 for `mirror` alone.")
    instances: int = Field(4000, ge=1, le=1_000_000, description="New problems in a round.")
    epochs: int = Field(2, ge=1, le=1000, description="Passes over a round's problems.")
    validation: int = Field(32, ge=1, le=10_000, description="Problems for each row.")

    axis: str | None = Field(None, description="The param that tells the rows apart.")
    values: tuple[Value, ...] | None = Field(
        None, min_length=1, max_length=MAX_ROWS, description="The axis's value in each row."
    )
    knobs: Knobs = None
    level: int = Field(0, ge=0, le=1000, description="Where the other params come from.")
    initial: tuple[dict[str, Any], ...] | None = Field(
        None, description="Round 0's rows; by default, random."
    )

    engineer: Literal["checkpoint", "initial", "endpoint", "rule", "none"] = Field(
        "checkpoint", description="Who writes each round's mix."
    )
    endpoint: EndpointSettings | None = Field(None, description="A served model, as the engineer.")
    mirror: bool = Field(False, description="First test whether it follows evidence at all.")
    variant: tuple[Module, ...] = Field(
        VARIANTS["v6"], description="What it is told: v1 to v6, or modules by name or letter."
    )
    training_details: Literal["bookkeeping", "full"] = Field(
        "bookkeeping", description="full adds the objective and the reward."
    )
    constrain: Literal["always", "retries", "never"] = Field(
        "always", description="When replies are decoded under the mix's schema."
    )
    retries: int = Field(2, ge=0, le=20, description="Further replies after a refusal.")
    max_tokens: int = Field(2048, ge=16, le=2**24, description="In the engineer's reply.")
    temperature: float = Field(0.7, ge=0, le=100, description="For the engineer's reply.")

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and data.get("endpoint"):
            return {"engineer": "endpoint", **data}
        return data

    @field_validator("variant", mode="before", json_schema_input_type=list[_Variant])
    @classmethod
    def _modules(cls, value: Any) -> Any:
        written = value if isinstance(value, list | tuple) else [value]
        names = [str(each).strip().lower().replace("-", "_") for each in written]
        if len(names) == 1 and names[0] in VARIANTS:
            return VARIANTS[names[0]]
        modules = [_LETTERS.get(name, name) for name in names]
        if not set(modules) <= set(get_args(Module)):
            raise ValueError("should be v1 to v6, or a list of modules such as [F, G]")
        return modules

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.engineer == "endpoint") != (self.endpoint is not None):
            raise ValueError("`engineer: endpoint` and `endpoint: {url: …, model: …}` go together")
        if not (self.rounds or self.mirror):
            raise ValueError("`rounds: 0` trains nothing, and is only for `mirror: true`")
        if self.mirror and self.engineer == "none":
            raise ValueError("`mirror` tests an engineer, and `engineer: none` has none")
        if "initial_config" in self.variant and "history" not in self.variant:
            raise ValueError("the module initial_config is a part of history; list that too")
        return self

    def shrunk(self) -> dict[str, Any]:
        return {"rounds": min(self.rounds, 2), "validation": 1, "retries": min(self.retries, 1)}

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        reach = key[0] == "endpoint" and EndpointSettings.may_change(key[1:])
        return reach or key[0] == "rounds" or super().may_change(key)
