"""Values worked by hand from the formulas of GRPO (arXiv 2402.03300) and DAPO (2503.14476)."""

from dataclasses import replace
from math import log

import pytest
import torch
import transformers

from gym_core import (
    Allotment,
    Group,
    Reply,
    Request,
    Rollout,
    RunError,
    Task,
    TrainerSettings,
    Verdict,
)
from gym_core_models import credit, objective
from own_objective import Median


def group(*rewards, cut_off=()):
    replies = [Reply("", n + 1, n in cut_off) for n in range(len(rewards))]
    rollouts = (
        Rollout((each,), Verdict.correct(), r) for each, r in zip(replies, rewards, strict=True)
    )
    return Group(Request((), task=Task("t")), tuple(rollouts))


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        ({}, 1.5),  # the mean is 1/4, and the sample deviation 1/2
        ({"scale": "none"}, 0.75),
        ({"algorithm": "rloo"}, 1),
        ({"scale": "batch"}, 0.75 * 8**0.5),  # one 1 among eight has the variance 1/8
    ],
)
def test_an_advantage_is_the_reward_less_its_baseline_over_its_scale(settings, first):
    found = credit.advantages([group(1, 0, 0, 0), group(0, 0, 0, 0)], TrainerSettings(**settings))
    assert found[0] == pytest.approx([first, *[-first / 3] * 3], abs=1e-4)
    assert found[1] == [0] * 4


def test_a_curriculums_baseline_takes_the_place_of_the_groups_own_and_of_its_scale():
    def allotted(*rewards):
        return replace(
            group(*rewards), request=Request((), allotment=Allotment(len(rewards), 0.25))
        )

    groups = [allotted(1), allotted(-0.5, -0.5), allotted(0.25001), group(1, 0)]
    found = credit.advantages(groups, TrainerSettings())
    assert found == [[0.75], [-0.75] * 2, [0], pytest.approx([0.5**0.5, -(0.5**0.5)], abs=1e-4)]


def test_rewards_within_the_floor_are_the_same():
    noisy = group(6e-6, 0, 0, 0)
    assert not noisy.informative
    assert credit.updates([noisy], TrainerSettings()) == []
    assert credit.advantages([noisy], TrainerSettings(reward_floor=0))[0][0] > 1
    assert group(1e-3, 0).informative


@pytest.mark.parametrize(
    ("algorithm", "weights"), [("dapo", [1 / 3, 1 / 3]), ("grpo", [1 / 3, 1 / 6])]
)
def test_a_masked_rollout_counts_in_the_baseline_and_not_in_the_loss(algorithm, weights):
    settings = TrainerSettings(algorithm=algorithm, mask_cut_off=True, scale="none")
    (credits,) = credit.updates([group(1, 1, -2, cut_off=[2])], settings)
    assert [each.advantage for each in credits] == [1, 1]
    assert [each.weight for each in credits] == pytest.approx(weights)


def test_a_plugins_advantages_are_taken_and_checked(monkeypatch):
    plugin = Median(None)
    assert credit.advantages([group(3, 1, 0)], TrainerSettings(), plugin) == [[2, 0, -1]]
    monkeypatch.setattr(plugin, "values", lambda rewards, group: [0, float("nan"), 0])
    with pytest.raises(RunError, match="Median must give a finite number for each rollout"):
        credit.advantages([group(3, 1, 0)], TrainerSettings(), plugin)


@pytest.mark.parametrize("decay", ["linear", "cosine"])
def test_the_rate_rises_and_then_falls_as_in_transformers(decay):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    (theirs,) = transformers.get_scheduler(decay, optimizer, 4, 20).lr_lambdas
    settings = TrainerSettings(warmup_steps=4, decay=decay, decay_to=0.1)
    expected = [0.25, 0.5, 0.75, 1, *(0.1 + 0.9 * theirs(step) for step in range(4, 20))]
    assert [settings.rate_share(step, 20) for step in range(20)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("algorithm", "advantage", "losses"),
    [
        ("grpo", 2, [-1.0, -2.0, -2.4, -2.4, -2.4]),
        ("dapo", 2, [-1.0, -2.0, -2.5, -2.56, -2.56]),
        ("dapo", -2, [1.6, 2.0, 2.5, 3.0, 6.0]),
    ],
)
def test_the_ratio_is_clipped_only_where_that_is_pessimistic(algorithm, advantage, losses):
    new, settings = torch.tensor([0.5, 1, 1.25, 1.5, 5]).log(), TrainerSettings(algorithm=algorithm)
    terms = (new, torch.zeros(5), torch.full((5,), advantage))
    each = (objective.Tokens(*terms, one, torch.zeros(5)) for one in torch.eye(5))
    assert [objective.loss(tokens, settings)[0].item() for tokens in each] == pytest.approx(losses)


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


