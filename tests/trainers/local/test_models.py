"""Models as people have them: with no template, as adapters, with tied heads and odd tokenizers."""

import json
from pathlib import Path

import peft
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoTokenizer

import tiny_model
from gym_core import Demonstration, InputError, Request
from packed import log_probs

ASKED = Request(({"role": "system", "content": "Hi"}, {"role": "user", "content": "3 1"}))
BATCH = [Demonstration(ASKED, "<answer>1 3</answer>")]
IDS = torch.tensor([[4, 13, 11, 2, 5, 8, 11]])


def text(trainer, ids):
    return trainer.chat.tokenizer.decode(list(ids))


def loss_of(model, trainer):
    prompt, target = trainer.chat.pair(BATCH[0])
    labels = torch.tensor([[-100] * len(prompt) + list(target)])
    return model(torch.tensor([prompt + target]), labels=labels).loss.item()


def trained(trainer, steps=20):
    """Its loss after some steps, with the model exported to `out`."""
    trainer._learner.set_learning_rate(0.01)
    first, *_ = [trainer.supervise(BATCH)["loss"] for _ in range(steps)]
    last = loss_of(trainer.network.model, trainer)
    assert last < first - 0.5
    trainer.export(Path("out"))
    return last


def test_a_base_model_trains_under_the_plain_template_and_keeps_it(local):
    words = tiny_model.byte_tokenizer()
    words.chat_template = None
    folder = tiny_model.save("base", words=words)
    with pytest.raises(InputError, match=r"set chat\.template"):
        local(folder)
    trainer = local(folder, template="plain")
    prompt, target = trainer.chat.pair(BATCH[0])
    assert text(trainer, prompt) == "Hi\n\nUser: 3 1\n\nAssistant:\n"
    assert text(trainer, target) == "<answer>1 3</answer><eos>"
    trained(trainer)
    assert local("out").chat.pair(BATCH[0]) == (prompt, target)


def test_a_template_replaces_the_models_own_and_a_broken_one_is_named(local):
    trainer = local(template="{% for m in messages %}{{ m.content }}<eos>{% endfor %} 7")
    assert text(trainer, trainer.chat.ask(ASKED)[0]) == "<unk> <eos> 3 1 <eos> 7"
    with pytest.raises(InputError, match=r"chat\.template: .*endfor"):
        local(template="{% for m in messages %}")


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("modules", [["q_proj"], ["lm_head"], ["embed_tokens"]])
def test_an_adapters_folder_is_its_base_with_the_adapter_merged_in(local, tied, modules):
    base = Path(tiny_model.save("base", tie_word_embeddings=tied)).resolve()
    config = peft.LoraConfig(target_modules=modules, init_lora_weights=False)
    adapted = peft.get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
    adapted.save_pretrained("adapter", save_embedding_layers=False)
    trainer = local("adapter")
    expected = adapted(IDS).logits
    torch.testing.assert_close(trainer.network.model(IDS).logits, expected, atol=1e-4, rtol=1e-4)
    assert len(trainer.network.weights) == len(list(trainer.network.model.parameters()))
    last = trained(trainer)
    assert loss_of(AutoModelForCausalLM.from_pretrained("out"), trainer) == pytest.approx(last)
    base.rename("moved")
    with pytest.raises(InputError, match=r"adapter, and its base model .* is not there"):
        local("adapter")


@pytest.mark.parametrize("modules", [["lm_head", "q_proj"], ["embed_tokens", "q_proj"]])
def test_lora_on_a_tied_matrix_exports_the_model_that_was_trained(local, modules):
    folder = tiny_model.save("tied", tie_word_embeddings=True, initializer_range=0.2)
    trainer = local(folder, lora={"modules": modules})
    last = trained(trainer)
    exported = AutoModelForCausalLM.from_pretrained("out")
    assert loss_of(exported, trainer) == pytest.approx(last, abs=1e-3)


def test_gpt_oss_is_taught_its_final_channels_header(local):
    template = (
        "{% for m in messages %}<|start|>{{ m.role }}"
        "{% if m.role == 'assistant' %}<|channel|>final<|message|>{{ m.content }}<|return|>"
        "{% else %}<|message|>{{ m.content }}<|end|>{% endif %}{% endfor %}"
        "{% if add_generation_prompt %}<|start|>assistant{% endif %}"
    )
    words = tiny_model.byte_tokenizer()
    marks = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>"]
    words.add_tokens(marks, special_tokens=True)
    trainer = local(
        tiny_model.save("m", words=words, max_position_embeddings=256), template=template
    )
    prompt, target = trainer.chat.pair(BATCH[0])
    whole = [*ASKED.messages, {"role": "assistant", "content": BATCH[0].response}]
    rendered = words.apply_chat_template(whole, chat_template=template, tokenize=False)
    assert text(trainer, prompt + target) == rendered
    assert words.convert_tokens_to_ids("<|end|>") not in trainer.chat.stop_ids


