"""A model's tokenizer, once text is known to survive it."""

from typing import Any

from tokenizers.models import WordLevel
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from gym_core import InputError
from gym_core_models.loading import Pretrained, optional_file

PLAIN = (
    "{{ bos_token or '' }}"
    "{% for m in messages if m.content %}"
    "{% if m.role == 'system' %}{{ m.content + '\\n\\n' }}"
    "{% elif m.role == 'assistant' %}{{ 'Assistant:\\n' + m.content + eos_token }}"
    "{% else %}{{ 'User: ' + m.content + '\\n\\n' }}{% endif %}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ 'Assistant:\\n' }}{% endif %}"
)
_SAMPLE = "Sort these: 12 -7 305\n\n<answer>a  b</answer>\n  x = 3×4, café"


def tokenizer_source(model: Pretrained) -> str:
    """Return where the tokenizer is: with an adapter that has its own, or else its base."""
    own = model.name == model.base or optional_file(model.name, "tokenizer_config.json")
    return model.name if own else model.base


def load_tokenizer(source: str, template: str | None) -> tuple[Any, bool]:
    """Return the tokenizer, and whether `AutoTokenizer` alone would have given a broken one."""
    tokenizer: Any = AutoTokenizer.from_pretrained(source)
    mended = False
    if (back := _round_trip(tokenizer)) != _SAMPLE:
        # transformers 5.9 rebuilds whatever is labelled a Llama tokenizer as SentencePiece's, and
        # DeepSeek's Llama distils put that label on a byte-level one. The file itself is sound.
        stored = optional_file(source, "tokenizer.json")
        as_stored = PreTrainedTokenizerFast.from_pretrained(source) if stored else tokenizer
        if _round_trip(as_stored) == _SAMPLE or not _is_a_word_list(tokenizer):
            tokenizer, mended = as_stored, True
        if _round_trip(tokenizer) != _SAMPLE and not _is_a_word_list(tokenizer):
            raise InputError(f"its tokenizer changes text: {_SAMPLE!r} comes back as {back!r}")
    if template:
        tokenizer.chat_template = PLAIN if template == "plain" else template
    return tokenizer, mended


def _is_a_word_list(tokenizer: Any) -> bool:
    """Whether it loses text by design: it has whole words, or it gives unknown tokens."""
    if tokenizer.is_fast and isinstance(tokenizer.backend_tokenizer.model, WordLevel):
        return True
    return bool(tokenizer.unk_token and tokenizer.unk_token in _round_trip(tokenizer))


def _round_trip(tokenizer: Any) -> str:
    ids = tokenizer.encode(_SAMPLE, add_special_tokens=False)
    return str(tokenizer.decode(ids, clean_up_tokenization_spaces=False)).removeprefix(" ")
