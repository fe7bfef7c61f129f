"""The trainer's updates against a plain one-sequence-at-a-time version of each paper's loss."""

import copy

import pytest
import torch

from gym_core import Demonstration, Group, Reinforce, Reply, Request, Rollout, Task, Verdict

# Different lengths, a repeated rollout, an overlong one and a uniform group.
BATCH = [
    ((4, 11, 12, 5), [((8, 11, 2), 1), ((8, 11, 2), 1), ((13,) * 9, 0.5), ((2,), -1)]),
    ((4, 14, 5), [((8, 14, 9, 2), 0), ((15, 2), 1), ((16, 2), 0), ((17, 18, 2), 0)]),
    ((4, 19, 20, 21, 22, 5), [((23, 2), 0), ((24, 25, 2), 0), ((2,), 0), ((26, 2), 0)]),
    ((4, 27, 5), [((27, 2), 1), ((28, 2), 0), ((29, 29, 2), -0.5), ((10, 2), 1)]),
]
GROUPS = [
    Group(
        Request((), task=Task("sorting")),
        tuple(
            Rollout(
                (Reply("", len(ids), prompt_ids=prompt, response_ids=ids),),
                Verdict("wrong"),
                reward,
            )
            for ids, reward in rollouts
        ),
    )
    for prompt, rollouts in BATCH
]


def log_probs(model, prompt, response, temperature):
    logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(response)), response]


def papers_loss(model, sampler, reference, batch, algorithm, kl, temperature):
    dapo, rows = algorithm == "dapo", []
    for prompt, rollouts in batch:
        rewards = torch.tensor([r - dapo * max(0, len(ids) - 8) / 2 for ids, r in rollouts]).float()
        advantages = (rewards - rewards.mean()) / (rewards.std() + 1e-6)
        for (ids, _), advantage in zip(rollouts, advantages, strict=True):
            new, old, ref = (
                log_probs(m, prompt, ids, temperature) for m in (model, sampler, reference)
            )
            ratio, gap = (new - old.detach()).exp(), ref.detach() - new
            gain = torch.min(ratio * advantage, ratio.clamp(0.8, 1.28 if dapo else 1.2) * advantage)
            if advantage < 0:
                gain = torch.max(gain, 3 * advantage)
            rows.append(kl * (gap.exp() - gap - 1) - gain)
    return torch.cat(rows).mean() if dapo else torch.stack([row.mean() for row in rows]).mean()


@pytest.mark.parametrize("algorithm", ["grpo", "dapo"])
@pytest.mark.parametrize(
    ("kl", "updates", "micro_batch", "lora"),
    [(0, 1, 64, False), (0, 2, 1, False), (0.5, 2, 3, False), (0.5, 1, 3, True)],
)
def test_two_steps_move_the_weights_as_the_papers_loss_does(
    local, algorithm, kl, updates, micro_batch, lora
):
    trainer = local(
        algorithm=algorithm,
        kl=kl,
        updates_per_step=updates,
        micro_batch=micro_batch,
        lora=lora,
        temperature=0.7,
        max_grad_norm=0.5,
    )
    trainer.begin(Reinforce(2))
    # Plain SGD on both sides: Adam would hide a gradient of the wrong size.
    trainer._learner._optimizer = torch.optim.SGD(trainer.network.weights.values(), lr=0.05)
    model, reference = (copy.deepcopy(trainer.network.model) for _ in range(2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for _ in range(2):
        sampler, losses, norms = copy.deepcopy(model), [], []
        for share in range(updates):
            loss = papers_loss(model, sampler, reference, BATCH[share::updates], algorithm, kl, 0.7)
            optimizer.zero_grad()
            loss.backward()
            norms.append(torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5).item())
            optimizer.step()
            losses.append(loss.item())
        metrics = trainer.update(GROUPS)
        assert metrics["loss"] == pytest.approx(sum(losses) / updates, abs=1e-5)
        assert metrics["grad_norm"] == pytest.approx(sum(norms) / updates, rel=1e-4)
    torch.testing.assert_close(trainer.network.model.state_dict(), model.state_dict())
    assert (metrics.get("kl", 0) > 0) == (kl > 0)


def test_the_supervised_loss_is_transformers_own_with_the_prompt_masked(local):
    trainer = local(micro_batch=1)
    # <user> 3 1 <end> <assistant> <answer> 1 3 </answer> <end>, and a shorter pair, padded
    ids = torch.tensor([[4, 13, 11, 2, 5, 8, 11, 13, 9, 2], [4, 17, 2, 5, 17, 2, 0, 0, 0, 0]])
    labels = torch.tensor([[-100] * 5 + [8, 11, 13, 9, 2], [-100] * 4 + [17, 2] + [-100] * 4])
    expected = trainer.network.model(ids, labels=labels).loss.item()
    batch = [
        Demonstration(Request(({"role": "user", "content": prompt},)), response)
        for prompt, response in [("3 1", "<answer>1 3</answer>"), ("7", "7")]
    ]
    assert trainer.supervise(batch)["loss"] == pytest.approx(expected, rel=1e-5)
