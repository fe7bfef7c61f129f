"""End the processes that plugins start, even when their owner is killed with no warning.

They are known by a variable that they inherit, so one that starts a session of its own is found
too. That takes Linux's /proc. Run as a script, this file waits for its owner to be gone.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

PREFIX = "GYM_CORE_OWNER_"
_waiting: list["subprocess.Popen[bytes]"] = []


@cache
def variable() -> str:
    """Return the name of a variable. No process that starts with it outlives this one."""
    from gym_core.workers import signals  # as a script, this file can import none of ours

    name = f"{PREFIX}{os.urandom(8).hex().upper()}"
    with signals.blocked():  # and they stay so
        reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            start_new_session=True,  # or a signal to the owner's group would end it first
        )
    _waiting.append(reaper)
    return name


@contextmanager
def owning_children() -> Iterator[None]:
    """Mark the processes that plugins start here, and not in a worker, during the block."""
    os.environ[name := variable()] = "main"
    try:
        yield
    finally:
        del os.environ[name]


def kill(entry: str) -> None:
    """End each process that has a `NAME=value` which starts so, and any group that it leads."""
    killed: set[int] = set()
    while found := set(_having(entry.encode())) - killed:  # one may have forked meanwhile
        killed |= found
        for pid in found:
            for send in (os.killpg, os.kill):
                with suppress(OSError):
                    send(pid, signal.SIGKILL)


def _having(entry: bytes) -> Iterator[int]:
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if entry in (folder / "environ").read_bytes():
                yield int(folder.name)


def _let_go() -> None:
    """Close the reaper's pipe in a fork, which would keep its parent's reaper waiting."""
    variable.cache_clear()
    for process in _waiting:
        if process.stdin:
            process.stdin.close()


if __name__ == "__main__":
    sys.stdin.read()
    kill(f"{sys.argv[1]}=")
elif sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go)
