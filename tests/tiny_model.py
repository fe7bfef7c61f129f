"""A chat model of a few thousand weights, with one token for each word and small number."""

import torch
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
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
    words.add_special_tokens(SPECIAL)
    return PreTrainedTokenizerFast(
        tokenizer_object=words,
        unk_token="<unk>",
        pad_token="<unk>",
        eos_token="<eos>",
        chat_template=template,
    )


def save(folder, kind="llama", template=TEMPLATE, **shape):
    ids = {"vocab_size": len(WORDS), "bos_token_id": None, "eos_token_id": 1, "pad_token_id": 0}
    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **{**SHAPE, **ids, **shape})
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer(template).save_pretrained(folder)
    return str(folder)
