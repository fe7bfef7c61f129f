"""Untrained Llamas of a few layers, whose tokens are whole numbers, cells and words."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from list_tasks import ORDERS, SELECTIONS
from terse_environments import NUMBERS
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from gym_core.parse.answers import INSTRUCTION

_TEMPLATE = (
    "{% for m in messages %}{{ m.content }}{% if m.role == 'assistant' %}<end>{% endif %}"
    "{% endfor %}"
)


class Shape(NamedTuple):
    layers: int
    width: int
    words: Sequence[str]
    """All other text is dropped."""
    lower_case: bool = False
    """Text is read in lower case, and a word counts only where it stands whole."""
    options: Mapping[str, Any] = {}
    """More of Llama's config."""


_NUMBERS = [*map(str, NUMBERS)]
_CELLS = [f"({row},{column})" for row, column in product(range(7), repeat=2)]
_LAKES = [f"{size}×{size}" for size in range(4, 8)]
SHAPES = {
    "numbers": Shape(2, 64, [":", *_NUMBERS]),
    "lists": Shape(3, 96, [":", *ORDERS, *SELECTIONS, *_NUMBERS]),
    "lakes": Shape(3, 96, ["Agent 0:", "Agent 1:", *_LAKES, *_CELLS]),
}


def write(folder: Path, shape: Shape) -> None:
    words = ["<unk>", "<end>", "<answer>", "</answer>", INSTRUCTION, *shape.words]
    core = Tokenizer(models.WordLevel({word: id for id, word in enumerate(words)}, "<unk>"))
    longest_first = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    if shape.lower_case:
        core.normalizer = normalizers.Lowercase()
        edge = r"(?:(?<!\w)|(?!\w))"
        longest_first = f"{edge}(?:{longest_first}){edge}"
    core.pre_tokenizer = pre_tokenizers.Split(Regex(longest_first), "removed", invert=True)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", chat_template=_TEMPLATE
    ).save_pretrained(folder)
    config = transformers.LlamaConfig(
        vocab_size=len(words),
        bos_token_id=None,
        eos_token_id=1,
        hidden_size=shape.width,
        intermediate_size=2 * shape.width,
        num_hidden_layers=shape.layers,
        num_attention_heads=4,
        **shape.options,
    )
    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
