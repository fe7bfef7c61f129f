"""An expert's episodes: the solver's, or those in a user's file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from gym_core import answers
from gym_core.contracts.environment import Environment
from gym_core.contracts.episode import Episode
from gym_core.contracts.policy import Demonstration, Request
from gym_core.errors import InputError, RunError, Unsolved
from gym_core.jsonl import field, map_lines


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


class Recorded(NamedTuple):
    environment: Environment[Any, Any]
    problem: Any
    actions: list[str]


def read_trajectories(
    file: str, environment_of: Callable[[str], Environment[Any, Any]]
) -> list[Recorded]:
    """Lines with `env`, `problem` and `actions`, each checked by replay."""

    def replayed(line: dict[str, Any]) -> Recorded:
        environment = environment_of(field(line, "env", str, "text"))
        problem = environment.load(field(line, "problem", dict, "a JSON object"))
        actions = field(line, "actions", list, "a list of texts")
        episode = environment.episode(problem)
        for step, action in enumerate(actions, 1):
            if not isinstance(action, str):
                raise InputError(f"step {step} must be text")
            if episode.over:
                why = "is solved" if episode.solved else "has no action or turn left"
                raise InputError(f"step {step} comes after the end: the episode {why}")
            episode = episode.act(action)
            if episode.refusal:
                raise InputError(f"step {step}, {action[:80]!r}, is illegal: {episode.refusal}")
        if not (actions and episode.solved):
            raise InputError(f"the goal is not reached after the last step, step {len(actions)}")
        return Recorded(environment, problem, [" ".join(action.split()) for action in actions])

    if recorded := [each for _, each in map_lines(file, replayed)]:
        return recorded
    raise InputError(f"{file} holds no trajectories")


def episode_of(request: Request) -> Episode:
    if request.episode is None:
        raise RunError(f"{request.task} is not played in steps")
    return request.episode
