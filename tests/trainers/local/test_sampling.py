from bisect import bisect
from collections import Counter
from dataclasses import replace

import pytest
import torch
from scipy.stats import chisquare
from transformers import GenerationConfig, TopPLogitsWarper

import gym_core
import tiny_model
from gym_core import InputError, Request, RunError
from gym_core.plugins import loader
from gym_core_models import sampling
from run_folders import ROOT

PROMPTS = ["1", "2 3 4 5 6 7 8 9", "10 11", "1", "12 13 14", "19 0 19 0", "5", "6 6"]
REQUESTS = [
    Request(({"role": "user", "content": text},), seed) for seed, text in enumerate(PROMPTS)
]
# The same requests after a long opening, which is then read only once.
OPENING = {"role": "system", "content": "3 1 4 1 5 9 2 6 5 3 5 8"}
OPENED = [Request((OPENING, *request.messages), request.seed) for request in REQUESTS]


@pytest.mark.parametrize("requests", [REQUESTS, OPENED], ids=["bare", "opened"])
def test_batched_decoding_agrees_with_the_model_on_each_prompt_alone(local, architecture, requests):
    trainer = local(architecture, max_response_tokens=6)
    model = trainer.network.model
    torch.manual_seed(0)
    for weight in model.parameters():
        if weight.dim() == 1:  # norms start alike, and biases at 0
            weight.data += 0.1 * torch.randn_like(weight)
    greedy = [reply for (reply,) in trainer.generate(requests)]
    sampled = trainer.generate(requests, samples=3, temperature=0.9)
    assert len({reply.response_ids for replies in sampled for reply in replies}) > len(requests)

    @torch.no_grad()
    def alone(reply):
        ids = torch.tensor([reply.prompt_ids + reply.response_ids[:-1]])
        return model(ids).logits[0, len(reply.prompt_ids) - 1 :].double()

    for request, best, replies in zip(requests, greedy, sampled, strict=True):
        assert list(best.response_ids) == alone(best).argmax(-1).tolist()
        for number, reply in enumerate(replies):
            rng = sampling.stream(request.seed, number)
            ends = (alone(reply) / 0.9).softmax(-1).cumsum(-1).tolist()
            assert list(reply.response_ids) == [bisect(row, rng.random()) for row in ends]


@pytest.mark.parametrize("settings", [{}, {"lora": True}])
def test_replies_depend_on_their_seeds_and_not_on_their_batch(local, settings):
    together = local(**settings).generate(OPENED, samples=4, temperature=0.5)
    for size in (1, 7):
        apart = local(generation_batch=size, **settings)
        assert apart.generate(OPENED[::-1], samples=4, temperature=0.5) == together[::-1]


def test_decoding_in_bf16_follows_the_weights_as_they_change(local):
    exact, rounded = local(max_response_tokens=3), local(max_response_tokens=3, precision="bf16")
    for _ in range(2):
        pairs = zip(exact.generate(OPENED), rounded.generate(OPENED), strict=True)
        assert sum(first == second for first, second in pairs) >= 6
        for trainer in exact, rounded:
            trainer.network.weights["lm_head.weight"].data.neg_()


