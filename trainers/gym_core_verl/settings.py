"""What the `verl` trainer takes beyond the shared settings."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from gym_core import TrainerSettings

MAX_MODEL_LEN = "actor_rollout_ref.rollout.max_model_len"

# Overrides that change memory, speed or logging, and not what is learned.
_RESOURCE_ENDINGS = (
    "_offload",
    "offload_policy",
    "_parallel_size",
    "max_token_len_per_gpu",
    "enable_gradient_checkpointing",
    "gpu_memory_utilization",
    "max_model_len",
    "max_num_batched_tokens",
    "max_num_seqs",
    "enforce_eager",
    "use_fused_kernels",
    "kv_cache_memory_bytes",
    "num_workers",
    "num_data_storage_units",
    "trainer.logger",
    "project_name",
    "experiment_name",
)
_GPU_KERNEL_ENDINGS = (
    "attn_implementation",
    "use_remove_padding",
    "use_torch_compile",
    "use_liger",
)
_OBJECTIVE_WORDS = ("algorithm.", "loss", "entropy_coeff", "clip_ratio", "distillation")
_OWN_OBJECTIVE = (
    "baseline",
    "scale",
    "ratio",
    "clipping",
    "averaging",
    "advantage",
    "loss",
    "entropy_bonus",
    "observation_loss",
    "mask_cut_off",
    "importance_cap",
    "carry_steps",
)
_USUAL_CAP = 2.0


class VerlSettings(TrainerSettings):
    placement: ClassVar[tuple[str, ...]] = ("gpus", "nodes", "rollout", "cpu_ranks", "address")

    rollout: Literal["auto", "vllm", "transformers"] = Field(
        "auto", description="What generates: auto is vllm on GPUs, and transformers on CPUs."
    )
    cpu_ranks: int = Field(2, ge=1, le=256, description="FSDP ranks on a node with no GPU.")
    address: str | None = Field(None, min_length=1, description="A Ray cluster: auto or HOST:PORT.")
    carry_steps: int = Field(
        0, ge=0, le=1000, description="For how many steps an unfinished group may be carried over."
    )
    overrides: dict[str, Any] = Field(
        default_factory=dict, description="Any other key of verl's config, dotted or nested."
    )

    @field_validator("overrides", mode="before")
    @classmethod
    def _dotted(cls, value: Any) -> Any:
        return dict(_leaves(value or {})) if isinstance(value, Mapping | None) else value

    @model_validator(mode="after")
    def _runnable(self) -> Self:
        if self.address and not re.fullmatch(r"auto|[^/\s]+:[0-9]{1,5}", self.address):
            raise ValueError("address is `auto` or HOST:PORT, given on one of the cluster's nodes")
        if self.address and self.gpus is None:
            raise ValueError("with an address, set gpus to how many each node should give")
        if self.carry_steps and self.in_flight <= self.prompts:
            raise ValueError("with carry_steps, draw_prompts must exceed prompts: that many run")
        if key := self.objective_override:
            ours = [name for name in _OWN_OBJECTIVE if getattr(self, name)]
            ours += ["failure_weight"] * (self.failure_weight is not None)
            if ours or self.algorithm not in ("grpo", "dapo"):
                raise ValueError(
                    f"the override {key} hands the objective to verl's own functions, which know "
                    f"nothing of {ours[0] if ours else self.algorithm}; use one or the other"
                )
        return self

    @property
    def objective_override(self) -> str | None:
        """With one, verl's own advantage and loss run in place of ours."""
        return next(
            (k for k in self.overrides if any(word in k for word in _OBJECTIVE_WORDS)), None
        )

    def override(self, key: str) -> Any:
        return self.overrides.get(key, self.overrides.get(f"+{key}"))

    @property
    def overrides_for_cpus(self) -> dict[str, Any]:
        """Without those for the GPUs' memory and kernels, and for loggers. The context stays."""
        return {
            key: value
            for key, value in self.overrides.items()
            if key.endswith(MAX_MODEL_LEN)
            or not (self.may_change(("overrides", key)) or key.endswith(_GPU_KERNEL_ENDINGS))
        }

    @property
    def most_groups(self) -> int:
        if not self.carry_steps:
            return super().most_groups
        return self.in_flight * (1 + self.max_refills * self.objective.refill)

    @property
    def in_flight(self) -> int:
        """How many groups are generated at once, where some are carried over."""
        return self.draw_prompts or 2 * self.prompts

    @property
    def corrected(self) -> Self:
        """A carried rollout was sampled in part by older weights, so it needs a correction."""
        wanted = self.carry_steps and not self.importance_cap
        return self.model_copy(update={"importance_cap": _USUAL_CAP}) if wanted else self

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        if key[0] == "overrides":
            name = str(key[1]).lstrip("+")
            return name.endswith(_RESOURCE_ENDINGS) or name.startswith("ray_kwargs.")
        return key[0] in cls.placement or super().may_change(key)


def _leaves(mapping: Mapping[Any, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value
