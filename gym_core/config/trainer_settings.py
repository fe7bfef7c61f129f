"""The settings that all trainers share, so that changing `kind` is a one-word change."""

from collections.abc import Sequence
from math import cos, pi
from statistics import fmean
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from gym_core.contracts.rollout import REWARD_FLOOR, Group, Rollout
from gym_core.contracts.settings import Settings

_ROOM_TO_ANSWER = 8
_MEMORY = ("micro_batch", "generation_batch", "gradient_checkpointing", "max_prompt_tokens")
COSTS = {
    "flops": "FLOPs",
    "tokens": "generated tokens",
    "prompt_tokens": "prompt tokens",
    "trained_tokens": "trained tokens",
    "seconds": "seconds of training",
}
"""The measures of a run's cost, in words. Each is also a budget in the `trainer` block."""

Algorithm = Literal[
    "dapo", "grpo", "dr_grpo", "rloo", "gspo", "cispo", "raft", "maxrl", "batch_baseline"
]
Baseline = Literal["mean", "leave_one_out", "batch", "none"]
Scale = Literal["group", "batch", "mean", "none"]
Ratio = Literal["token", "sequence"]
Clipping = Literal["dual", "ppo", "weight"]
Averaging = Literal["tokens", "rollouts", "constant"]


class Objective(NamedTuple):
    """The defaults are GRPO's. Each part is also a key of the `trainer` block."""

    baseline: Baseline = "mean"
    scale: Scale = "group"
    ratio: Ratio = "token"
    clipping: Clipping = "dual"
    clip_low: float = 0.2
    clip_high: float | None = None
    averaging: Averaging = "rollouts"
    refill: bool = False
    overlong: bool = False
    failure_weight: float | None = None


