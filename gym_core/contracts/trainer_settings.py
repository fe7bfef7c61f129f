"""The settings that all trainers share, so that changing `kind` is a one-word change."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from gym_core.contracts.rollout import Rollout
from gym_core.contracts.settings import Settings

_RESOURCES = (
    "save_every",
    "keep",
    "gpus",
    "nodes",
    "micro_batch",
    "generation_batch",
    "gradient_checkpointing",
    "max_prompt_tokens",
)


class Lora(Settings):
    rank: int = Field(16, ge=1, le=4096, description="Of each adapter.")
    alpha: int = Field(32, ge=1, le=65536, description="An adapter is scaled by alpha / rank.")
    modules: tuple[str, ...] | None = Field(
        None, description="By default, all linear layers but the head."
    )


class Keep(Settings):
    last: int = Field(1, ge=1, le=10**6, description="The most recent checkpoints.")
    best: int = Field(0, ge=0, le=10**6, description="Those with the highest held-out accuracy.")


class TrainerSettings(Settings):
    placement: ClassVar[tuple[str, ...]] = ("gpus", "nodes")
    """The keys that say where a run runs. A resume does not take them from the stored config."""

    algorithm: Literal["dapo", "grpo"] = Field("dapo", description="The RL objective.")
    steps: int = Field(100, ge=1, le=10**9, description="Of an RL stage that sets none.")
    tokens: int | None = Field(
        None,
        ge=1,
        le=10**15,
        description="RL ends with the step that reaches this many generated tokens.",
    )
    prompts: int = Field(8, ge=1, le=65536, description="Groups in a step.")
    rollouts: int = Field(8, ge=2, le=1024, description="Responses in a group.")
    temperature: float = Field(1.0, gt=0, le=100, description="For rollouts.")
    max_prompt_tokens: int = Field(2048, ge=1, le=2**24, description="Never truncated.")
    max_response_tokens: int = Field(1024, ge=1, le=2**24, description="Cut off here.")

    learning_rate: float = Field(2e-6, ge=0, description="Constant, for AdamW.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's.")
    max_grad_norm: float = Field(1.0, gt=0, description="Gradients are clipped to it.")
    updates_per_step: int = Field(1, ge=1, le=65536, description="They share its groups.")
    clip_low: float = Field(0.2, gt=0, lt=1, description="How far the ratio may fall.")
    clip_high: float | None = Field(None, gt=0, description="How far the ratio may rise.")
    kl: float = Field(0.0, ge=0, description="The weight of the KL term.")
    lora: Lora | None = Field(None, description="true, or the adapters' settings.")

    draw_prompts: int | None = Field(
        None, ge=1, le=65536, description="DAPO: groups drawn at a time."
    )
    max_refills: int = Field(3, ge=0, le=1000, description="DAPO: further draws in a step.")
    overlong_tokens: int | None = Field(
        None, ge=0, le=2**24, description="DAPO: how many of the last allowed tokens are penalised."
    )
    overlong_penalty: float = Field(1.0, ge=0, description="DAPO: the penalty at the limit.")

    save_every: int = Field(
        10, ge=0, le=10**9, description="Steps between checkpoints; 0 for the ends of stages only."
    )
    keep: Keep = Field(default_factory=Keep, description="Checkpoints; a number is the last few.")
    gpus: int | None = Field(None, ge=0, le=1024, description="On each node; 0 for the CPU.")
    nodes: int = Field(1, ge=1, le=4096, description="Machines, for verl.")
    precision: Literal["auto", "fp32", "bf16"] = Field(
        "auto", description="auto is bf16 on a GPU that has it, else fp32."
    )
    micro_batch: int = Field(8, ge=1, le=2**20, description="Sequences in a pass.")
    generation_batch: int = Field(64, ge=1, le=2**20, description="Decoded at once.")
    gradient_checkpointing: bool | Literal["auto"] = Field(
        "auto", description="Makes activations again in the backward pass, to save memory."
    )

    @field_validator("lora", mode="before", json_schema_input_type=Lora | bool | None)
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    @field_validator("keep", mode="before", json_schema_input_type=Keep | int)
    @classmethod
    def _last_few(cls, value: Any) -> Any:
        return {"last": value} if isinstance(value, int) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.updates_per_step > self.prompts:
            raise ValueError("updates_per_step cannot exceed prompts: each update takes a share")
        if self.overlong_zone > self.max_response_tokens:
            raise ValueError("overlong_tokens cannot exceed max_response_tokens")
        return self

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        """Whether a resumed run may have another value at this key of the block."""
        return key[0] in ("steps", "tokens", *_RESOURCES)

    @property
    def clip(self) -> tuple[float, float]:
        """How far the probability ratio may fall and rise."""
        usual = 0.28 if self.algorithm == "dapo" else self.clip_low
        return self.clip_low, self.clip_high or usual

    @property
    def overlong_zone(self) -> int:
        """How many of the last allowed tokens are penalised. DAPO's paper takes a fifth."""
        if self.algorithm != "dapo":
            return 0
        return (
            self.max_response_tokens // 5 if self.overlong_tokens is None else self.overlong_tokens
        )

    def shaped_reward(self, rollout: Rollout) -> float:
        """DAPO's soft overlong punishment, which grows linearly over the last allowed tokens."""
        zone = self.overlong_zone
        excess = max(turn.tokens for turn in rollout.turns) - (self.max_response_tokens - zone)
        if not zone or excess <= 0:
            return rollout.reward
        return rollout.reward - self.overlong_penalty * excess / zone
