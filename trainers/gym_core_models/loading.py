"""Find the config's model, and read all of it but the weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import transformers
from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from gym_core import InputError, Setup, TrainerSettings
from gym_core_models.chat import Chat


def locate(setup: Setup) -> str:
    """A folder's absolute path, or else a name on the hub."""
    name = str(setup.model)
    folder = Path(name).expanduser().absolute()
    if folder.is_dir():
        return str(folder)
    if name.startswith(("~", ".", "/")):
        raise InputError(f"there is no folder {folder}", ("model",))
    return name


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Blame the config's `model` for what goes wrong in the block."""
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (InputError, OSError, ValueError) as error:
        if isinstance(error, InputError) and error.key:
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load {name!r}: {cause}", ("model",)) from None


def load_chat(name: str, settings: TrainerSettings, setup: Setup) -> Chat:
    config = AutoConfig.from_pretrained(name)
    try:
        stops = GenerationConfig.from_pretrained(name).eos_token_id
    except OSError:  # the file is optional
        stops = GenerationConfig.from_model_config(config).eos_token_id
    return Chat(
        AutoTokenizer.from_pretrained(name),
        [stops] if isinstance(stops, int) else stops or (),
        setup.template_kwargs,
        settings,
        getattr(config.get_text_config(), "max_position_embeddings", None),
    )
