"""Gymnasium's Taxi as a gym-core environment, by replay.

gym-core --plugin examples/taxi.py play taxi
"""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

import gymnasium

from gym_core import Environment, Params, Replayed

ACTIONS = ("south", "north", "east", "west", "pick up", "drop off")


@dataclass(frozen=True)
class Fare:
    seed: int


class Driving(Replayed[Fare]):
    partly_observed = False

    def reset(self, problem: Fare) -> tuple[Any, Any, Any]:
        env = gymnasium.make("Taxi-v4", disable_env_checker=True)
        return env, *env.reset(seed=problem.seed)

    def goal(self, problem: Fare) -> str:
        return f"Drive the passenger to the destination. The actions are {', '.join(ACTIONS)}."

    def describe(self, env: Any, observation: Any, info: Any) -> str:
        taxi = env.unwrapped
        row, column, passenger, destination = map(int, taxi.decode(observation))
        where = "in the taxi" if passenger == len(taxi.locs) else f"at {taxi.locs[passenger]}"
        return (
            f"The taxi is at {row, column}. The passenger is {where}, and bound for "
            f"{taxi.locs[destination]}."
        )

    def choices(self, env: Any, observation: Any, info: Any) -> Mapping[str, Any]:
        return {name: number for number, name in enumerate(ACTIONS) if info["action_mask"][number]}

    def won(self, env: Any, observation: Any, info: Any) -> bool:
        return True  # Taxi terminates only on delivery

    def turns(self, problem: Fare) -> int:
        return 40


class Taxi(Environment[Params, Fare]):
    """Fetch a passenger and deliver them."""

    dynamics = Driving()
    max_difficulty = 0

    def params(self, difficulty: int) -> Params:
        return Params()

    def generate(self, params: Params, rng: Random) -> Fare:
        return Fare(rng.getrandbits(31))
