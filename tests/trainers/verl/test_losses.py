"""The local trainer's objective against verl's own functions, on random batches."""

from random import Random

import numpy as np
import pytest
import torch
from verl.trainer.ppo import core_algos
from verl.utils.config import omega_conf_to_dataclass

from gym_core import Group, Reply, Rollout, Setup, Task, Verdict
from gym_core_local import objective
from gym_core_verl import hardware, hydra_config
from gym_core_verl.settings import VerlSettings

LONGEST = 12


@pytest.fixture(scope="module", params=["grpo", "dapo"])
def configured(request):
    settings = VerlSettings(
        algorithm=request.param, gpus=0, kl=0.3, max_response_tokens=LONGEST, overlong_tokens=4
    )
    config = hydra_config.compose(settings, Setup("m", {}, 0, {}), hardware.choose(settings), "m")
    return settings, omega_conf_to_dataclass(config.actor_rollout_ref.actor)


def random_groups(rng):
    """A rollout's prompt is its row of the batch. Some groups are uniform."""
    rows = iter(range(1000))

    def rollout(reward):
        length = rng.randint(1, LONGEST)
        reply = Reply("", length, prompt_ids=(next(rows),), response_ids=(0,) * length)
        return Rollout((reply,), Verdict.correct(), reward)

    size = rng.randint(2, 8)
    choices = [rng.sample([-1, -0.5, 0, 0.3, 1], rng.randint(1, 5)) for _ in range(6)]
    return [Group(Task("t"), tuple(rollout(rng.choice(c)) for _ in range(size))) for c in choices]


@pytest.mark.parametrize("seed", range(20))
def test_advantages_losses_and_gradients_equal_verls(configured, seed):
    settings, actor = configured
    groups = random_groups(Random(seed))
    rollouts = [rollout for group in groups for rollout in group.rollouts]
    lengths = torch.tensor([rollout.tokens for rollout in rollouts])
    mask = torch.arange(LONGEST) < lengths[:, None]
    torch.manual_seed(seed)
    old, reference = -3 * torch.rand(2, *mask.shape, dtype=torch.float64)
    new = (old + torch.randn_like(old)).requires_grad_()  # far enough to meet every clip

    rewards = torch.zeros_like(old)
    rewards[:, 0] = old.new_tensor([settings.shaped_reward(rollout) for rollout in rollouts])
    uids = np.array([place for place, group in enumerate(groups) for _ in group.rollouts])
    advantages, _ = core_algos.compute_grpo_outcome_advantage(rewards, mask, uids)
    theirs, _ = core_algos.compute_policy_loss_vanilla(
        old, new, advantages, mask, actor.loss_agg_mode, actor
    )
    divergence = core_algos.kl_penalty(new, reference, actor.kl_loss_type)
    theirs = theirs + actor.kl_loss_coef * core_algos.agg_loss(
        divergence, mask, actor.loss_agg_mode
    )

    terms, ours = objective.terms(groups, settings), 0
    assert len(terms) == len(rollouts)
    for term in terms:
        at = (term.prompt[0], slice(len(term.response)))
        assert term.advantage == pytest.approx(advantages[at][0].item(), abs=1e-5)
        losses = objective.policy_loss(new[at], old[at], term.advantage, settings.clip)
        losses = losses + settings.kl * objective.kl_estimate(new[at], reference[at])
        ours = ours + term.weight * losses.sum()
    assert ours.item() == pytest.approx(theirs.item(), abs=1e-5)
    gradients = (torch.autograd.grad(loss, new)[0] for loss in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=0)
