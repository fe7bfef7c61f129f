"""What a preflight can tell of a model from its config and tokenizer."""

import json
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import constants

from gym_core import InputError, Inspection, Request, Setup, TrainerSettings
from gym_core_models.chat import Chat, ChatSpec
from gym_core_models.loading import Pretrained, loading, locate, optional_file
from gym_core_models.memory import Shape
from gym_core_models.stand_in import MARK

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def inspect_model(
    settings: TrainerSettings, setup: Setup, inspection: Inspection
) -> tuple[Pretrained | None, Chat | None]:
    """Note the model's faults and sizes. Gives the model and its chat, as far as they were read."""
    model = chat = None
    if not setup.model:  # the config's check has said so
        return model, chat
    with inspection.obstacles.noting(), loading(name := locate(setup)):
        model = Pretrained(name, settings)
    if not model:
        return model, chat
    with inspection.obstacles.noting(), loading(name):
        shape = Shape.from_config(model.config, settings)
        # Weights and Adam's two moments, and any KL reference, in fp32.
        inspection.checkpoint_bytes = 4 * shape.trained * (4 if settings.kl else 3)
        inspection.model_bytes = 4 * (shape.weights - shape.trained * bool(settings.lora))
    if not setup.rehearsal:
        with inspection.obstacles.noting(), loading(name):
            _require_weights(model)
    with inspection.obstacles.noting(), loading(name):
        chat = Chat(ChatSpec.of(model, settings, setup))
    return model, chat


def offer_refusal(chat: Chat, requests: Sequence[Request], inspection: Inspection) -> None:
    """Let the preflight ask which prompts fit, and note responses whose limit is lowered."""
    inspection.refusal = chat.refusal
    limits = [(chat.response_limit(each), each.max_tokens or 0) for each in requests]
    if lowered := [limit for limit, asked in limits if limit < asked]:
        inspection.notes.append(
            f"the model has {chat.spec.positions:,} positions, so {len(lowered):,} responses get "
            f"the room that their prompts leave, which is at least {min(lowered):,} tokens"
        )


def _require_weights(model: Pretrained) -> None:
    if getattr(model.config, MARK, False):
        raise InputError("it is a rehearsal's random stand-in")
    in_folder = Path(model.base).is_dir()
    if not (in_folder or constants.HF_HUB_OFFLINE):  # they will be downloaded
        return
    where = "the folder" if in_folder else "the hub's cache, and HF_HUB_OFFLINE is set"
    for file in _WEIGHTS:
        if optional_file(model.base, file):
            return
        if index := optional_file(model.base, f"{file}.index.json"):
            shards = sorted(set(json.loads(Path(index).read_bytes())["weight_map"].values()))
            if missing := [each for each in shards if not optional_file(model.base, each)]:
                raise InputError(f"{missing[0]} is not in {where}")
            return
    raise InputError(f"its weights are not in {where}")
