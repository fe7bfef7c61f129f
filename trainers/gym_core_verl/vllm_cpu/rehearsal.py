"""vLLM's CPU platform, set up so that it needs nothing compiled."""

from typing import Any

from vllm.platforms.cpu import CpuPlatform

_BLOCK = 16  # short prompts share a cached opening only in whole blocks
_CACHE_BYTES = 2**29


class Rehearsal(CpuPlatform):
    @classmethod
    def import_kernels(cls) -> None:
        """Import none, since the wheel's libraries are built for CUDA."""

    @classmethod
    def check_and_update_config(cls, vllm_config: Any) -> None:
        from vllm.config import CompilationMode

        vllm_config.parallel_config.worker_cls = f"{__package__}.worker.Worker"
        vllm_config.compilation_config.mode = CompilationMode.NONE
        vllm_config.compilation_config.custom_ops = ["none"]
        super().check_and_update_config(vllm_config)
        cache = vllm_config.cache_config
        if not cache.user_specified_block_size:
            cache.block_size = _BLOCK
        cache.kv_cache_memory_bytes = cache.kv_cache_memory_bytes or _CACHE_BYTES
