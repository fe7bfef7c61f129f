from typing import Any

from gym_core import Reward, Rollout

_PENALTIES = {"malformed": -1.0, "invalid": -0.5}


class Rlve(Reward):
    """The reward of RLVE (arXiv 2511.07317)."""

    def value(self, rollout: Rollout, state: Any) -> float:
        return _PENALTIES.get(rollout.verdict.status, rollout.verdict.score)
