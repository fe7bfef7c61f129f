"""Each preset against verl's own functions, on random batches."""

from random import Random

import numpy as np
import pytest
import torch
from verl.trainer.ppo import core_algos, rollout_corr_helper
from verl.utils.config import omega_conf_to_dataclass

from gym_core import Group, Reply, Request, Rollout, Setup, Task, Verdict
from gym_core_models import credit, objective
from gym_core_verl import hardware, hydra_config
from gym_core_verl.settings import VerlSettings

LONGEST = 12
# verl's advantage, whether that is divided by the deviation, its loss, its mean, and the clips.
RECIPES = {
    "grpo": ("grpo", True, "vanilla", "seq-mean-token-mean", (0.2, 0.2)),
    "dapo": ("grpo", True, "vanilla", "token-mean", (0.2, 0.28)),
    "dr_grpo": ("grpo", False, "vanilla", "seq-mean-token-sum-norm", (0.2, 0.2)),
    "rloo": ("rloo", False, "vanilla", "token-mean", (0.2, 0.2)),
    "gspo": ("grpo", True, "gspo", "seq-mean-token-mean", (3e-4, 4e-4)),
    "cispo": ("grpo", True, "cispo", "token-mean", (1, 4)),
}
EXTRAS = {"kl": 0.3, "entropy_bonus": 0.1, "importance_cap": 2}


@pytest.fixture(scope="module", params=RECIPES)
def configured(request):
    lengths = {"max_response_tokens": LONGEST, "overlong_tokens": 4}
    settings = VerlSettings(algorithm=request.param, gpus=0, **EXTRAS, **lengths)
    config = hydra_config.compose(settings, Setup("m", {}, 0, {}), hardware.choose(settings), "m")
    return settings, omega_conf_to_dataclass(config.actor_rollout_ref.actor)


def random_groups(rng):
    """Some are uniform."""

    def rollout(reward):
        return Rollout((Reply("", rng.randint(1, LONGEST)),), Verdict.correct(), reward)

    size = rng.randint(2, 8)
    choices = [rng.sample([-1, -0.5, 0, 0.3, 1], rng.randint(1, 5)) for _ in range(6)]
    return [
        Group(Request((), task=Task("t")), tuple(rollout(rng.choice(c)) for _ in range(size)))
        for c in choices
    ]


@pytest.mark.parametrize("seed", range(10))
def test_advantages_losses_and_gradients_equal_verls(configured, seed):
    settings, actor = configured
    estimator, scaled, loss, mean, clips = RECIPES[settings.algorithm]
    assert (actor.clip_ratio_low, actor.clip_ratio_high) == clips
    groups = random_groups(Random(seed))
    rollouts = [rollout for group in groups for rollout in group.rollouts]
    lengths = torch.tensor([rollout.tokens for rollout in rollouts])
    mask = torch.arange(LONGEST) < lengths[:, None]
    torch.manual_seed(seed)
    old, reference, sampler = -3 * torch.rand(3, *mask.shape, dtype=torch.float64)
    # Rows move by very different amounts, so that each clip is both met and missed.
    reach = 10 ** (5 * torch.rand(len(old), 1) - 4.5)
    new = (old + reach * torch.randn_like(old)).requires_grad_()
    entropy = torch.rand_like(old).requires_grad_()

    rewards = torch.zeros_like(old)
    rewards[:, 0] = old.new_tensor([settings.shaped_reward(rollout) for rollout in rollouts])
    uids = np.array([place for place, group in enumerate(groups) for _ in group.rollouts])
    advantages, _ = core_algos.get_adv_estimator_fn(estimator)(
        rewards, mask, uids, norm_adv_by_std_in_grpo=scaled
    )
    corrections, _ = rollout_corr_helper.compute_rollout_correction_weights(
        old - sampler, mask, "token", 2.0
    )
    theirs, _ = core_algos.get_policy_loss_fn(loss)(
        old, new, advantages, mask, mean, actor, corrections
    )
    divergence = core_algos.kl_penalty(new, reference, actor.kl_loss_type)
    theirs = theirs + core_algos.agg_loss(0.3 * divergence - 0.1 * entropy, mask, mean)

    (credits,) = credit.updates(groups, settings)
    by_rollout = old.new_tensor([(each.advantage, each.weight) for each in credits])
    torch.testing.assert_close(by_rollout[:, 0], advantages[:, 0], atol=1e-5, rtol=0)
    by_token = by_rollout.repeat_interleave(lengths, dim=0).unbind(1)
    others = (each[mask] for each in (entropy, reference, sampler))
    tokens = objective.Tokens(new[mask], old[mask], *by_token, mask.nonzero()[:, 0], *others)
    ours, _ = objective.loss(tokens, settings)
    assert ours.item() == pytest.approx(theirs.item(), abs=1e-5)
    gradients = (torch.autograd.grad(each, (new, entropy)) for each in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=0)