@pytest.mark.parametrize(
    ("opens", "mark", "closing"),
    [("[THINK]", "[THINK]", "[/THINK]"), ("<|channel>thought\n", "<|channel>", "<channel|>")],
)
def test_other_reasoning_that_a_template_opens_is_put_back_and_closed(local, opens, mark, closing):
    template = tiny_model.TEMPLATE.replace("<assistant>", f"<assistant>{{{{ {opens!r} }}}}")
    trainer = local(tiny_model.save_bytes("m"), template=template)
    assert trainer.generate([ASKED])[0][0].text.startswith(mark)
    assert text(trainer, trainer.chat.pair(BATCH[0])[1]).startswith(closing)


def test_a_byte_level_tokenizer_that_is_labelled_a_llamas_keeps_its_text(local):
    """DeepSeek's Llama distils are stored so."""
    folder = tiny_model.save_mislabelled("distil")
    sample = "Sort 3 1\n\né"
    trainer = local(folder)
    trainer.export(Path("out"))
    for words in (trainer.chat.tokenizer, AutoTokenizer.from_pretrained("out")):
        ids = words.encode(sample, add_special_tokens=False)
        assert ids == tiny_model.byte_tokenizer().encode(sample)
        assert words.decode(ids) == sample


def test_a_tokenizer_that_changes_text_even_as_stored_is_refused(local):
    folder = tiny_model.save_bytes("m")
    stored = json.loads(Path(folder, "tokenizer.json").read_text())
    Path(folder, "tokenizer.json").write_text(json.dumps({**stored, "decoder": None}))
    with pytest.raises(InputError, match="changes text"):
        local(folder)


def phi(folder, short=1.0):
    rope = {"rope_type": "longrope", "rope_theta": 100.0, "original_max_position_embeddings": 12}
    rope |= {"short_factor": [short] * 8, "long_factor": [4.0] * 8}
    shape = {"rope_parameters": rope, "original_max_position_embeddings": 12}
    return tiny_model.save(folder, "phi3", initializer_range=0.3, **shape)


def test_across_longropes_switch_sampling_training_and_the_export_keep_one_scale(local):
    """vLLM uses the long one throughout, once any sequence may pass the switch."""
    long_only = AutoModelForCausalLM.from_pretrained(phi("long", short=4.0))
    trainer = local(phi("phi"), max_response_tokens=12)
    trainer.chat.stop_ids.clear()
    ((reply,),) = trainer.generate([ASKED])
    prompt, response = reply.prompt_ids, reply.response_ids
    assert len(prompt) < 12 < len(prompt + response)
    table = long_only(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
    assert list(response) == table.argmax(-1).tolist()
    (alone,) = log_probs(trainer.network, [(prompt, response[:2])])
    torch.testing.assert_close(alone, table.log_softmax(-1).amax(-1)[:2])
    trainer.export(Path("out"))
    exported = AutoModelForCausalLM.from_pretrained("out")
    torch.testing.assert_close(exported(IDS).logits, long_only(IDS).logits)


def test_within_longropes_switch_the_short_scale_stays_and_no_request_may_cross(local):
    trainer = local(phi("phi"), max_prompt_tokens=9, max_response_tokens=3)
    stock = AutoModelForCausalLM.from_pretrained("phi")
    torch.testing.assert_close(trainer.network.model(IDS).logits, stock(IDS).logits)
    assert "12 positions" in trainer.refusal(Request(ASKED.messages, max_tokens=20))


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("lora", [False, True])
def test_qwen3_5_is_exported_whole_under_the_architecture_that_it_came_with(local, tied, lora):
    folder = tiny_model.save_qwen3_5("qwen", tied=tied)
    trainer = local(folder, lora=lora)
    last = trained(trainer, steps=12)
    stored = json.loads(Path("out/config.json").read_text())
    assert stored["architectures"] == ["Qwen3_5ForConditionalGeneration"]
    assert Path("out/preprocessor_config.json").exists()
    before, after = map(AutoModelForImageTextToText.from_pretrained, (folder, "out"))
    assert loss_of(after, trainer) == pytest.approx(last, abs=1e-3)
    torch.testing.assert_close(after.model.visual.state_dict(), before.model.visual.state_dict())
