"""The model as verl's workers and vLLM will read it, which is only as a plain one."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import huggingface_hub
import torch

from gym_core_models.chat import Chat
from gym_core_models.loading import Pretrained
from gym_core_models.writing import writing

_MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_STAGED = "first-model.partial"


def staged(model: Pretrained, chat: Chat, run: Path, stack: ExitStack, *, offline: bool) -> str:
    """Return where the workers find the model. A copy lasts as long as the stack."""
    if model.as_stored and not chat.mended:
        if Path(model.name).is_dir() or not offline:
            return model.name
        return str(huggingface_hub.snapshot_download(model.name, allow_patterns=_MODEL_FILES))
    folder = run.absolute() / _STAGED
    shutil.rmtree(folder, ignore_errors=True)
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    with writing(folder):
        model.export(model.load(torch.float32), folder)
        chat.tokenizer.save_pretrained(folder)
    return str(folder)
