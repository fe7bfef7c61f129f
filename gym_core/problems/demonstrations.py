"""Responses to imitate: a solver's reference, or the turns of an expert's episode."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Self

from gym_core.contracts.environment import Environment
from gym_core.contracts.policy import Demonstration
from gym_core.contracts.rollout import Request
from gym_core.episodes.episode import Episode
from gym_core.episodes.play import Play, next_turn
from gym_core.errors import RunError, Unsolved


@dataclass(frozen=True)
class Trajectory:
    request: Request
    """The first turn."""
    actions: Sequence[str]
    played: Sequence[Request] = field(default=(), compare=False, repr=False)
    """Each turn's request, where the episode was seen as it was played."""

    @classmethod
    def of_expert(cls, request: Request) -> Self:
        requests, actions = [(play := Play(request)).request or request], []
        if play.verdict:
            raise RunError(f"{request.task} did not start: {play.verdict.message}")
        try:
            for action, episode in episode_of(requests[0]).expert_turns():
                actions.append(action)
                requests.append(next_turn(requests[-1], episode))
        except Unsolved as error:
            raise RunError(f"the expert cannot finish {request.task}: {error}") from None
        return cls(requests[0], actions, requests[:-1])

    def turns(self, *, branching: bool = False) -> list[tuple[Request, str]]:
        """Return each turn's request and action. For `branching`, each keeps a simulator."""
        if self.played and not branching:
            return list(zip(self.played, self.actions, strict=True))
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
    if environment.in_steps:
        return Random(request.seed).choice(Trajectory.of_expert(request).demonstrations())
    try:
        response = environment.reference(request.problem)
    except Unsolved as error:
        raise RunError(f"no reference to imitate for {request.task}: {error}") from None
    if response is None:
        raise RunError(f"no reference to imitate for {request.task}")
    if environment.waits_to_verify:  # a judge may find a flaw in the best of references
        return Demonstration(request, response)
    verdict = environment.score(request.problem, response)
    if verdict.status != "correct":
        raise RunError(f"the reference for {request.task} is {verdict.status}: {verdict.message}")
    return Demonstration(request, response)


def episode_of(request: Request) -> Episode:
    if request.episode is None:
        raise RunError(f"{request.task} is not played in steps")
    return request.episode
