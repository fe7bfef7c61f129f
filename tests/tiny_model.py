"""A chat model of a few thousand weights, with one token for each word and small number."""

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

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


def tokenizer(template=TEMPLATE):
    words = Tokenizer(models.WordLevel({word: id for id, word in enumerate(WORDS)}, "<unk>"))
    # A stretch of prose is one unknown token, which keeps the prompts short.
    pieces = Regex(r"<[^<>]*>|[0-9]+|[A-Za-z][A-Za-z ,.:?]*")
    words.pre_tokenizer = pre_tokenizers.Split(pieces, "removed", invert=True)
    return _for_chat(words, template)


def byte_tokenizer():
    """One token for each byte, so that it can write any text."""
    tokens = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    every = Tokenizer(models.BPE({token: id for id, token in enumerate(tokens)}, []))
    every.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    every.decoder = decoders.ByteLevel()
    return _for_chat(every, TEMPLATE)


def _for_chat(core, template):
    core.add_special_tokens(SPECIAL)
    special = {"unk_token": "<unk>", "pad_token": "<unk>", "eos_token": "<eos>"}
    return PreTrainedTokenizerFast(tokenizer_object=core, chat_template=template, **special)


def save(folder, kind="llama", template=TEMPLATE, words=None, **shape):
    words = words or tokenizer(template)
    ids = {"vocab_size": len(words), "bos_token_id": None, "eos_token_id": 1, "pad_token_id": 0}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **{**SHAPE, **ids, **shape})
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def save_bytes(folder):
    """Random weights, with room for an engineer's prompt."""
    return save(folder, words=byte_tokenizer(), max_position_embeddings=8192, initializer_range=0.2)
