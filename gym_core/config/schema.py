"""The config's keys, and their short forms."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator

from gym_core.agents.agent import AgentSettings
from gym_core.contracts.settings import Settings
from gym_core.contracts.task import Levels
from gym_core.errors import canonical
from gym_core.plugins.registry import Permit
from gym_core.workers.limits import Limits

Block = dict[str, Any]
"""`kind`, and that plugin's settings."""


class Wandb(Settings):
    project: str = Field("gym-core", min_length=1, description="The W&B project.")
    entity: str | None = Field(None, description="A team or a user; by default, the account's.")
    group: str | None = Field(None, description="Gathers runs, such as one config's seeds.")
    name: str | None = Field(None, description="By default, the run folder's.")
    tags: tuple[str, ...] = Field((), description="Labels to filter runs by.")


class Logging(Settings):
    tensorboard: bool = Field(False, description="Write event files to the run's tensorboard/.")
    wandb: Wandb | None = Field(None, description="Log to Weights & Biases; true for the defaults.")

    @field_validator("wandb", mode="before")
    @classmethod
    def _switch(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value


class Chat(Settings):
    system: str | None = Field(None, description="With none, the model's template may add its own.")
    template: str | None = Field(
        None,
        min_length=1,
        description="In place of the model's own: `plain`, Jinja text, or a file of it.",
    )
    template_kwargs: dict[str, Any] = Field(
        default_factory=dict, description="For the chat template, as in {enable_thinking: false}."
    )
    opens_think: bool | None = Field(
        None, description="Whether a template that gym-core cannot see leaves the reasoning open."
    )


def _unset(value: Any) -> bool:
    return not value


class EnvironmentEntry(Settings):
    name: str = Field(description="An environment's name, a suite or a glob.")
    id: str | None = Field(
        None, description="Keys the seeds, windows and metrics. By default, the name."
    )
    settings: dict[str, Any] = Field(
        default_factory=dict, description="Fixed when the environment is built."
    )
    params: dict[str, Any] = Field(default_factory=dict, description="Pins knobs at every level.")
    weight: float | None = Field(
        None,
        ge=0.001,
        le=1000,
        exclude_if=_unset,
        description="Its share of training's draws, relatively; 1 beside others that give one.",
    )
    levels: Levels | None = Field(
        None, description="Use only these of its levels. The run counts them from 0."
    )
    allow: tuple[Permit, ...] = Field(
        (),
        description="failing: a glob takes those that fail `check` too, and one that is known to "
        "pay wrong answers may be named. "
        "executing: those that run the model's text as Python may be used.",
    )
    sandbox: bool | None = Field(
        None,
        exclude_if=lambda value: value is None,
        description="Import and run it only in the sandbox. By default, true if a model wrote it.",
    )
    tools: list[str | dict[str, Any]] | None = Field(
        None, exclude_if=_unset, description="For the model to call, as in [python, {mcp: URL}]."
    )
    agent: AgentSettings | None = Field(
        None, exclude_if=_unset, description="Your own program, which answers by calling the model."
    )
    max_turns: int | None = Field(
        None, ge=1, le=1000, exclude_if=_unset, description="With tools or an agent; usually 16."
    )


class BenchmarkEntry(EnvironmentEntry):
    samples: int | None = Field(None, ge=1, le=4096, description="In place of eval.samples.")
    temperature: float | None = Field(None, ge=0, le=100, description="In place of eval's.")
    top_p: float | None = Field(None, gt=0, le=1, description="In place of eval's.")
    max_tokens: int | None = Field(
        None, ge=1, le=2**24, description="In a response; by default, the trainer's limit."
    )


class Eval(Settings):
    every: int = Field(
        10, ge=0, le=10**9, description="Steps between evaluations; 0 for the ends of stages only."
    )
    problems: int = Field(64, ge=1, le=100_000, description="For each environment.")
    levels: Levels = Field((0, 4), description="One level, or [lowest, highest].")
    temperature: float = Field(0.0, ge=0, le=100, description="0 is greedy; 1 with samples.")
    top_p: float = Field(1.0, gt=0, le=1, description="The share of probability to sample from.")
    samples: int = Field(1, ge=1, le=4096, description="Responses to each problem.")
    environments: list[EnvironmentEntry] | None = Field(
        None, min_length=1, description="By default, those trained on."
    )
    benchmark: str | None = Field(None, description="An environment whose benchmark is the set.")
    benchmarks: list[BenchmarkEntry] = Field(
        default_factory=list, description="Named sets, each scored whole beside that one."
    )


class Config(Settings):
    extends: str | None = Field(
        None, exclude=True, description="A config file or a bundled example that this one changes."
    )
    seed: int = Field(
        0, ge=-(2**63), lt=2**64, description="Fixes the problems, sampling and LoRA's start."
    )
    model: str | None = Field(None, description="A Hugging Face model's name, or a folder.")
    plugins: list[str] = Field(
        default_factory=list, description="Python files of plugins, or folders that `write` made."
    )
    chat: Chat = Field(default_factory=Chat, description="How a prompt becomes a chat.")
    environments: list[EnvironmentEntry] = Field(min_length=1, description="What to train on.")
    curriculum: list[Block] = Field(min_length=1, description="One, or a list to run in order.")
    hints: bool = Field(True, description="Begin some replies for the model, where it solves none.")
    reward: Block = Field(
        default_factory=lambda: {"kind": "rlve"}, description="What a verdict is worth."
    )
    eval: Eval = Field(default_factory=Eval, description="The held-out problems.")
    trainer: Block = Field(description="What updates the model.")
    limits: Limits = Field(
        default_factory=Limits.usual, description="Time and memory in workers, and errors."
    )
    logging: Logging = Field(default_factory=Logging, description="TensorBoard and W&B.")
    sample_groups: Annotated[int, Field(ge=0, le=10**6)] | Literal["all"] = Field(
        1, description="How many groups of each step rollouts.jsonl keeps, or `all`."
    )

    @property
    def confined(self) -> list[str]:
        """The names and globs of the entries that say `sandbox: true`."""
        entries = (*self.environments, *(self.eval.environments or ()), *self.eval.benchmarks)
        return [entry.name for entry in entries if entry.sandbox]

    @field_validator("extends")
    @classmethod
    def _already_applied(cls, value: str | None) -> None:
        if value is not None:
            raise ValueError("goes in the config itself, and cannot be an override")

    @field_validator("sample_groups", mode="wrap")
    @classmethod
    def _count_or_all(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        with suppress(ValidationError):
            if not isinstance(value, bool):
                return validate(canonical(value) if isinstance(value, str) else value)
        raise ValueError(f"should be a number from 0 to 1,000,000, or `all`, not {value!r:.40}")


def expand(data: Mapping[str, Any]) -> dict[str, Any]:
    """Write out the short forms: a name for a block, an item for a list, an empty section."""
    full = {key: value for key, value in data.items() if value is not None}
    if isinstance(full.get("reward"), list | tuple):
        full["reward"] = {"kind": "sum", "parts": full["reward"]}
    for key in ("reward", "trainer"):
        if key in full:
            full[key] = _named(full[key], "kind")
    if isinstance(full.get("plugins"), str):
        full["plugins"] = [full["plugins"]]
    if "curriculum" in full:
        full["curriculum"] = _listed(full["curriculum"], "kind")
    if "environments" in full:
        full["environments"] = _listed(full["environments"], "name")
    for key in ("environments", "benchmarks"):
        if isinstance(section := full.get("eval"), Mapping) and section.get(key):
            full["eval"] = {**section, key: _listed(section[key], "name")}
    if isinstance(section, Mapping) and section.get("benchmarks", ()) is None:
        full["eval"] = {**section, "benchmarks": []}
    return full


def _named(value: Any, key: str) -> Any:
    return {key: value} if isinstance(value, str) else value


def _listed(value: Any, key: str) -> list[Any]:
    return [_named(item, key) for item in (value if isinstance(value, list | tuple) else [value])]
