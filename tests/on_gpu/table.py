"""Run each check in a process of its own, and print a row for it."""

import argparse
import multiprocessing
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers

from gym_core_models import devices
from on_gpu import costs, paths, runs
from on_gpu.machine import Machine

MOST_SECONDS = 450
CHECKS = {
    "gradients-fp32": paths.gradients_in_fp32,
    "gradients-bf16": paths.gradients_in_bf16,
    "decoding": paths.decoding,
    "schema": paths.schema,
    "out-of-memory": paths.out_of_memory,
    "learning": runs.every_weight,
    "learning-lora": runs.lora,
    "learning-episodes": runs.episodes,
    "memory": costs.memory,
    "memory-lora": costs.memory_with_lora,
    "speed": costs.speed,
}


def report(check, machine, pipe):
    torch.set_num_threads(min(torch.get_num_threads(), 4 if machine.gpus else 1))
    try:
        pipe.send(("passed", check(machine)))
    except Exception as error:
        traceback.print_exc()
        pipe.send(("FAILED", " ".join(f"{type(error).__name__}: {error}".split())[:200]))


def outcome(check, machine, seconds):
    """Run a check in a process of its own, since one CUDA error spoils all later calls."""
    if seconds <= 0:
        return "NOT RUN", "no time was left"
    context = multiprocessing.get_context("spawn" if machine.gpus else "fork")  # CUDA cannot fork
    near, far = context.Pipe(duplex=False)
    process = context.Process(target=report, args=(check, machine, far))
    process.start()
    far.close()
    try:
        return near.recv() if near.poll(seconds) else ("FAILED", "no time was left")
    except EOFError:
        process.join()
        return "FAILED", f"its process ended with the code {process.exitcode}"
    finally:
        process.kill()
        process.join()


def main():
    parser = argparse.ArgumentParser(
        "tests/on_gpu", description="Check the local trainer on a GPU."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CHECKS))
    parser.add_argument("--cpu", action="store_true", help="run on the CPU, at a smaller size")
    given = parser.parse_args()
    if unknown := set(given.names) - set(CHECKS):
        parser.error(f"no check is called {min(unknown)}")
    if not (given.cpu or devices.usable_gpus()):
        parser.error(devices.why_no_gpu() or "torch sees no GPU; --cpu runs without one")
    device = "the CPU, so no CUDA path is checked" if given.cpu else torch.cuda.get_device_name()
    print(f"torch {torch.__version__} and transformers {transformers.__version__}, on {device}\n")
    print("| check | result | seconds | figures |\n|---|---|---|---|", flush=True)
    start, results = time.monotonic(), []
    end = start + MOST_SECONDS * (10 if given.cpu else 1)  # a busy CPU is no fault
    with TemporaryDirectory() as folder:
        machine = Machine(0 if given.cpu else 1, Path(folder))
        for name in given.names or CHECKS:
            began = time.monotonic()
            result, figures = outcome(CHECKS[name], machine, end - began)
            print(f"| {name} | {result} | {time.monotonic() - began:.0f} | {figures} |", flush=True)
            results.append(result == "passed")
    print(f"\n{sum(results)} of {len(results)} passed, in {time.monotonic() - start:.0f} s")
    return 0 if all(results) else 1
