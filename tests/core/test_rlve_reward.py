import pytest

from gym_core import Rollout, Verdict
from gym_core.plugins.rewards import Rlve


@pytest.mark.parametrize(
    ("verdict", "reward"),
    [
        (Verdict("malformed", failures=("parse",)), -1),
        (Verdict("invalid"), -0.5),
        (Verdict("wrong"), 0),
        (Verdict("wrong", 0.25), 0.25),
        (Verdict("suboptimal", 0.75), 0.75),
        (Verdict("correct", 1), 1),
    ],
)
def test_the_reward_is_the_papers(verdict, reward):
    assert Rlve(Rlve.Settings()).value(Rollout((), verdict), None) == reward
