"""Commands in processes of their own, forked from one that has imported the trainer.

To import torch and transformers takes about as long as a small model's whole run.
"""

import atexit
import os
import pkgutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from multiprocessing import forkserver, get_context
from multiprocessing.connection import wait
from pathlib import Path
from threading import Lock

_context = get_context("forkserver")
_starting = Lock()  # `start` also reaps other processes, which is not safe from two threads


def prepare(modules: Iterable[str], threads: int) -> None:
    """Start the server. torch reads its number of threads as it is imported."""
    _context.set_forkserver_preload(["gym_core.cli.train", *modules])
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    forkserver.ensure_running()


def run(arguments: Sequence[str], log: Path, defaults: Mapping[str, str]) -> int | None:
    """Return the command's exit code. It gets this process's variables, over `defaults`."""
    process = _context.Process(target=_command, args=(arguments, log, {**defaults, **os.environ}))
    with _starting:
        process.start()
    wait([process.sentinel])
    with _starting:
        process.join()
    return process.exitcode


def _command(arguments: Sequence[str], log: Path, variables: Mapping[str, str]) -> None:
    os.environ.update(variables)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = ["gym-core", *arguments]
    try:
        pkgutil.resolve_name("gym_core.cli.app:main")()
    finally:
        atexit._run_exitfuncs()  # which Python 3.11 skips in a process of multiprocessing's
