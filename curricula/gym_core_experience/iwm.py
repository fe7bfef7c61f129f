"""Implicit world modelling (arXiv 2510.08558)."""

from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from gym_core import (
    Context,
    Demonstration,
    Forecast,
    Imitate,
    InputError,
    OutOfBudget,
    Task,
    TrainerSettings,
    parse,
)
from gym_core.experience import Recipe, Trajectory, transition
from gym_core_experience.early import BranchingSettings, EarlyExperience


class WorldModelSettings(BranchingSettings):
    steps: int = Field(200, ge=2, le=10**9, description="Of both stages together.")
    validation: int = Field(16, ge=0, le=10_000, description="Episodes for next-state accuracy.")
    share: float | None = Field(
        None, gt=0, lt=1, description="Mix transitions in, as this share of each batch."
    )
    weight: float = Field(1.0, gt=0, le=100, description="Of their loss, beside the actions'.")
    target: Literal["next", "copy"] = Field(
        "next", description="`copy` is a control: it repeats the present observation."
    )

    @model_validator(mode="after")
    def _can_mix(self) -> Self:
        if self.share is None and self.weight != 1:
            raise ValueError("`weight` is for mixing, so give a `share` too")
        if self.share and not 0 < round(self.share * self.batch) < self.batch:
            raise ValueError("a batch needs room for both kinds; change `share`, or raise `batch`")
        return self

    def shrunk(self) -> dict[str, Any]:
        return {**super().shrunk(), "validation": min(self.validation, 1)}


class WorldModelling(EarlyExperience):
    """One epoch of predicting what actions do, then imitation. `steps` counts both."""

    Settings = WorldModelSettings
    settings: WorldModelSettings

    def validation_tasks(self, seed: int) -> list[Task]:
        rng = Random(f"{seed}:validation")
        ids = rng.choices(self.ids, k=0 if self._recorded else self.settings.validation)
        return [Task(id, rng.choice(self._levels[id])) for id in ids]

    def forecast(self, steps: int, trainer: TrainerSettings, turns: int) -> Forecast:
        """A predicted state is taken to be no longer than a prompt."""
        usual, stages = super().forecast(steps, trainer, turns), 1 if self.settings.share else 2
        predicted = stages * self.settings.validation * turns * trainer.max_prompt_tokens
        return replace(usual, stages=stages, tokens=usual.tokens + predicted)

    def next_stage(self, context: Context) -> Imitate | None:
        if context.round > self.state.setdefault("measured", 0):
            self.state["measured"] = context.round
            self._measure(context)
        if context.round > (0 if self.settings.share else 1):
            return None
        recipe = Recipe(copy=self.settings.target == "copy")
        transitions = self.examples(context, recipe, "iwm")
        if self.settings.share:
            return self._mixed(context, transitions, self.examples(context, recipe, "expert"))
        epoch = -(-len(transitions) // self.settings.batch)
        if epoch >= context.steps:
            raise InputError(
                f"an epoch of the {len(transitions):,} transitions takes {epoch} steps, which "
                f"leaves none of the {context.steps} to imitate; raise the steps or the batch"
            )
        if context.round == 0:
            return self.epochs(context, epoch, transitions)
        return self.epochs(context, context.steps - epoch, self.examples(context, recipe, "expert"))

    def _mixed(
        self, context: Context, transitions: list[Demonstration], expert: list[Demonstration]
    ) -> Imitate:
        """Each kind counts by its own mean, or long observations would outweigh short actions."""
        settings = self.settings
        size = round((settings.share or 0) * settings.batch)
        seeing = self.epochs(context, context.steps, transitions, size)
        acting = self.epochs(context, context.steps, expert, settings.batch - size)

        def batch(step: int) -> list[Demonstration]:
            seen, acted = seeing.batch(step), acting.batch(step)
            lengths = [sum(len(each.response) + 1 for each in part) for part in (seen, acted)]
            weight = settings.weight * lengths[1] / lengths[0]
            return [*acted, *(replace(each, weight=weight) for each in seen)]

        return Imitate(context.steps, batch, settings.learning_rate)

    def _measure(self, context: Context) -> None:
        """Exact matches on new problems, after a random admissible action at each expert state."""
        cases = []
        for first in context.validation_requests(self.validation_tasks(context.seed)):
            for request, _ in Trajectory.of_expert(first).turns():
                assert request.episode
                with suppress(OutOfBudget):  # a simulator need not list its actions
                    action = request.episode.random_action(Random(request.seed))
                    cases.append(transition(request, action))
        if context.simulated or not cases:
            return
        # A token has at least one byte, so this leaves room for the right reply.
        limit = max(len(case.response.encode()) for case in cases) + 1
        replies = context.policy.stream(replace(c.request, max_tokens=limit) for c in cases)
        matches = [
            parse.outside_reasoning(reply.text).split() == cases[place].response.split()
            for place, reply in replies
            if not reply.error
        ]
        context.log("world_model", {"transitions": len(matches), "correct": sum(matches)})
