"""A tiny random model for rehearsals, with a real one's architecture, tokenizer and context."""

import copy
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from gym_core import InputError, Setup, TrainerSettings
from gym_core_models.chat import Chat, ChatSpec
from gym_core_models.loading import Pretrained, loading, locate, optional_file
from gym_core_models.writing import writing

MARK = "gym_core_stand_in"
"""The key of config.json by which a stand-in is known, also after it has been trained."""

_HEADS, _HEAD_SIZE = 2, 32  # vLLM takes no smaller head
_MOST = {
    **dict.fromkeys(["intermediate_size", "ffn_dim", "n_inner"], 128),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size"], 32),
    **dict.fromkeys(["num_experts", "num_local_experts"], 4),
    **dict.fromkeys(["num_experts_per_tok", "linear_num_key_heads", "linear_num_value_heads"], 2),
}
_WORDS = ' This is a "rehearsal", with random weights 1 2'  # the quote lets a JSON string end
_LEAD, _STOP_LEAD = 30.0, 0.5  # in logits


def write(settings: TrainerSettings, setup: Setup, folder: Path) -> None:
    with loading(name := locate(setup)):
        real = Pretrained(name, settings)
        chat = Chat(ChatSpec.of(real, settings, setup))
    words = dict.fromkeys(chat.tokenizer.encode(_WORDS, add_special_tokens=False))
    few = [id for id in words if id not in chat.stop_ids][: settings.max_response_tokens // 4 + 1]
    try:
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            torch.default_generator.manual_seed(0)
            model = AutoModelForCausalLM.from_config(_shrunk(real.config), dtype=torch.float32)
            _make_brief(model.eval(), few, chat.end_of_turn)
    except Exception as error:  # an architecture may refuse the sizes in any way
        reason = f"cannot make a tiny {real.config.model_type} to rehearse on: {error!r:.300}"
        raise InputError(reason, ("model",)) from None
    with writing(folder):
        model.save_pretrained(folder)
        chat.tokenizer.save_pretrained(folder)
    if stops := optional_file(real.base, "generation_config.json"):
        shutil.copyfile(stops, folder / "generation_config.json")


def _shrunk(whole: Any) -> Any:
    """Return the text model's config, narrow and shallow, with one layer of each kind."""
    config = copy.deepcopy(whole.get_text_config())
    rope = getattr(config, "rope_parameters", None) or {}
    size = _HEAD_SIZE
    if any(isinstance(each, list) for each in rope.values()):  # they follow the head's size
        size = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    grouped = getattr(config, "num_key_value_heads", 0) != config.num_attention_heads
    kinds = list(dict.fromkeys(getattr(config, "layer_types", None) or ()))
    sizes = {
        "hidden_size": _HEADS * size,
        "head_dim": size,
        "num_attention_heads": _HEADS,
        "num_key_value_heads": 1 if grouped else _HEADS,
        "num_hidden_layers": (layers := max(2, len(kinds))),
        "layer_types": (kinds * 2)[:layers],
        **{name: min(getattr(config, name, None) or most, most) for name, most in _MOST.items()},
    }
    for name, value in sizes.items():
        stored = config.attribute_map.get(name, name)
        if vars(config).get(stored) is not None:
            setattr(config, stored, value)
    vars(config).pop("quantization_config", None)
    setattr(config, MARK, True)
    return config


def _make_brief(model: Any, words: Sequence[int], stop: int) -> None:
    """Have it draw evenly from a few words and the stop, at any usual temperature.

    Plain random weights would write on to the limit, which may be tens of thousands of tokens.
    Here one number is large in every embedding, and the head reads it for those tokens alone.
    """
    model.get_input_embeddings().weight[:, 0] = 1
    reads = model.get_output_embeddings().weight[:, 0]
    reads.fill_(1)
    reads[stop] += 1
    logits = model(input_ids=torch.tensor([words or [stop]])).logits[0].mean(dim=0)
    unit = 1 / (logits[stop] - logits.median())
    reads[list(words)] = 1 + _LEAD * unit
    reads[stop] = 1 + (_LEAD + _STOP_LEAD) * unit  # so greedy decoding ends too
