"""Faults for a run on vLLM. verl's ranks import this file, and so does vLLM's engine."""

import os
from pathlib import Path

from vllm.v1.sample.logits_processor import LogitsProcessor


class Breaks(LogitsProcessor):
    """It ends the engine once the file `break` is there."""

    def __init__(self, *args):
        pass

    def is_argmax_invariant(self):
        return False

    def update_state(self, batch_update):
        pass

    def apply(self, logits):
        if Path("break").exists():
            raise RuntimeError("CUDA out of memory. Tried to allocate 3.00 GiB")
        return logits


if "RANK" in os.environ and "VERL_REPLICA_RANK" not in os.environ:
    from gym_core_verl.weight_transfer import Sender

    send = Sender.update_weights

    async def only_the_first_weights(self, *args, **kwargs):
        if not getattr(self, "has_sent", False):
            self.has_sent = True
            await send(self, *args, **kwargs)

    Sender.update_weights = only_the_first_weights
