"""Implicit world modelling (arXiv 2510.08558)."""

from dataclasses import replace
from random import Random

from pydantic import Field

from gym_core import Context, Imitate, InputError, Task, parse
from gym_core.experience import Recipe, Trajectory, transition
from gym_core_experience.early import BranchingSettings, EarlyExperience


class WorldModelSettings(BranchingSettings):
    steps: int = Field(200, ge=2, le=10**9, description="Of both stages together.")
    validation: int = Field(16, ge=0, le=10_000, description="Episodes for next-state accuracy.")


class WorldModelling(EarlyExperience):
    """One epoch of predicting what actions do, then imitation. `steps` counts both."""

    Settings = WorldModelSettings
    settings: WorldModelSettings

    def validation_tasks(self, seed: int) -> list[Task]:
        rng = Random(f"{seed}:validation")
        ids = rng.choices(self.ids, k=0 if self._recorded else self.settings.validation)
        return [Task(id, rng.choice(self._levels[id])) for id in ids]

    def next_stage(self, context: Context) -> Imitate | None:
        if context.round > self.state.setdefault("measured", 0):
            self.state["measured"] = context.round
            self._measure(context)
        if context.round > 1:
            return None
        transitions = self.examples(context, Recipe(), "iwm")
        epoch = -(-len(transitions) // self.settings.batch)
        if epoch >= context.steps:
            raise InputError(
                f"an epoch of the {len(transitions):,} transitions takes {epoch} steps, which "
                f"leaves none of the {context.steps} to imitate; raise the steps or the batch"
            )
        if context.round == 0:
            return self.epochs(context, epoch, transitions)
        return self.epochs(
            context, context.steps - epoch, self.examples(context, Recipe(), "expert")
        )

    def _measure(self, context: Context) -> None:
        """Exact matches on new problems, after a random admissible action at each expert state."""
        cases = []
        for first in context.validation_requests(self.validation_tasks(context.seed)):
            for request, _ in Trajectory.of_expert(first).turns():
                assert request.episode
                dynamics, state = request.episode.dynamics, request.episode.state
                cases.append(
                    transition(request, dynamics.random_action(state, Random(request.seed)))
                )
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
