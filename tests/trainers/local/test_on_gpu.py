"""The script behind `make test-gpu`, at its size for a CPU."""

import os
import subprocess
import sys
import time

import pytest

from gym_core_models import head, sampling
from on_gpu import paths, table
from on_gpu.machine import Machine
from run_folders import ROOT


@pytest.mark.slow
def test_every_check_passes_and_the_table_says_that_no_gpu_was_used():
    command = [sys.executable, ROOT / "tests/on_gpu", "--cpu"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    assert "no CUDA path is checked" in done.stdout
    assert done.stdout.count("| passed |") == len(table.CHECKS)


def test_with_no_gpu_it_fails_and_does_not_turn_to_the_cpu(monkeypatch, capsys):
    monkeypatch.setattr(table.devices, "usable_gpus", lambda: 0)
    monkeypatch.setattr(sys, "argv", ["on_gpu"])
    with pytest.raises(SystemExit, match="2"):
        table.main()
    assert not capsys.readouterr().out


def test_a_check_that_raises_dies_or_hangs_is_a_failed_row(monkeypatch, capsys):
    checks = {"sound": lambda _: "fine", "raises": lambda _: 1 / 0, "dies": lambda _: os._exit(7)}
    monkeypatch.setattr(table, "CHECKS", checks)
    monkeypatch.setattr(sys, "argv", ["on_gpu", "--cpu"])
    assert table.main() == 1
    printed = capsys.readouterr().out
    assert all(each in printed for each in ("ZeroDivisionError", "code 7", "1 of 3 passed"))
    hung = table.outcome(lambda _: time.sleep(600), Machine(0, None), 0.01)
    assert hung == ("FAILED", "no time was left")


@pytest.mark.parametrize(
    ("check", "module", "name", "fault"),
    [
        (paths.gradients_in_fp32, head, "_entropies", lambda table: table[:, 0] * float("nan")),
        (paths.decoding, sampling, "_likeliest", lambda logits, *_: logits),
    ],
)
def test_a_planted_fault_fails_its_check(monkeypatch, tmp_path, check, module, name, fault):
    monkeypatch.setattr(head, "CHUNK", head.CHUNK)  # which a check lowers
    monkeypatch.setattr(module, name, fault)
    with pytest.raises(AssertionError, match="off by"):
        check(Machine(0, tmp_path))
