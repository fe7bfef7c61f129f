"""An untrained two-layer Llama, with one token for each number."""

from pathlib import Path

import torch
import transformers
from terse_environments import NUMBERS
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from gym_core.parse.answers import INSTRUCTION

_WORDS = ["<unk>", "<end>", "<answer>", "</answer>", ":", INSTRUCTION, *map(str, NUMBERS)]
_TEMPLATE = (
    "{% for m in messages %}{{ m.content }}{% if m.role == 'assistant' %}<end>{% endif %}"
    "{% endfor %}"
)
_SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}


def write(folder: Path, seed: int) -> None:
    core = Tokenizer(models.WordLevel({word: id for id, word in enumerate(_WORDS)}, "<unk>"))
    word = Regex(rf"{INSTRUCTION}|<[^<>]*>|\d+|\S")
    core.pre_tokenizer = pre_tokenizers.Split(word, "removed", invert=True)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", chat_template=_TEMPLATE
    ).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        "llama", vocab_size=len(_WORDS), bos_token_id=None, eos_token_id=1, **_SHAPE
    )
    torch.manual_seed(seed)
    transformers.logging.disable_progress_bar()
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
