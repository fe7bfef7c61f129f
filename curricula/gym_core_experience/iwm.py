"""Implicit world modelling (arXiv 2510.08558)."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from gym_core import (
    Context,
    Demonstration,
    Environment,
    Forecast,
    Imitate,
    InputError,
    OutOfBudget,
    Task,
    TrainerSettings,
    parse,
)
from gym_core.experience import Recipe, Trajectory, has_summaries, transition
from gym_core_experience.early import BranchingSettings, EarlyExperience, WriterSettings


class WorldModelSettings(WriterSettings, BranchingSettings):
    steps: int = Field(200, ge=2, le=10**9, description="Of both stages together.")
    validation: int = Field(16, ge=0, le=10_000, description="Episodes for next-state accuracy.")
    share: float | None = Field(
        None, gt=0, lt=1, description="Mix transitions in, as this share of each batch."
    )
    weight: float = Field(1.0, gt=0, le=100, description="Of their loss, beside the actions'.")
    target: Literal["next", "copy"] = Field(
        "next", description="`copy` is a control: it repeats the present observation."
    )
    summaries: Literal["environment", "model"] | None = Field(
        None, description="Predict a summary of the observation, which this one writes."
    )

    @model_validator(mode="after")
    def _can_mix(self) -> Self:
        if self.share is None and self.weight != 1:
            raise ValueError("`weight` is for mixing, so give a `share` too")
        if self.share and not 0 < round(self.share * self.batch) < self.batch:
            raise ValueError("a batch needs room for both kinds; change `share`, or raise `batch`")
        if self.endpoint and self.summaries != "model":
            raise ValueError("an `endpoint` writes summaries, so give `summaries: model` too")
        return self

    def shrunk(self) -> dict[str, Any]:
        return {**super().shrunk(), "validation": min(self.validation, 1)}


class WorldModelling(EarlyExperience):
    """One epoch of predicting what actions do, then imitation. `steps` counts both."""

    Settings = WorldModelSettings
    settings: WorldModelSettings

    def __init__(
        self, settings: WorldModelSettings, environments: Mapping[str, Environment[Any, Any]]
    ) -> None:
        super().__init__(settings, environments)
        for id, each in environments.items() if settings.summaries == "environment" else ():
            if not has_summaries(each):
                raise InputError(f"{id} writes none, so give `model`", ("summaries",))

    def validation_tasks(self, seed: int) -> list[Task]:
        rng = Random(f"{seed}:validation")
        # A model's summary has no one right wording to be matched with.
        unmeasured = self._recorded or self.settings.summaries == "model"
        ids = rng.choices(self.ids, k=0 if unmeasured else self.settings.validation)
        return [Task(id, rng.choice(self._levels[id])) for id in ids]

    def forecast(self, steps: int, trainer: TrainerSettings, turns: int) -> Forecast:
        """A predicted state is taken to be no longer than a prompt."""
        usual, stages = super().forecast(steps, trainer, turns), 1 if self.settings.share else 2
        predicted = stages * self.settings.validation * turns * trainer.max_prompt_tokens
        whole = replace(usual, stages=stages, tokens=usual.tokens + predicted)
        if self.settings.summaries != "model":
            return whole
        return self.with_writing(whole, self.most_states(turns) * (1 + self.settings.alternatives))

    def next_stage(self, context: Context) -> Imitate | None:
        if context.round > self.state.setdefault("measured", 0):
            self.state["measured"] = context.round
            self._measure(context)
        if context.round > (0 if self.settings.share else 1):
            return None
        who = self.settings.summaries
        summaries = self.writer(context) if who == "model" else who
        recipe = Recipe(copy=self.settings.target == "copy", summaries=summaries)
        transitions = self.examples(context, recipe, "iwm")
        if context.rehearsal and not transitions:  # a stand-in's summaries are all dropped
            transitions = self.examples(context, recipe, "expert")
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
        cases, summarised = [], self.settings.summaries == "environment"
        for first in context.validation_requests(self.validation_tasks(context.seed)):
            for request, _ in Trajectory.of_expert(first).turns():
                assert request.episode
                with suppress(OutOfBudget):  # a simulator need not list its actions
                    action = request.episode.random_action(Random(request.seed))
                    cases.append(transition(request, action, summarised=summarised))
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
