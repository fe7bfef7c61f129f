from collections import Counter

import pytest
import torch
from scipy.stats import chisquare
from transformers import GenerationConfig

import tiny_model
from gym_core import InputError, Request, RunError

PROMPTS = ["1", "2 3 4 5 6 7 8 9", "10 11", "1", "12 13 14", "19 0 19 0", "5", "6 6"]
REQUESTS = [
    Request(({"role": "user", "content": text},), seed) for seed, text in enumerate(PROMPTS)
]
ARCHITECTURES = {
    "llama": {},
    "qwen3": {},
    "gpt2": {},  # learned positions, and dropout
    "gemma3_text": {
        "tie_word_embeddings": False,
        "sliding_window": 4,
        "layer_types": ["sliding_attention", "full_attention"],
    },
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {"layer_types": ["linear_attention", "full_attention"]},
}


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_batched_decoding_agrees_with_the_model_on_each_prompt_alone(local, tmp_path, kind):
    trainer = local(
        tiny_model.save(tmp_path / "m", kind, initializer_range=0.2, **ARCHITECTURES[kind])
    )
    model = trainer.network.model
    for (reply,) in trainer.generate(REQUESTS):
        prompt = torch.tensor([reply.prompt_ids])
        alone = model.generate(prompt, max_new_tokens=10, do_sample=False, eos_token_id=[1, 2])
        assert list(reply.response_ids) == alone[0, prompt.shape[1] :].tolist()

    shared = trainer.generate(REQUESTS, samples=6, temperature=0.5)
    assert len({reply.response_ids for replies in shared for reply in replies}) > len(REQUESTS)
    one_by_one = local(trainer.setup.model, generation_batch=1)
    assert shared == one_by_one.generate(REQUESTS, samples=6, temperature=0.5)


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
        prompt = chat.prompt(REQUESTS[0].messages)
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
