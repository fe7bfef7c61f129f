"""Values worked by hand from the formulas of GRPO (arXiv 2402.03300) and DAPO (2503.14476)."""

from math import log

import pytest
import torch

from gym_core import Reply, Rollout, TrainerSettings, Verdict
from gym_core_local import objective


def test_an_advantage_is_the_reward_standardised_within_its_group():
    # The mean is 1/4, and the sample deviation 1/2.
    assert objective.advantages([1, 0, 0, 0]) == pytest.approx([1.5, -0.5, -0.5, -0.5], abs=1e-5)
    assert objective.advantages([0.1] * 3) == [0, 0, 0]


@pytest.mark.parametrize(
    ("algorithm", "advantage", "losses"),
    [
        ("grpo", 2, [-1.0, -2.0, -2.4, -2.4, -2.4]),
        ("dapo", 2, [-1.0, -2.0, -2.5, -2.56, -2.56]),
        ("dapo", -2, [1.6, 2.0, 2.5, 3.0, 6.0]),
    ],
)
def test_the_ratio_is_clipped_only_where_that_is_pessimistic(algorithm, advantage, losses):
    new, clip = (
        torch.tensor([0.5, 1, 1.25, 1.5, 5]).log(),
        TrainerSettings(algorithm=algorithm).clip,
    )
    assert objective.policy_loss(new, torch.zeros(5), advantage, clip).tolist() == pytest.approx(
        losses
    )


def test_the_kl_estimate():
    new, reference = torch.tensor([0.25, 0.5]).log(), torch.tensor([0.5, 0.5]).log()
    assert objective.kl_estimate(new, reference).tolist() == pytest.approx([1 - log(2), 0])


@pytest.mark.parametrize(
    ("algorithm", "tokens", "reward"),
    [("dapo", 50, 1), ("dapo", 80, 1), ("dapo", 85, 0.75), ("dapo", 100, 0), ("grpo", 100, 1)],
)
def test_overlong_shaping_falls_linearly_over_the_last_fifth(algorithm, tokens, reward):
    settings = TrainerSettings(algorithm=algorithm, max_response_tokens=100)
    rollout = Rollout((Reply("", tokens),), Verdict.correct(), 1.0)
    assert settings.shaped_reward(rollout) == reward
