"""Self-reflection (arXiv 2510.08558), and STaR, which is that paper's baseline for it."""

from typing import ClassVar

from pydantic import Field

from gym_core import Context, Forecast, Imitate, TrainerSettings
from gym_core.experience import Recipe
from gym_core_experience.early import BranchingSettings, EarlyExperience, WriterSettings


class ReasonSettings(WriterSettings):
    temperature: float = Field(0.7, ge=0, le=100, description="For the reflections.")


class ReflectionSettings(ReasonSettings, BranchingSettings):
    pass


class SelfReflection(EarlyExperience):
    """One stage on the expert's actions, mixed with the same actions after an explanation."""

    Settings: ClassVar[type[ReasonSettings]] = ReflectionSettings
    settings: ReasonSettings

    def forecast(self, steps: int, trainer: TrainerSettings, turns: int) -> Forecast:
        return self.with_writing(super().forecast(steps, trainer, turns), self.most_states(turns))

    def next_stage(self, context: Context) -> Imitate | None:
        if context.round:
            return None
        recipe = Recipe(
            writer=self.writer(context),
            temperature=self.settings.temperature,
            star=not isinstance(self.settings, BranchingSettings),
        )
        examples = self.examples(context, recipe, "expert", "reflection")
        return self.epochs(context, context.steps, examples)


class Star(SelfReflection):
    """The explanations are written from the state alone, and kept if they end in the action."""

    Settings = ReasonSettings
