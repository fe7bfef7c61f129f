"""Run `gym-core train` again and again, with a mishap at a chosen point of each attempt.

    python tests/mishaps.py CONFIG < attempts.json > results.json

Each attempt is a fork of this process, so that torch is imported once. An attempt has `out`, and
for a mishap: it waits for `step` steps to be logged, then for a call of the function `within`, then
for `calls` more calls of the project's functions, and does `act`.
"""

import json
import os
import resource
import signal
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryFile

import yaml

from gym_core.cli.app import main
from gym_core.training import signals


def twice():
    signal.raise_signal(signal.SIGTERM)
    time.sleep(2 * signals.ECHO_SECONDS)
    signal.raise_signal(signal.SIGINT)


def hangups():
    """As from a terminal that closes, and then from its shell."""
    signal.raise_signal(signal.SIGHUP)
    time.sleep(2 * signals.ECHO_SECONDS)
    signal.raise_signal(signal.SIGHUP)


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))


ACTS = {
    "kill": lambda: signal.raise_signal(signal.SIGKILL),
    "term": lambda: signal.raise_signal(signal.SIGTERM),
    "ctrl-c": lambda: signal.raise_signal(signal.SIGINT),
    "twice": twice,
    "hangups": hangups,
    "fill": fill_disk,
}


def arm(act, step, within, calls, out):
    left = None

    def reached():
        log = Path(out, "metrics.jsonl")
        return step == 0 or (log.exists() and log.read_text().count('"event": "step"') >= step)

    def watch(frame, event, argument):
        nonlocal left
        if not frame.f_globals.get("__name__", "").startswith("gym_core"):
            return
        if left is None and frame.f_code.co_qualname == within and reached():
            left = calls + 1
        if left and not (left := left - 1):
            sys.settrace(None)
            names = [each.f_code.co_qualname for each, _ in traceback.walk_stack(frame)]
            print("mishap in", *names, file=sys.stderr, flush=True)
            ACTS[act]()

    sys.settrace(watch)


def note_pickles(event, arguments):
    if event == "pickle.find_class":
        print("unpickled", *arguments, file=sys.stderr, flush=True)


def attempt(config, mishap):
    with TemporaryFile("w+") as printed:
        if not (child := os.fork()):
            os.dup2(printed.fileno(), 1)
            os.dup2(printed.fileno(), 2)
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job is deaf
            signal.signal(signal.SIGHUP, signal.SIG_DFL)
            sys.addaudithook(note_pickles)
            sys.argv = ["gym-core", "train", config, "--out", mishap["out"]]
            if "act" in mishap:
                arm(**mishap)
            try:
                main()
            except SystemExit as stop:
                os._exit(stop.code or 0)
            except BaseException:
                traceback.print_exc()
            os._exit(99)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        printed.seek(0)
        folder = Path(mishap["out"])
        log = folder / "metrics.jsonl"
        return {
            "code": code,
            "printed": printed.read(),
            "checkpoints": sorted(path.name for path in folder.glob("checkpoint/[!l]*")),
            "steps": log.read_text().count('"event": "step"') if log.exists() else 0,
        }


if __name__ == "__main__":
    import gym_core

    config, attempts = sys.argv[1], json.load(sys.stdin)
    written = yaml.safe_load(Path(config).read_text())
    if written["trainer"]["kind"] == "local":
        import torch

        torch.set_num_threads(1)  # threads do not survive a fork
    # This one imports whatever is imported late, and is the run that was never interrupted.
    gym_core.train(config, out="whole", quiet=True)
    print(json.dumps([attempt(config, each) for each in attempts]))
