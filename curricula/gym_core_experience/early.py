"""What `iwm`, `self_reflection` and `star` share: data that is made at the expert's states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field, model_validator

from gym_core import (
    Context,
    Demonstration,
    Endpoint,
    EndpointSettings,
    Environment,
    Forecast,
    InputError,
    Policy,
    TrainerSettings,
)
from gym_core.experience import Recipe, build, read_examples
from gym_core_experience.imitation import Imitation, ImitationSettings

_USUAL_DEMONSTRATIONS = 100


class FixedSetSettings(ImitationSettings):
    @model_validator(mode="before")
    @classmethod
    def _fixed_set(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and not (
            data.get("demonstrations") or data.get("trajectories")
        ):
            return {**data, "demonstrations": _USUAL_DEMONSTRATIONS}
        return data


class BranchingSettings(FixedSetSettings):
    alternatives: int = Field(3, ge=1, le=64, description="Other actions at each state.")
    max_illegal: int = Field(1, ge=0, le=10**9, description="How many of them may be illegal.")
    proposals: Literal["policy", "random", "admissible"] = Field(
        "policy", description="Where they come from."
    )
    hide_tool: bool = Field(False, description="The policy proposes without the expert's tool.")


class WriterSettings(FixedSetSettings):
    """Of the model that writes reflections or summaries."""

    steps: int = Field(200, ge=1, le=10**9, description="Supervised steps.")
    endpoint: EndpointSettings | None = Field(None, description="The writer; else the policy.")
    max_tokens: int = Field(256, ge=1, le=2**24, description="In what it writes.")
    min_kept: float = Field(
        0.2, ge=0, le=1, description="The run stops if a smaller share passes the filters."
    )

    @classmethod
    def may_change(cls, key: tuple[str | int, ...]) -> bool:
        reach = key[0] == "endpoint" and EndpointSettings.may_change(key[1:])
        return reach or super().may_change(key)


class EarlyExperience(Imitation):
    settings: WriterSettings

    def __init__(
        self, settings: WriterSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        for id, environment in environments.items():
            if not environment.in_steps:
                fix = (
                    "give it `settings: {mode: steps}`"
                    if environment.dynamics or environment.simulator
                    else "it has no dynamics"
                )
                raise InputError(f"early experience needs {id} played in steps, and {fix}")
        super().__init__(settings, environments)

    def inherit(self, state: Mapping[str, Any], ids: Sequence[str]) -> None:
        """The parent's data is of other environments or settings, so it is built again."""
        self.state = {**state, "reported": False, "build": state.get("build", 0) + 1}

    def forecast(self, steps: int, trainer: TrainerSettings, turns: int) -> Forecast:
        settings = self.settings
        if not isinstance(settings, BranchingSettings) or settings.proposals != "policy":
            return Forecast(steps)
        replies = self.most_states(turns) * settings.alternatives
        return Forecast(steps, tokens=replies * trainer.max_response_tokens)

    def writer(self, context: Context) -> Policy:
        endpoint = self.settings.endpoint
        if context.simulated and not endpoint:
            raise InputError(
                "the simulated learner cannot write reflections or summaries; give an endpoint"
            )
        return Endpoint(endpoint) if endpoint else context.policy

    def with_writing(self, forecast: Forecast, texts: int) -> Forecast:
        """Add the texts to a forecast, if the policy writes them."""
        if self.settings.endpoint:
            return forecast
        length = self.settings.max_tokens
        return replace(forecast, tokens=forecast.tokens + texts * length, longest_reply=length)

    def most_states(self, turns: int) -> int:
        return turns * (self.settings.demonstrations or len(self._recorded))

    def examples(self, context: Context, recipe: Recipe, *names: str) -> list[Demonstration]:
        """The named data sets. They are built once, and kept with the checkpoint."""
        settings, kept = self.settings, None if context.rehearsal else self.settings.min_kept
        recipe = replace(recipe, max_tokens=self.settings.max_tokens, min_kept=kept)
        folder = context.folder / f"experience-{context.seed + self.state.get('build', 0):x}"
        if isinstance(settings, BranchingSettings):
            asks = settings.proposals == "policy" and not context.simulated
            recipe = replace(
                recipe,
                alternatives=settings.alternatives,
                max_illegal=settings.max_illegal,
                proposer=context.policy if asks else None,
                uniform=settings.proposals == "admissible",
                hide_tool=settings.hide_tool,
            )
        trajectory, count = self.trajectories(context)
        with context.progress("branching") as progress:
            report = build(folder, trajectory, count, recipe, progress)
        if not self.state.setdefault("reported", False):
            self.state["reported"] = True
            context.log("experience", report)
        first = trajectory(0).request
        return [each for name in names for each in read_examples(folder / f"{name}.jsonl", first)]