PRESETS: dict[str, Objective] = {
    "grpo": Objective(),
    "dapo": Objective(clip_high=0.28, averaging="tokens", refill=True, overlong=True),
    "dr_grpo": Objective(scale="none", averaging="constant"),
    "rloo": Objective("leave_one_out", "none", averaging="tokens"),
    "gspo": Objective(ratio="sequence", clipping="ppo", clip_low=3e-4, clip_high=4e-4),
    "cispo": Objective(
        clipping="weight", clip_low=1, clip_high=4, averaging="tokens", refill=True, overlong=True
    ),
    "raft": Objective("none", "none", failure_weight=0),
    "maxrl": Objective(scale="mean", averaging="tokens"),
    "batch_baseline": Objective("batch", "none"),
}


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

    algorithm: Algorithm = Field("dapo", description="A preset of the objective's parts.")
    steps: int = Field(100, ge=1, le=10**9, description="Of an RL stage that sets none.")
    tokens: int | None = Field(
        None,
        ge=1,
        le=10**15,
        description="RL ends with the step that reaches this many generated tokens.",
    )
    flops: float | None = Field(None, gt=0, le=1e30, description="The same, in the run's FLOPs.")
    seconds: float | None = Field(None, gt=0, le=1e9, description="The same, in its steps' time.")
    prompt_tokens: int | None = Field(
        None, ge=1, le=10**15, description="The same, in all the tokens of prompts that RL reads."
    )
    trained_tokens: int | None = Field(
        None, ge=1, le=10**15, description="The same, in all the tokens of its updates."
    )
    prompts: int = Field(8, ge=1, le=65536, description="Groups in a step.")
    rollouts: int = Field(
        default_factory=lambda given: 1 if given.get("algorithm") == "batch_baseline" else 8,
        ge=1,
        le=1024,
        description="Responses in a group: 8, or 1 under batch_baseline.",
    )
    temperature: float = Field(1.0, gt=0, le=100, description="For rollouts.")
    top_p: float = Field(1.0, gt=0, le=1, description="The share of probability to sample from.")
    top_k: int | None = Field(None, ge=1, le=2**24, description="The likeliest tokens to keep.")
    max_prompt_tokens: int = Field(2048, ge=1, le=2**24, description="Never truncated.")
    max_response_tokens: int = Field(1024, ge=1, le=2**24, description="Cut off here.")
    thinking_tokens: int | None = Field(
        None, ge=1, le=2**24, description="Reasoning that is still open here is closed."
    )

    learning_rate: float = Field(2e-6, ge=0, description="AdamW's, at its peak.")
    warmup_steps: int = Field(0, ge=0, le=10**9, description="Of each stage, as the rate rises.")
    decay: Literal["none", "linear", "cosine"] = Field(
        "none", description="How the rate then falls, over the stage's steps."
    )
    decay_to: float = Field(0.0, ge=0, le=1, description="The share of the rate that it falls to.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's.")
    max_grad_norm: float = Field(1.0, gt=0, description="Gradients are clipped to it.")
    updates_per_step: int = Field(1, ge=1, le=65536, description="They share its groups.")

    baseline: Baseline | None = Field(None, description="What is taken from a reward.")
    scale: Scale | None = Field(None, description="What an advantage is divided by.")
    ratio: Ratio | None = Field(None, description="Whose probability ratio a token takes.")
    clipping: Clipping | None = Field(None, description="How the ratio is bounded.")
    averaging: Averaging | None = Field(None, description="What the loss is averaged over.")
    refill: bool | None = Field(None, description="Draw more groups in place of uniform ones.")
    overlong: bool | None = Field(None, description="Penalise responses near the limit.")
    failure_weight: float | None = Field(
        None, ge=0, le=1000, description="Multiplies the advantage of a rollout that is not right."
    )
    advantage: dict[str, Any] | None = Field(None, description="A plugin, for baseline and scale.")
    loss: dict[str, Any] | None = Field(None, description="A plugin, in place of the clipping.")
    clip_low: float = Field(
        default_factory=lambda given: PRESETS[given.get("algorithm", "dapo")].clip_low,
        gt=0,
        le=1,
        description="How far the ratio may fall.",
    )
    clip_high: float | None = Field(None, gt=0, description="How far the ratio may rise.")
    kl: float = Field(0.0, ge=0, description="The weight of the KL term.")
    entropy_bonus: float = Field(0.0, ge=0, description="The weight of the policy's entropy.")
    observation_loss: float = Field(
        0.0, ge=0, description="The weight of the cross-entropy of an episode's observations."
    )
    mask_cut_off: bool = Field(False, description="Leave cut-off rollouts out of the loss.")
    importance_cap: float | None = Field(
        None, ge=1, description="Weigh tokens by the trainer's odds over the sampler's, up to this."
    )
    reward_floor: float = Field(
        REWARD_FLOOR, ge=0, description="A group whose rewards differ by no more is uniform."
    )
    lora: Lora | None = Field(None, description="true, or the adapters' settings.")

    draw_prompts: int | None = Field(
        None, ge=1, le=65536, description="With refill: groups drawn at a time."
    )
    max_refills: int = Field(3, ge=0, le=1000, description="With refill: further draws in a step.")
    overlong_tokens: int | None = Field(
        None, ge=0, le=2**24, description="How many of the last allowed tokens are penalised."
    )
    overlong_penalty: float = Field(1.0, ge=0, description="The penalty at the limit.")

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

    @field_validator(
        "advantage", "loss", mode="before", json_schema_input_type=str | dict[str, Any] | None
    )
    @classmethod
    def _named(cls, value: Any) -> Any:
        return {"kind": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.updates_per_step > self.prompts:
            raise ValueError("updates_per_step cannot exceed prompts: each update takes a share")
        alone = self.objective.baseline in ("batch", "none") and not self.advantage
        if self.rollouts == 1 and not (alone and self.objective.scale in ("batch", "none")):
            raise ValueError(
                "a group of one rollout cannot be compared within itself; give `rollouts` of 2 or "
                "more, or `algorithm: batch_baseline`"
            )
        if self.objective.refill and self._compares_groups:
            raise ValueError("this objective compares groups with each other, so set refill: false")
        if self.overlong_zone > self.max_response_tokens:
            raise ValueError("overlong_tokens cannot exceed max_response_tokens")
        thinking = self.thinking_tokens
        if thinking and thinking + _ROOM_TO_ANSWER > self.max_response_tokens:
            raise ValueError(
                f"thinking_tokens must leave {_ROOM_TO_ANSWER} of max_response_tokens to answer in"
            )
        if self.advantage and (self.baseline or self.scale):
            raise ValueError("an `advantage` takes the place of `baseline` and `scale`; give one")
        if self.loss and self.clipping:
            raise ValueError("a `loss` takes the place of `clipping`; give one")
        if self.decay_to and self.decay == "none":
            raise ValueError("`decay_to` is where a `decay` ends, so give that too")
        return self

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        """Whether a resumed run may have another value at this key of the block."""
        return key[0] in ("steps", *COSTS, "save_every", "keep", "gpus", "nodes", *_MEMORY)

    @property
    def budgets(self) -> dict[str, float]:
        return {name: budget for name in COSTS if (budget := getattr(self, name))}

    @property
    def names_objective(self) -> bool:
        """Whether the block says how rewards become advantages, or how groups are filled."""
        keys = {"algorithm", "baseline", "scale", "advantage", "loss", "refill", "draw_prompts"}
        return any(getattr(self, key) for key in keys & self.model_fields_set)

    def informative(self, groups: Sequence[Group]) -> list[bool]:
        """Say which of a step's groups carry signal."""
        rewards = [each.reward for group in groups if not group.failed for each in group.rollouts]
        if not (rewards and self._compares_groups):
            return [group.informative for group in groups]
        mean = fmean(rewards)
        return [
            not group.failed and any(abs(r.reward - mean) > group.floor for r in group.rollouts)
            if group.baseline is None
            else group.informative
            for group in groups
        ]

    @property
    def _compares_groups(self) -> bool:
        return self.objective.baseline == "batch" or self.rollouts == 1

    @property
    def objective(self) -> Objective:
        """The preset, with any part that is set in its place."""
        given = {name: getattr(self, name) for name in Objective._fields}
        return PRESETS[self.algorithm]._replace(**{k: v for k, v in given.items() if v is not None})

    @property
    def most_groups(self) -> int:
        """The most groups that one step may draw."""
        if not self.objective.refill:
            return self.prompts
        return (1 + self.max_refills) * (self.draw_prompts or self.prompts)

    @property
    def clip(self) -> tuple[float, float]:
        """How far the probability ratio may fall and rise."""
        return self.clip_low, self.objective.clip_high or self.clip_low

    def rate_share(self, step: int, steps: int) -> float:
        """Return the share of the peak rate at step 0, 1, 2 and so on of a stage of `steps`."""
        if step < self.warmup_steps:
            return (step + 1) / self.warmup_steps
        through = (step - self.warmup_steps) / max(1, steps - self.warmup_steps)
        left = {"none": 1, "linear": 1 - through, "cosine": (1 + cos(pi * through)) / 2}
        return self.decay_to + (1 - self.decay_to) * left[self.decay]

    @property
    def overlong_zone(self) -> int:
        """How many of the last allowed tokens are penalised. DAPO's paper takes a fifth."""
        if not self.objective.overlong:
            return 0
        return (
            self.max_response_tokens // 5 if self.overlong_tokens is None else self.overlong_tokens
        )

    def shaped_reward(self, rollout: Rollout) -> float:
        """Take DAPO's overlong punishment off, which grows linearly over the last tokens."""
        zone = self.overlong_zone
        excess = max(turn.tokens for turn in rollout.turns) - (self.max_response_tokens - zone)
        if not zone or excess <= 0:
            return rollout.reward
        return rollout.reward - self.overlong_penalty * excess / zone
