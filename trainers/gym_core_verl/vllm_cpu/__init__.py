"""vLLM's own wheel on a CPU, for rehearsals. vLLM imports this file in each of its processes."""

import os

SWITCH = "GYM_CORE_VLLM_CPU"
INSTALL = "python -m gym_core_verl.vllm_cpu"
VERSION = "0.24.0"
"""The one that verl pins, and whose compiled functions `kernels` stands in for."""

VARIABLES = {
    "CUDA_VISIBLE_DEVICES": "-1",  # with none, or an empty one, vLLM would still use Triton
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # lets the engine's process hold the model too
    "VLLM_USE_V2_MODEL_RUNNER": "0",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
}


def platform() -> str | None:
    if os.environ.get(SWITCH) != "1":
        return None
    os.environ.update(VARIABLES)
    return f"{__name__}.rehearsal.Rehearsal"