@pytest.mark.parametrize("size", [200, 1024, 1500])
def test_a_draw_falls_on_the_token_that_holds_it_in_a_vocabulary_of_any_size(size):
    logits = torch.randn(3, size, generator=torch.Generator().manual_seed(size))
    logits[0, : size // 2] = logits[1, size // 2 :] = logits[2, ::2] = -torch.inf
    chances = (logits.double() / 0.7).softmax(-1)
    middles = chances.cumsum(-1) - chances / 2
    rows, tokens = (chances > 1e-5).nonzero().T.tolist()
    assert sampling._pick(logits, rows, middles[rows, tokens].tolist(), 0.7) == tokens
    extremes = sampling._pick(logits, [0, 1, 2] * 2, [0.0] * 3 + [1 - 2**-53] * 3, 0.7)
    assert extremes == [size // 2, 0, 1, size - 1, size // 2 - 1, size - 1]


def test_what_rollouts_share_is_read_once_and_a_finished_one_not_at_all(local):
    trainer, shapes = local(), []
    embeddings = trainer.network.model.get_input_embeddings()
    with embeddings.register_forward_pre_hook(lambda _, args: shapes.append(args[0].shape)):
        groups = trainer.generate(OPENED, samples=8, temperature=1)
    replies = [reply for group in groups for reply in group]
    assert not all(reply.cut_off for reply in replies)
    # <system>, 12 numbers, <end> and <user>; then 7 distinct prompts of up to 8 numbers and 2 tags
    assert shapes[:2] == [(1, 15), (7, 10)]
    going = [
        {(each.prompt_ids, each.response_ids[:done]) for each in replies if each.tokens > done}
        for done in range(1, 10)
    ]
    assert shapes[2:] == [(len(distinct), 1) for distinct in going]


def test_tokens_follow_the_whole_tempered_distribution_whatever_the_model_prefers(local, tmp_path):
    folder = tiny_model.save(tmp_path / "m", initializer_range=0.1)
    GenerationConfig(do_sample=True, top_k=2, repetition_penalty=5.0).save_pretrained(folder)
    trainer = local(folder, max_response_tokens=1, generation_batch=20_000)
    (replies,) = trainer.generate(REQUESTS[:1], samples=20_000, temperature=0.7)
    logits = trainer.network.model(torch.tensor([replies[0].prompt_ids])).logits[0, -1]
    expected = (logits.double() / 0.7).softmax(-1) * 20_000
    counts = Counter(reply.response_ids[0] for reply in replies)
    assert chisquare([counts[id] for id in range(len(expected))], expected.tolist()).pvalue > 0.01


def test_a_reply_keeps_its_stop_token_in_the_ids_and_not_in_the_text(local):
    replies = local().generate(REQUESTS[:1], samples=60, temperature=2)[0]
    assert {reply.cut_off for reply in replies} == {True, False}
    for reply in replies:
        words = [tiny_model.WORDS[id] for id in reply.response_ids]
        assert reply.tokens == len(words) <= 10
        assert reply.cut_off == (words[-1] not in ("<end>", "<eos>"))
        assert reply.text.split() == (words if reply.cut_off else words[:-1])


def test_a_think_tag_that_the_template_opens_is_put_back_and_closed_in_targets(local, tmp_path):
    template = tiny_model.TEMPLATE.replace("<assistant>", "<assistant>{{ '<think>\n' if think }}")
    folder = tiny_model.save(tmp_path / "m", template=template)
    for think, target in [(True, ["</think>", "7", "<end>"]), (False, ["7", "<end>"])]:
        chat = local(folder, template_kwargs={"think": think}).chat
        prompt = chat.prompt_of(REQUESTS[0])
        assert chat.reply(*prompt, [17, 2]).text == ("<think>7" if think else "7")
        assert [tiny_model.WORDS[id] for id in chat.target("7", prompt[1])] == target


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_prompt_tokens": 5}, "never truncated"),
        ({"max_response_tokens": 125}, "128 positions"),
    ],
)
def test_a_prompt_that_does_not_fit_stops_the_run(local, settings, message):
    with pytest.raises(RunError, match=message):
        local(**settings).generate(REQUESTS)


def test_what_cannot_be_loaded_is_bad_input(local, tmp_path):
    with pytest.raises(InputError, match=r"model: cannot load .*no chat template"):
        local(tiny_model.save(tmp_path / "m", template=None))
    with pytest.raises(InputError, match="model: cannot load"):
        local(str(tmp_path))
    with pytest.raises(InputError, match="model: there is no folder"):
        local("./absent")
    with pytest.raises(InputError, match=r"trainer\.gpus: .*at most one GPU"):
        local(gpus=2)
    with pytest.raises(InputError, match=r"trainer\.lora"):
        local(lora={"modules": ["absent"]})


@pytest.mark.parametrize("top_p", [0.1, 0.6, 0.95])
def test_top_p_samples_from_the_tokens_that_transformers_keeps(local, top_p):
    trainer = local(max_response_tokens=4)
    requests = [
        replace(request, top_p=top_p if n % 2 else 1.0) for n, request in enumerate(REQUESTS)
    ]
    sampled = trainer.generate(requests, samples=4, temperature=0.7)
    for request, replies in zip(requests, sampled, strict=True):
        for number, reply in enumerate(replies):
            ids = torch.tensor([reply.prompt_ids + reply.response_ids[:-1]])
            with torch.no_grad():
                logits = trainer.network.model(ids).logits[0, len(reply.prompt_ids) - 1 :].double()
            kept = TopPLogitsWarper(request.top_p)(None, logits / 0.7)
            rng, ends = sampling.stream(request.seed, number), kept.softmax(-1).cumsum(-1).tolist()
            assert list(reply.response_ids) == [bisect(row, rng.random()) for row in ends]


def test_a_later_turn_reads_only_what_is_new_and_samples_as_if_it_read_all(local, architecture):
    loader.add_file(ROOT / "tests/simulators.py")
    episode = gym_core.make("counter").episode(gym_core.make("counter").sample().problem)
    trainer = local(architecture, max_response_tokens=4)
    whole = local(architecture, max_response_tokens=4)
    first = [
        Request(({"role": "user", "content": "1 2 3"[:n]},), n, episode=episode) for n in (1, 5)
    ]
    later = []
    for request, replies in zip(
        first, trainer.generate(first, samples=3, temperature=1), strict=True
    ):
        for seed, reply in enumerate(replies):
            later.append(replace(request, seed=seed, extends=reply))
    for each in (trainer, whole):
        each.chat.ask = lambda r: (
            r.extends.prompt_ids + r.extends.response_ids + (5,) * r.seed,
            "",
        )
    widths, read = [], trainer.network.next_logits
    trainer.network.next_logits = lambda ids, *rest: widths.append(ids.shape[1]) or read(ids, *rest)
    assert trainer.generate(later, temperature=1) == whole.generate(later, temperature=1)
    assert (max(widths) == 3) == trainer.network.maskable(20)
