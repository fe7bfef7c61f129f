"""vLLM's CPU worker, with `kernels` in place of its five compiled functions."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from vllm import _custom_ops
from vllm.v1.worker.cpu_worker import CPUWorker

from gym_core_verl import onednn
from gym_core_verl.vllm_cpu import kernels


class Worker(CPUWorker):
    def __init__(self, **arguments: Any) -> None:
        torch.compiler.set_stance("force_eager")
        onednn.use_for_linear_layers()
        compiled: Any = torch.ops._C
        compiled.init_cpu_memory_env = lambda nodes: None
        compiled.compute_slot_mapping_kernel_impl = kernels.map_slots
        _custom_ops.cpu_attn_get_scheduler_metadata = kernels.plan
        _custom_ops.cpu_attn_reshape_and_cache = kernels.store
        _custom_ops.cpu_attention_with_kv_cache = kernels.attend
        # torch's TCP store would ask the name server about its own address.
        self._meeting_place = TemporaryDirectory(prefix="gym-core-vllm-")
        store = Path(self._meeting_place.name, "ranks").as_uri()
        super().__init__(**{**arguments, "distributed_init_method": store})
