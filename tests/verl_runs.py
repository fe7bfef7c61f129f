"""Start, stop and read whole runs on verl."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml
from transformers import AutoModelForCausalLM

import gym_core

COMMAND = [sys.executable, "-m", "gym_core", "train", "config.yaml", "--out", "run", "--json"]
WARM_START = {"kind": "imitation", "steps": 45, "batch": 32, "levels": 0, "learning_rate": 3e-3}


def config(model, curriculum, trainer, **blocks):
    shared = {"gpus": 0, "learning_rate": 5e-4, "max_response_tokens": 10, "save_every": 0}
    written = {
        "model": model,
        "environments": [
            {"name": "sorting", "settings": {"start": 2}, "params": {"max_value": 19}}
        ],
        "curriculum": curriculum,
        "eval": {"every": 0, "problems": 16, "levels": 0, "temperature": 1},
        "trainer": {"kind": "verl", **shared, **trainer},
        **blocks,
    }
    Path("config.yaml").write_text(yaml.safe_dump(written))
    return written


def on_local(written, out, **changes):
    trainer = {**written["trainer"], "kind": "local", **changes}
    shared = {key: value for key, value in trainer.items() if key != "overrides"}
    return gym_core.train({**written, "trainer": shared}, out=out, quiet=True)


def train(*command):
    done = subprocess.run(command or COMMAND, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    return done


def weights(folder):
    return AutoModelForCausalLM.from_pretrained(folder).state_dict()


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def steps_logged():
    log = Path("run/metrics.jsonl")
    return log.read_text().count('"event": "step"') if log.exists() else 0


def saved_step():
    (checkpoint,) = Path("run/checkpoint").glob("step-*")
    return int(checkpoint.name.removeprefix("step-"))


def stop(after, send):
    """Start the run, and signal it after that step. Gives its exit code and its processes."""

    # A background job's children inherit a deafness to Ctrl-C.
    def listen():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(COMMAND, start_new_session=True, preexec_fn=listen) as process:
        try:
            wait_until(lambda: steps_logged() >= after or process.poll() is not None)
        except AssertionError:
            process.kill()  # or leaving the block would wait for a run that hangs
            raise
        children = psutil.Process(process.pid).children(recursive=True)
        assert any(child.name() == "raylet" for child in children)
        send(process.pid)
    return process.returncode, children


def running(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if alive(process)]
