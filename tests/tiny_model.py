"""A chat model of a few thousand weights, with one token for each word and small number."""

import json
from pathlib import Path

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedTokenizerFast,
)

TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
SPECIAL = ["<unk>", "<eos>", "<end>", "<system>", "<user>", "<assistant>", "<think>", "</think>"]
WORDS = [*SPECIAL, "<answer>", "</answer>", *map(str, range(20))]
SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 128,
}
QWEN3_1_7B = {
    "kind": "qwen3",
    "vocab_size": 151936,
    "hidden_size": 2048,
    "intermediate_size": 6144,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "max_position_embeddings": 40960,
    "tie_word_embeddings": True,
}


def tokenizer(template=TEMPLATE):
    words = Tokenizer(models.WordLevel({word: id for id, word in enumerate(WORDS)}, "<unk>"))
    # A stretch of prose is one unknown token, which keeps the prompts short.
    pieces = Regex(r"<[^<>]*>|[0-9]+|[A-Za-z][A-Za-z ,.:?]*")
    words.pre_tokenizer = pre_tokenizers.Split(pieces, "removed", invert=True)
    return _for_chat(words, template)


def byte_tokenizer(special=SPECIAL, template=TEMPLATE):
    """One token for each byte, so that it can write any text."""
    tokens = [*special, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    every = Tokenizer(models.BPE({token: id for id, token in enumerate(tokens)}, []))
    every.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    every.decoder = decoders.ByteLevel()
    return _for_chat(every, template, special)


def _for_chat(core, template, tokens=SPECIAL):
    core.add_special_tokens(tokens)
    special = {"unk_token": "<unk>", "pad_token": "<unk>", "eos_token": "<eos>"}
    return PreTrainedTokenizerFast(tokenizer_object=core, chat_template=template, **special)


def save(folder, kind="llama", template=TEMPLATE, words=None, seed=0, **shape):
    words = words or tokenizer(template)
    ids = {"vocab_size": len(words), "bos_token_id": None, "eos_token_id": 1, "pad_token_id": 0}
    torch.manual_seed(seed)
    config = AutoConfig.for_model(kind, **{**SHAPE, **ids, **shape})
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def save_bytes(folder, **shape):
    """Random weights, with room for an engineer's prompt."""
    roomy = {"max_position_embeddings": 8192, "initializer_range": 0.2}
    return save(folder, words=byte_tokenizer(), **{**roomy, **shape})


def save_mislabelled(folder, **shape):
    """A byte-level tokenizer whose config calls it a Llama's."""
    file = Path(save_bytes(folder, **shape), "tokenizer_config.json")
    stored = json.loads(file.read_text())
    stored.pop("backend", None)
    file.write_text(json.dumps({**stored, "tokenizer_class": "LlamaTokenizerFast"}))
    return str(folder)


def save_config(folder, kind, **shape):
    """A model of any size, with no weights."""
    AutoConfig.for_model(kind, **shape).save_pretrained(folder)
    return str(folder)


def save_qwen3_5(folder, *, tied=False):
    """As Qwen publishes it: a text model with recurrent layers, beside a vision tower."""
    words = tokenizer()
    text = {**SHAPE, "head_dim": 32, "vocab_size": len(words), "eos_token_id": 1}
    text |= {"layer_types": ["linear_attention", "full_attention"], "initializer_range": 0.2}
    text |= dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2)
    text |= dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim"], 32)
    rope = {"rope_type": "default", "rope_theta": 1e4, "partial_rotary_factor": 0.25}
    text["rope_parameters"] = {**rope, "mrope_section": [2, 1, 1], "mrope_interleaved": True}
    vision = {"depth": 1, "hidden_size": 64, "intermediate_size": 32, "num_heads": 2}
    vision |= {"out_hidden_size": 64, "num_position_embeddings": 16, "patch_size": 2}
    config = AutoConfig.for_model(
        "qwen3_5",
        text_config={**text, "tie_word_embeddings": tied},
        vision_config=vision,
        tie_word_embeddings=tied,
    )
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    processor = {"image_processor_type": "Qwen2VLImageProcessor", "patch_size": 2}
    Path(folder, "preprocessor_config.json").write_text(json.dumps(processor))
    return str(folder)
