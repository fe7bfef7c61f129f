"""Self-reflection (arXiv 2510.08558), and STaR, which is that paper's baseline for it."""

from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from gym_core import (
    Context,
    Endpoint,
    EndpointSettings,
    Forecast,
    Imitate,
    InputError,
    TrainerSettings,
)
from gym_core.experience import Recipe
from gym_core_experience.early import BranchingSettings, EarlyExperience, FixedSetSettings


class WriterSettings(FixedSetSettings):
    steps: int = Field(200, ge=1, le=10**9, description="Supervised steps.")
    endpoint: EndpointSettings | None = Field(
        None, description="Writes the reflections; by default the policy does."
    )
    max_tokens: int = Field(256, ge=1, le=2**24, description="In a reflection.")
    temperature: float = Field(0.7, ge=0, le=100, description="For the reflections.")
    min_kept: float = Field(
        0.2, ge=0, le=1, description="The run stops if a smaller share passes the filters."
    )

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        reach = key[0] == "endpoint" and EndpointSettings.may_change(key[1:])
        return reach or super().may_change(key)


class ReflectionSettings(WriterSettings, BranchingSettings):
    pass


class SelfReflection(EarlyExperience):
    """One stage on the expert's actions, mixed with the same actions after an explanation."""

    Settings: ClassVar[type[WriterSettings]] = ReflectionSettings
    settings: WriterSettings

    def forecast(self, steps: int, trainer: TrainerSettings, turns: int) -> Forecast:
        usual, length = super().forecast(steps, trainer, turns), self.settings.max_tokens
        if self.settings.endpoint:
            return usual
        written = self.most_states(turns) * length
        return replace(usual, tokens=usual.tokens + written, longest_reply=length)

    def next_stage(self, context: Context) -> Imitate | None:
        if context.round:
            return None
        settings = self.settings
        if context.simulated and not settings.endpoint:
            raise InputError("the simulated learner cannot write reflections; give an endpoint")
        recipe = Recipe(
            writer=Endpoint(settings.endpoint) if settings.endpoint else context.policy,
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
            min_kept=None if context.rehearsal else settings.min_kept,
            star=not isinstance(settings, BranchingSettings),
        )
        examples = self.examples(context, recipe, "expert", "reflection")
        return self.epochs(context, context.steps, examples)


class Star(SelfReflection):
    """The explanations are written from the state alone, and kept if they end in the action."""

    Settings = WriterSettings
