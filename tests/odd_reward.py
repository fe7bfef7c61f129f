from gym_core import Reward


class Odd(Reward):
    """It has state, and tells a random model's responses apart."""

    def value(self, rollout, state):
        return rollout.correct + (sum(rollout.turns[0].text.encode()) + (state or 0)) % 2 / 4

    def update(self, state, groups):
        return (state or 0) + 1
