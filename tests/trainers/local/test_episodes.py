"""Multi-turn RL, on a game that the tiny model has words for."""

from statistics import fmean

import pytest

import gym_core
import tiny_model
from gym_core_local.trainer import Local
from run_folders import ROOT, read_lines


@pytest.fixture
def train(tmp_path):
    def run(model, out, curriculum, **trainer):
        shared = {"kind": "local", "gpus": 0, "algorithm": "grpo", "max_response_tokens": 4}
        config = {
            "model": model,
            "plugins": str(ROOT / "tests/verl_plugins.py"),
            "environments": "nim",
            "curriculum": curriculum,
            "eval": {"every": 0, "problems": 50, "levels": 0, "temperature": 1},
            "trainer": {**shared, "micro_batch": 256, "save_every": 0, **trainer},
            "sample_groups": 8,
        }
        return gym_core.train(config, out=out, quiet=True)

    return run


@pytest.fixture
def warm(train):
    imitation = {"kind": "imitation", "steps": 22, "levels": 0, "learning_rate": 3e-3}
    return train(tiny_model.save("new"), "warm", imitation)["model"]


def test_only_the_tokens_that_the_model_sampled_carry_loss(train, warm, monkeypatch):
    """The gradient reaches the last layer at those positions and no others, and in every turn."""
    update, passes, trained = Local.update, [], []

    def watched(self, groups):
        def before(module, args, kwargs):
            passes.append([kwargs["input_ids"]])

        def after(module, args, hidden):
            hidden.retain_grad()
            passes[-1].append(hidden)

        trained.extend(group for group in groups if group.informative)
        model = self.network.model
        monkeypatch.setattr(self.network, "maskable", lambda length: False)  # a row for each turn
        with (
            model.register_forward_pre_hook(before, with_kwargs=True),
            model.model.norm.register_forward_hook(after),
        ):
            return update(self, groups)

    monkeypatch.setattr(Local, "update", watched)
    train(warm, "run", "static", steps=1)
    assistant, end = (tiny_model.WORDS.index(word) for word in ("<assistant>", "<end>"))
    seen = set()
    for ids, hidden in passes:
        for row, mask in zip(ids.tolist(), (hidden.grad.abs().sum(-1) > 0).tolist(), strict=True):
            # The logits at a position predict the next token, so the reply's begin at <assistant>.
            first, count = row.index(assistant), sum(mask)
            assert mask == [first <= place < first + count for place in range(len(row))]
            assert row[first - 1] == end
            seen.add((tuple(row[: first + 1]), tuple(row[first + 1 : first + count])))
    turns = [
        turn
        for group in trained
        for rollout in group.rollouts
        if rollout.reward != fmean(each.reward for each in group.rollouts)  # else no advantage
        for turn in rollout.turns
    ]
    sampled = {(turn.prompt_ids, turn.response_ids[:-1]) for turn in turns}
    starts = {(prompt, reply[:n]) for prompt, reply in sampled for n in range(len(reply))}
    assert seen == sampled - starts  # one that a longer reply starts with is read from that row
    assert max(len(line["turns"]) for line in read_lines("run/rollouts.jsonl")) > 2