def graded(*rewards, surprisal=None, seed=0, allotment=None):
    """A group in which only a reward of 1 is a right answer."""
    turns = (Reply("", 1, surprisal=surprisal),)
    rollouts = tuple(Rollout(turns, Verdict.exact(r == 1), r) for r in rewards)
    return Group(Request((), seed, task=Task("t"), allotment=allotment), rollouts)


@pytest.mark.parametrize(
    ("algorithm", "expected"),
    [
        ("raft", [1, 0, 0, 0, 1, 1, 1, 1]),
        ("maxrl", [3, -1, -1, -1, 0, 0, 0, 0]),  # (r - 1/4) / (1/4)
        ("batch_baseline", [3 / 8, -5 / 8, -5 / 8, -5 / 8, *[3 / 8] * 4]),
    ],
)
def test_a_rivals_preset_gives_its_published_advantages(algorithm, expected):
    groups = [graded(1, 0, 0, 0), graded(1, 1, 1, 1)]
    first, second = credit.advantages(groups, TrainerSettings(algorithm=algorithm))
    assert first + second == pytest.approx(expected, abs=1e-4)


def test_raft_makes_no_pass_for_a_failure_whatever_its_reward():
    (update,) = credit.updates([graded(-1, 0.9, 1, -0.5)], TrainerSettings(algorithm="raft"))
    assert [each.sample for each in update] == [2]


def test_maxrl_is_the_same_where_a_failure_earns_minus_one():
    (found,) = credit.advantages([graded(1, -1, -1, -1)], TrainerSettings(algorithm="maxrl"))
    assert found == pytest.approx([3, -1, -1, -1], abs=1e-4)


@pytest.mark.parametrize(("own", "failure"), [(None, -0.125), (0, 0), (2, -1)])
def test_the_trainers_weight_of_failures_outranks_the_curriculums(own, failure):
    groups = [graded(1, 0, allotment=Allotment(2, 0.5, 0.25))]
    assert credit.advantages(groups, TrainerSettings(failure_weight=own)) == [[0.5, failure]]


def test_thinning_skips_most_passes_for_what_the_model_was_sure_of_and_adds_no_bias():
    thinned = Allotment(1, 0, thinned=True)
    groups = [
        graded(1, surprisal=[0.1, 1.9][n % 2], seed=n, allotment=thinned) for n in range(8000)
    ]
    (update,) = credit.updates(groups, TrainerSettings())
    sure, unsure = ([c.advantage for c in update if c.group % 2 == side] for side in (0, 1))
    assert unsure == [1] * 4000
    assert len(sure) == pytest.approx(400, rel=0.15)  # a tenth of the mean surprisal
    assert sum(sure) == pytest.approx(4000, rel=0.15)


@pytest.mark.parametrize(
    "settings",
    [{"rollouts": 1}, {"algorithm": "maxrl", "rollouts": 1}, {"baseline": "batch", "refill": True}],
)
def test_an_objective_that_could_find_no_signal_in_its_groups_is_refused(settings):
    with pytest.raises(ValueError, match=r"batch_baseline|refill: false"):
        TrainerSettings(**settings)


def test_a_right_answer_that_never_stopped_is_a_failure_to_a_curriculum():
    request = Request((), allotment=Allotment(2, 0, failure_weight=0))
    rambling = replace(group(1, 1, cut_off=[1]), request=request)
    assert credit.advantages([rambling], TrainerSettings()) == [[1, 0]]
