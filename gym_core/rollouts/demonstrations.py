"""Responses to imitate: a solver's reference, or the turns of an expert's episode."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Self

from gym_core.contracts.dynamics import Episode
from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Demonstration
from gym_core.contracts.rollout import Request
from gym_core.errors import RunError, Unsolved
from gym_core.parse import answers


@dataclass(frozen=True)
class Trajectory:
    request: Request
    """The first turn."""
    actions: Sequence[str]

    @classmethod
    def of_expert(cls, request: Request) -> Self:
        try:
            return cls(request, list(episode_of(request).expert_actions()))
        except Unsolved as error:
            raise RunError(f"the expert cannot finish {request.task}: {error}") from None

    def turns(self) -> list[tuple[Request, str]]:
        """Each turn's request, with the action taken."""
        turns, request = [], self.request
        for action in self.actions:
            turns.append((request, action))
            request = request.at(episode_of(request).act(action))
        return turns

    def demonstrations(self) -> list[Demonstration]:
        return [Demonstration(request, answers.wrap(action)) for request, action in self.turns()]


def demonstration(environment: Environment[Any, Any], request: Request) -> Demonstration:
    """The reference, checked; in steps, one turn of the expert's episode."""
    if request.episode:
        return Random(request.seed).choice(Trajectory.of_expert(request).demonstrations())
    try:
        response = environment.reference(request.problem)
    except Unsolved as error:
        raise RunError(f"no reference to imitate for {request.task}: {error}") from None
    if response is None:
        raise RunError(f"no reference to imitate for {request.task}")
    verdict = environment.score(request.problem, response)
    if verdict.status != "correct":
        raise RunError(f"the reference for {request.task} is {verdict.status}: {verdict.message}")
    return Demonstration(request, response)


def episode_of(request: Request) -> Episode:
    if request.episode is None:
        raise RunError(f"{request.task} is not played in steps")
    return request.episode
