"""What torch can use of this machine, and why not more."""

import ctypes
import logging
import os

import torch


def usable_gpus() -> int:
    """Count the GPUs. `device_count` alone also counts those that this torch cannot drive."""
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def why_no_gpu() -> str | None:
    """Say why torch sees no GPU, on a machine that has NVIDIA's driver."""
    driver, built = _driver_cuda(), torch.version.cuda
    if driver is None or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    runs = f"NVIDIA's driver here runs CUDA up to {driver[0]}.{driver[1]}"
    if built is None:
        return f"{runs}, and torch {torch.__version__} is built for CPUs only. Install a CUDA build"
    if driver[0] < int(built.partition(".")[0]):
        return (
            f"{runs}, and torch {torch.__version__} is built for CUDA {built}. Update the driver, "
            f"or install builds for CUDA {driver[0]}"
        )
    return f"{runs}, but torch can open no GPU. See what nvidia-smi says"


def warn_of_unused_gpu() -> None:
    if reason := why_no_gpu():
        logging.getLogger(__name__).warning(
            "this will run on the CPU: %s. Set trainer.gpus to 0 if the CPU is meant", reason
        )


def avoid_cudnn_attention() -> None:
    """Turn off cuDNN's attention, which torch prefers on Hopper, and which plans each shape."""
    torch.backends.cuda.enable_cudnn_sdp(False)


def _driver_cuda() -> tuple[int, int] | None:
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return (version.value // 1000, version.value % 1000 // 10) if version.value else None
