"""Find the config's model, and read it as it is to be trained."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig
from transformers.utils.hub import cached_file

from gym_core import InputError, Setup, TrainerSettings

_PROCESSORS = ("preprocessor", "video_preprocessor", "processor")
_EMBEDDINGS = {"lm_head", "embed_out", "embed_tokens", "embed_in", "wte", "word_embeddings"}


def locate(setup: Setup) -> str:
    """Return a folder's absolute path, or else a name on the hub."""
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


def optional_file(name: str, file: str) -> str | None:
    return cached_file(
        name,
        file,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )


class Pretrained:
    """A model, or an adapter on one. Only `load` and `export` read weights."""

    def __init__(self, name: str, settings: TrainerSettings) -> None:
        self.name = self.base = name
        self._adapter = _adapter_config(name)
        if self._adapter and not Path(name, "config.json").exists():
            self.base = _base_of(self._adapter)
        self.config: Any = AutoConfig.from_pretrained(self.base)
        text = self.config.get_text_config()
        self.positions: int | None = getattr(text, "max_position_embeddings", None)
        allowed = settings.max_prompt_tokens + settings.max_response_tokens
        self.longest = min(allowed, self.positions or allowed)
        """The most tokens in a sequence that is trained on."""
        self._pinned = self._pin_longrope()
        adapted = (settings.lora and settings.lora.modules) or ()
        self._adapts_embeddings = any(each.rpartition(".")[2] in _EMBEDDINGS for each in adapted)

    @property
    def as_stored(self) -> bool:
        """Whether any loader gets this same model from `name`."""
        tied = getattr(self.config, "tie_word_embeddings", False)
        return not (self._adapter or self._pinned or (tied and self._adapts_embeddings))

    @property
    def stop_ids(self) -> list[int]:
        try:
            stops = GenerationConfig.from_pretrained(self.base).eos_token_id
        except OSError:  # the file is optional
            stops = GenerationConfig.from_model_config(self.config).eos_token_id
        return [stops] if isinstance(stops, int) else list(stops or ())

    def load(self, dtype: torch.dtype) -> Any:
        """Return the causal model alone, without any other tower. An adapter is merged in."""
        model = AutoModelForCausalLM.from_pretrained(self.base, config=self.config, dtype=dtype)
        if self._adapter:
            model = _merged(model, self.name)
        if self._adapts_embeddings:
            _untie(model)
        return model

    def export(self, model: Any, folder: Path) -> None:
        """Write what `load` gave under the architecture that it came from.

        vLLM has no class for the text half of a model such as Qwen3.5.
        """
        if type(model.config) is not type(self.config):
            whole = getattr(transformers, self.config.architectures[0]).from_pretrained(
                self.base, config=self.config, dtype=model.dtype
            )
            if not _tied(model):
                _untie(whole)
            whole.get_decoder().load_state_dict(model.get_decoder().state_dict())
            whole.get_output_embeddings().weight.data = model.get_output_embeddings().weight.data
            model = whole.cpu()
        model.save_pretrained(folder)
        self.copy_processor(folder)

    def copy_processor(self, folder: Path) -> None:
        """Copy a multimodal model's processor files, which vLLM reads even to serve text."""
        if self.config.get_text_config() is not self.config:
            for file in (f"{kind}_config.json" for kind in _PROCESSORS):
                if source := optional_file(self.base, file):
                    shutil.copyfile(source, folder / file)

    def _pin_longrope(self) -> bool:
        """Keep to one of LongRoPE's two scales, as vLLM does. Gives whether the config changed.

        transformers picks one by the longest row of each batch, and keeps the keys that it cached
        under the other, so a response would be trained under a scale that did not sample it.
        """
        rope = getattr(self.config.get_text_config(), "rope_parameters", None) or {}
        if rope.get("rope_type") != "longrope" or rope["short_factor"] == rope["long_factor"]:
            return False
        if self.longest <= rope["original_max_position_embeddings"]:
            self.positions = rope["original_max_position_embeddings"]
            return False
        rope["short_factor"] = rope["long_factor"]
        return True


def _adapter_config(name: str) -> dict[str, Any] | None:
    file = optional_file(name, "adapter_config.json")
    return json.loads(Path(file).read_bytes()) if file else None


def _base_of(adapter: dict[str, Any]) -> str:
    base = adapter.get("base_model_name_or_path")
    if not base or (base.startswith((".", "/")) and not Path(base).is_dir()):
        raise InputError(
            f"it is an adapter, and its base model {base!r} is not there; correct "
            "base_model_name_or_path in its adapter_config.json"
        )
    return str(base)


def _merged(model: Any, adapter: str) -> Any:
    adapted = peft.PeftModel.from_pretrained(model, adapter)
    ends = (model.get_input_embeddings(), model.get_output_embeddings())
    if any(hasattr(each, "base_layer") or hasattr(each, "original_module") for each in ends):
        _untie(model)
    return adapted.merge_and_unload().requires_grad_()


def _tied(model: Any) -> bool:
    return model.get_input_embeddings().weight is model.get_output_embeddings().weight


def _untie(model: Any) -> None:
    """Give the head a matrix of its own: an adapter merged into a shared one would change both."""
    if _tied(model):
        head = model.get_output_embeddings()
        head = getattr(head, "base_layer", head)
        head.weight = torch.nn.Parameter(head.weight.detach().clone())
    model.config.tie_word_embeddings = model.config.get_text_config().tie_word_embeddings = False
    model.all_tied_weights_keys = {}
