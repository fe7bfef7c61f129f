"""How much memory a `local` run will need, and what to lower when there is too little."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gym_core import RunError, TrainerSettings
from gym_core_models.loading import Pretrained
from gym_core_models.memory import GIB, KEPT_ACTIVATIONS, Shape, in_gib, is_out_of_memory
from gym_core_models.network import checkpoints

_PROCESS = 0.5 * GIB  # Python and torch in RAM, or CUDA's context on a GPU
_REMEDIES = {
    "loading": "Use trainer.lora with bf16, a smaller model, or `kind: verl` on several GPUs",
    "generating": "Lower trainer.generation_batch; the same command then goes on",
    "updating": "Lower trainer.micro_batch, or set trainer.gradient_checkpointing to true; the "
    "same command then goes on. If that is not enough, start a run with trainer.lora",
}


def estimate(source: Pretrained, settings: TrainerSettings, *, gpu: bool) -> dict[str, Any]:
    shape = Shape.from_config(source.config, settings)
    bf16 = settings.precision == "bf16" or (settings.precision == "auto" and gpu)
    width, longest = 2 if bf16 else 4, source.longest
    frozen = (shape.weights - shape.trained) * width
    held = _PROCESS + frozen + shape.trained * (16 if settings.kl else 12)  # with Adam's moments
    copies = 2 * shape.trained if bf16 else 0  # autocast's

    rows, prompt = settings.generation_batch, min(settings.max_prompt_tokens, longest)
    # An evaluation has a prompt for each row. A cache grows by a copy of one layer's.
    reading = shape.cache(rows * prompt, width) + shape.prefill(rows * prompt, width)
    writing = shape.cache(rows * longest, width) * (1 + 2 / shape.layers)
    generating = held + copies + max(reading, writing)

    tokens = min(settings.micro_batch, settings.prompts * settings.rollouts) * longest
    checkpointed = checkpoints(settings, shape, tokens, width)
    activations = shape.activations(tokens, width, checkpointed=checkpointed)
    if checkpointed and settings.gradient_checkpointing == "auto":  # a shorter pass is not
        fewer = KEPT_ACTIVATIONS // (shape.layers * shape.layer(1, width))
        activations = max(activations, shape.activations(fewer, width, checkpointed=False))
    updating = held + copies + 4 * shape.trained + activations
    return {
        "of": "the GPU" if gpu else "this machine's RAM",
        "at_tokens": longest,
        **in_gib(
            generating_gib=generating, updating_gib=updating, peak_gib=max(generating, updating)
        ),
    }


@contextmanager
def running_out(activity: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or is_out_of_memory(str(error))):
            raise
        raise RunError(
            f"out of memory while {activity}. {_REMEDIES[activity]}. --dry-run estimates the peak"
        ) from None
