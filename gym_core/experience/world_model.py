"""Implicit world modelling: from a state and an action to the next observation."""

from dataclasses import replace

from gym_core.contracts.policy import Demonstration, Request
from gym_core.experience.trajectories import episode_of

SYSTEM = "You are the game. Given its state and an action, write what the player observes next."


def transition(request: Request, action: str) -> Demonstration:
    episode = episode_of(request)
    messages = (
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": f"{episode.view}\nAction: {action}"},
    )
    asked = replace(request, messages=messages, episode=None)
    return Demonstration(asked, episode.act(action).observation)
