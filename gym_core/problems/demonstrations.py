"""Responses to imitate: a solver's reference, or the turns of an expert's episode."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Self

from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Demonstration
from gym_core.contracts.rollout import Request
from gym_core.episodes.episode import Episode
from gym_core.episodes.play import next_turn
from gym_core.errors import RunError, Unsolved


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

    def turns(self, *, branching: bool = False) -> list[tuple[Request, str]]:
        """Return each turn's request and action. For `branching`, each keeps a simulator."""
        turns, request = [], self.request
        for action in self.actions:
            turns.append((request, action))
            episode = episode_of(request)
            keeps = branching and episode.game.opening.copies
            request = next_turn(request, (episode.branch() if keeps else episode).act(action))
        return turns

    def demonstrations(self) -> list[Demonstration]:
        return [imitated(*turn) for turn in self.turns()]


def imitated(request: Request, action: str, reasons: str = "") -> Demonstration:
    response = episode_of(request).response_for(action)
    return Demonstration(request, f"{reasons}\n{response}" if reasons else response)


def demonstration(environment: Environment[Any, Any], request: Request) -> Demonstration:
    """Return the checked reference or, in steps, one turn of the expert's episode."""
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
