"""A verl platform for CPUs, which verl does not ship. Its ranks talk over gloo."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import psutil
import torch
from ray.runtime_context import RuntimeContext
from verl.plugin.platform import PlatformBase, PlatformRegistry


def name_a_device() -> None:
    """Name an accelerator that hides all, since verl's vLLM server asks each rank for one."""
    RuntimeContext.get_accelerator_ids = lambda self: {"CPU": ["-1"]}


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass


class _Device:
    """`torch.cpu`, with the calls of `torch.cuda` that verl makes on any device."""

    empty_cache = staticmethod(_nothing)

    def __getattr__(self, name: str) -> Any:
        return getattr(torch.cpu, name)

    def is_available(self) -> bool:
        """Return False, since there is no accelerator whose memory verl should tidy."""
        return False

    def get_device_name(self) -> str:
        return "CPU"

    def memory_allocated(self) -> int:
        return int(psutil.Process().memory_info().rss)

    memory_reserved = max_memory_allocated = max_memory_reserved = memory_allocated

    def mem_get_info(self) -> tuple[int, int]:
        memory = psutil.virtual_memory()
        return memory.available, memory.total


@PlatformRegistry.register(platform="cpu")
class CpuPlatform(PlatformBase):
    device_name = vendor_name = "cpu"
    device_module = _Device()
    set_device = synchronize = set_allocator_settings = empty_cache = staticmethod(_nothing)
    profiler_start = profiler_stop = cudart = staticmethod(_nothing)
    manual_seed = manual_seed_all = staticmethod(torch.manual_seed)

    def is_available(self) -> bool:
        return True

    def is_platform_available(self, use_smi_check: bool = False) -> bool:
        """Return False, since this platform is chosen by name and never detected."""
        return False

    def current_device(self) -> str:
        return "cpu"

    def device_count(self) -> int:
        return 1

    def get_device_capability(self, device_index: int = 0) -> tuple[None, None]:
        return None, None

    def communication_backend_name(self) -> str:
        return "gloo"

    def visible_devices_envvar(self) -> str:
        return "CUDA_VISIBLE_DEVICES"

    def nvtx_range(self, msg: str) -> AbstractContextManager[None]:
        return nullcontext()

    def ray_resource_name(self) -> str:
        return "CPU"

    def ray_resource_options(self, num_gpus: float) -> dict[str, Any]:
        return {"num_cpus": num_gpus}

    def ray_noset_envvars(self) -> list[str]:
        return []

    def is_ipc_supported(self) -> bool:
        return False
