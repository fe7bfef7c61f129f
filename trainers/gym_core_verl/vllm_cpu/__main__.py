"""Install vLLM without what only a GPU needs. An extra cannot say that, so this runs pip twice.

Any arguments go to pip.
"""

import subprocess
import sys
from importlib.metadata import requires

from packaging.requirements import Requirement

from gym_core_verl.vllm_cpu import VERSION

# Each asks for Triton, or for a torch that would replace the one installed.
_BARE = {"vllm": VERSION, "compressed-tensors": "0.17.0", "xgrammar": "0.2.1"}
_FOR_GPUS = (
    *("torch", "triton", "nvidia-", "flashinfer-", "tilelang", "fastsafetensors"),
    *("quack-", "tokenspeed-", "humming-", "numba"),
)


def _install(*arguments: str) -> None:
    command = [sys.executable, "-m", "pip", "install", "--no-warn-conflicts", *sys.argv[1:]]
    if code := subprocess.run([*command, *arguments], check=False).returncode:
        sys.exit(code)


def _plain_requirements() -> list[str]:
    every = [Requirement(line) for name in _BARE for line in requires(name) or ()]
    return [
        str(each)
        for each in every
        if each.name not in _BARE
        and not each.name.startswith(_FOR_GPUS)
        and (not each.marker or each.marker.evaluate({"extra": ""}))
    ]


if __name__ == "__main__":
    _install("--no-deps", *(f"{name}=={version}" for name, version in _BARE.items()))
    _install(*_plain_requirements(), "numba")  # any version does
    print("vLLM is ready for CPUs. Try: gym-core train vllm_cpu")
