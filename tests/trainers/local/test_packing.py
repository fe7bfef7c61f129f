"""Passes that share tokens, against the model on each sequence alone."""

from random import Random

import pytest
import torch

from gym_core_models.packing import pack
from packed import log_probs


def random_pairs(rng, prompts=3, rollouts=4):
    """From so few words that prompts open alike, and responses repeat and contain each other."""

    def words(low, high):
        return tuple(rng.choices((11, 12, 13), k=rng.randint(low, high)))

    asked = [(4, 14, *words(0, 5)) for _ in range(prompts)]
    return [(prompt, words(1, 6)) for prompt in asked for _ in range(rollouts)]


def alone(model, prompt, response):
    logits = model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
    return (logits.float() / 0.7).log_softmax(-1)[range(len(response)), response]


def both_ways(network):
    """The log-probabilities and a gradient of them: packed, and then one sequence at a time."""
    pairs = random_pairs(Random(0))
    for rows in log_probs(network, pairs, 0.7), [alone(network.model, *pair) for pair in pairs]:
        values = torch.cat(rows)
        loss = values @ torch.arange(len(values)).cos() / len(values)
        gradients = torch.autograd.grad(loss, list(network.weights.values()))
        yield values, torch.cat([gradient.flatten() for gradient in gradients])


def test_values_and_gradients_are_those_of_each_sequence_alone(local, architecture):
    torch.testing.assert_close(*both_ways(local(architecture).network), atol=5e-5, rtol=1e-4)


@pytest.mark.parametrize("modules", [None, ["lm_head", "k_proj"]])
def test_an_adapter_gets_the_same_gradients(local, modules):
    network = local(lora={"modules": modules}).network
    torch.manual_seed(0)
    for weight in network.weights.values():
        torch.nn.init.normal_(weight, std=0.05)
    torch.testing.assert_close(*both_ways(network), atol=5e-5, rtol=1e-4)


def test_bf16_stays_near_fp32(local):
    (_, rounded), (_, exact) = both_ways(local(precision="bf16").network)
    assert 0 < (rounded - exact).norm() < 0.1 * exact.norm()


@pytest.mark.parametrize("span", [None, 5, 10_000])
@pytest.mark.parametrize("size", [1, 2, 5, 100])
def test_each_target_follows_its_own_tokens_in_a_pass_of_bounded_size(span, size):
    for seed in range(10):
        pairs = random_pairs(Random(seed), prompts=5)
        passes = pack(pairs, size, span)
        assert sorted(member for each in passes for member in each.members) == list(range(20))
        for each in passes:
            assert each.ids.numel() <= size * max(len(p + r) for p, r in pairs)
            width, found = each.ids.shape[1], []
            causal = torch.ones(len(each.ids), 1, width, width).tril() > 0
            visible = causal if each.ends is None else each.mask(torch.device("cpu")) == 0
            for place, target in zip(each.read[each.sources], each.targets.tolist(), strict=True):
                row, column = divmod(int(place), width)
                seen = visible[row, 0, column]
                assert each.positions[row, seen].tolist() == list(range(seen.sum()))
                found.append((*each.ids[row, seen].tolist(), target))
            members = [pairs[member] for member in each.members]
            assert found == [p + r[: done + 1] for p, r in members for done in range(len(r))]


def test_a_shared_token_is_computed_once_and_only_responses_get_logits(local):
    pairs = [((4, 11, 12, 5), (13, 14, 2)), ((4, 11, 12, 5), (13, 15, 2)), ((4, 11, 5), (16, 2))]
    network, shapes = local().network, []
    for layer in network.model.get_input_embeddings(), network.model.get_output_embeddings():
        layer.register_forward_hook(lambda _, args, output: shapes.append(output.shape[:2]))
    log_probs(network, pairs)
    # 4 11 12 5 13 14, then 15, then 5 16. The last token of a prompt predicts the response's first.
    assert shapes == [(1, 9), (1, 6)]


def test_long_responses_to_a_short_prompt_keep_rows_of_their_own():
    pairs = [((4, 5), (word,) * 500) for word in range(8)]
    (only,) = pack(pairs, 8, span=3000)
    assert (only.ids.shape, only.ends) == ((8, 501), None)
