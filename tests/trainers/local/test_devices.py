"""A GPU that torch cannot use. The driver's library is a stand-in."""

import ctypes
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from torch.utils._python_dispatch import TorchDispatchMode

import gym_core
from gym_core import InputError


@pytest.fixture
def machine(monkeypatch):
    def with_(driver, built):
        def version(pointer):
            pointer._obj.value = driver

        def library(name):
            if driver is None:
                raise OSError(name)
            return SimpleNamespace(cuDriverGetVersion=version)

        monkeypatch.setattr("gym_core_models.devices.ctypes", SimpleNamespace(**vars(ctypes)))
        monkeypatch.setattr("gym_core_models.devices.ctypes.CDLL", library)
        monkeypatch.setattr(torch.version, "cuda", built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return with_


@pytest.mark.parametrize(
    ("driver", "built", "cause"),
    [
        (12080, "13.0", "up to 12.8, and torch .* is built for CUDA 13.0. Update the driver"),
        (13000, None, "built for CPUs only"),
        (13010, "13.0", "nvidia-smi"),
    ],
)
def test_the_cause_is_given_before_the_model_loads(local, machine, caplog, driver, built, cause):
    machine(driver, built)
    with pytest.raises(InputError, match=f"trainer.gpus: .*{cause}"):
        local(gpus=1)
    with pytest.raises(InputError, match="no folder"):
        local("./absent", gpus=None)
    assert "will run on the CPU: NVIDIA's driver" in caplog.text


@pytest.mark.parametrize(("driver", "gpus"), [(None, None), (12080, 0)])
def test_a_cpu_that_is_meant_draws_no_warning(local, machine, caplog, driver, gpus):
    machine(driver, "13.0")
    local(gpus=gpus)
    assert not caplog.messages


def test_a_run_prints_its_device(model, capsys):
    trainer = {"kind": "local", "gpus": 0, "steps": 1, "max_response_tokens": 2}
    config = {"model": model, "environments": "sorting", "curriculum": "static", "trainer": trainer}
    gym_core.train({**config, "eval": {"problems": 5}})
    assert "training on the CPU, in fp32" in capsys.readouterr().err


def test_cudnns_attention_is_turned_off_and_the_others_stay(local):
    torch.backends.cuda.enable_cudnn_sdp(True)
    local()
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.flash_sdp_enabled()


class MetaAsAGpu(TorchDispatchMode):
    """A tensor on `meta` may be copied to the CPU, as zeros, and may not be widened to fp32."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is torch.ops.aten._to_copy.default and args[0].is_meta:
            assert kwargs.get("device") == torch.device("cpu"), "this takes the GPU's memory"
            args = (torch.zeros_like(args[0], device="cpu"),)
        return function(*args, **kwargs)


def test_an_adapter_is_merged_in_fp32_and_never_on_the_gpu(local):
    trainer = local(lora=True, precision="bf16")
    trainer.network.model.to("meta")
    with MetaAsAGpu():
        trainer.export(Path("out"))
    assert {each.dtype for each in load_file("out/model.safetensors").values()} == {torch.float32}
