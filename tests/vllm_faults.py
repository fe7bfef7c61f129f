"""Faults for a run on vLLM. verl's ranks import this file, and so does vLLM's engine."""

import os
from pathlib import Path

from vllm.v1.sample.logits_processor import AdapterLogitsProcessor, LogitsProcessor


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


class Rambles(AdapterLogitsProcessor):
    """Before the run's first step has ended, no reply but the first 40 ever stops."""

    seen = 0

    def is_argmax_invariant(self):
        return False

    def new_req_logits_processor(self, params):
        self.seen += 1
        log = Path("run/metrics.jsonl")
        if self.seen <= 40 or (log.exists() and '"event": "step"' in log.read_text()):
            return None

        def never_stop(ids, logits):
            logits[params.stop_token_ids] = -float("inf")
            return logits

        return never_stop


if "RANK" in os.environ and "VERL_REPLICA_RANK" not in os.environ:
    from gym_core_verl.weight_transfer import Sender

    send = Sender.update_weights

    async def only_the_first_weights(self, *args, **kwargs):
        if not getattr(self, "has_sent", False):
            self.has_sent = True
            await send(self, *args, **kwargs)

    Sender.update_weights = only_the_first_weights
