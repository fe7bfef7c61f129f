"""The LoRA adapter that `trainer.lora` describes."""

from typing import Any

import peft

from gym_core import InputError, TrainerSettings


def with_lora(model: Any, settings: TrainerSettings) -> Any:
    if not (lora := settings.lora):
        return model
    modules = list(lora.modules) if lora.modules else "all-linear"
    adapter = peft.LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=modules)
    try:
        return peft.get_peft_model(model, adapter)
    except ValueError as error:
        raise InputError(str(error), ("trainer", "lora")) from None
