"""The model on its device, and its forward passes."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM

from gym_core import InputError, TrainerSettings
from gym_core_models.chat import Ids

# transformers has renamed this argument; 5.9 has the last two.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class Network:
    def __init__(self, name: str, settings: TrainerSettings, device: torch.device) -> None:
        self.device = device
        fast_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(
            including_emulation=False
        )
        self._bf16 = settings.precision == "bf16" or (settings.precision == "auto" and fast_bf16)
        # Trained weights stay in fp32, since RL's small updates would round away in bf16.
        dtype = torch.bfloat16 if self._bf16 and settings.lora else torch.float32
        model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)

        self._accepts = set(inspect.signature(model.forward).parameters)
        self._cache_name = next((name for name in _CACHE_NAMES if name in self._accepts), None)
        if self._cache_name is None:
            raise InputError(f"{type(model).__name__} keeps no cache to generate from")

        self.vocabulary_size: int = model.get_output_embeddings().weight.shape[0]

        if lora := settings.lora:
            modules = list(lora.modules) if lora.modules else "all-linear"
            adapter = peft.LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=modules)
            try:
                model = peft.get_peft_model(model, adapter)
            except ValueError as error:
                raise InputError(str(error), ("trainer", "lora")) from None
        # Never in training mode: dropout would make the trained policy differ from the sampled one.
        self.model = model.to(device).eval()
        self.weights: dict[str, torch.nn.Parameter] = {
            name: weight for name, weight in self.model.named_parameters() if weight.requires_grad
        }

    def next_logits(self, ids: Tensor, mask: Tensor, cache: Any) -> tuple[Tensor, Any]:
        """Feed `ids` after `cache`. `mask` covers both, and is 0 over padding on the left."""
        assert self._cache_name
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        inputs = {"attention_mask": mask, "position_ids": positions, self._cache_name: cache}
        output = self._forward(ids, {**inputs, "use_cache": True, "logits_to_keep": 1})
        return output.logits[:, -1].float(), output[self._cache_name]

    def log_probs(
        self,
        pairs: Sequence[tuple[Ids, Ids]],
        temperature: float = 1.0,
        weights: Mapping[str, Tensor] | None = None,
    ) -> list[Tensor]:
        """For each prompt and response, the log-probability of each response token.

        `weights` stand in for the trained ones during this call.
        """
        # Padding on the right needs no mask: no real token attends to it.
        rows = [torch.tensor((prompt + response)[:-1]) for prompt, response in pairs]
        ids = pad_sequence(rows, batch_first=True).to(self.device)
        keep = ids.shape[1] - min(len(prompt) for prompt, _ in pairs) + 1
        inputs = {
            "attention_mask": torch.ones_like(ids),
            "use_cache": False,
            "logits_to_keep": keep,
        }
        logits = self._forward(ids, inputs, weights).logits[:, -keep:]

        targets = torch.full((len(pairs), keep), -100)
        for row, (prompt, response) in enumerate(pairs):
            start = len(prompt) - 1 - (ids.shape[1] - keep)
            targets[row, start : start + len(response)] = torch.tensor(response)
        targets = targets.to(self.device)
        scaled = logits[targets >= 0].float() / temperature
        losses = torch.nn.functional.cross_entropy(scaled, targets[targets >= 0], reduction="none")
        return list((-losses).split([len(response) for _, response in pairs]))

    def export(self, folder: Path) -> None:
        """Write a plain model. An adapter is merged in for good."""
        if isinstance(self.model, peft.PeftModel):
            self.model = self.model.float().merge_and_unload()
        self.model.save_pretrained(folder)

    def _forward(
        self, ids: Tensor, inputs: Mapping[str, Any], weights: Mapping[str, Tensor] | None = None
    ) -> Any:
        accepted = {name: value for name, value in inputs.items() if name in self._accepts}
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16):
            if weights is None:
                return self.model(input_ids=ids, **accepted)
            return torch.func.functional_call(self.model, dict(weights), (ids,), accepted)
