"""Faster linear layers for a rehearsal's own processes.

torch multiplies fp32 matrices with MKL, which on an AMD processor runs at half of oneDNN's speed.
"""

import torch
from torch import Tensor

_WORTH_IT = 2**22  # multiplications
_linear = torch.nn.functional.linear


def use_for_linear_layers() -> None:
    if torch.backends.mkldnn.is_available():
        torch.nn.functional.linear = _on_onednn


def _on_onednn(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    plain = input.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if plain and min(weight.shape) > 128 and input.numel() * len(weight) > _WORTH_IT:
        return _linear(input.to_mkldnn(), weight, bias).to_dense()
    return _linear(input, weight, bias)
