"""Run a Python program under bubblewrap. There is no other way to run one."""

import math
import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO, Literal, NamedTuple

from pydantic import Field

from gym_core import InputError, RunError, Settings

INSTALL = "install bubblewrap, as with `sudo apt-get install bubblewrap python3`"
_NOBODY = 65534
_VARIABLES = {"LANG": "C.UTF-8", "PYTHONHASHSEED": "0", "PYTHONINTMAXSTRDIGITS": "0"}
_VARIABLES |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
_FORKS = "import os, time\nfor n in range(9):\n    os.fork() or (time.sleep(9), os._exit(0))"


class SandboxSettings(Settings):
    seconds: float = Field(2, gt=0, le=600, description="Of CPU, for each test.")
    memory_mb: int = Field(512, ge=64, le=2**20, description="For each of the program's processes.")
    processes: int = Field(4, ge=1, le=256, description="Processes and threads.")
    output_kb: int = Field(1024, ge=1, le=2**16, description="Beyond the length of the expected.")
    python: str = Field("/usr/bin/python3", description="The interpreter, with its libraries.")

    @property
    def wall_seconds(self) -> float:
        """For a program that waits. It leaves room for a busy machine."""
        return 3 * math.ceil(self.seconds) + 1


class Outcome(NamedTuple):
    ending: Literal["finished", "crashed", "time", "memory", "output"]
    output: str
    last_error: str


@dataclass(frozen=True)
class Sandbox:
    settings: SandboxSettings
    command: tuple[str, ...]
    user: int | None

    def run(self, source: str, stdin: str, function: str = "", room: int = 0) -> Outcome:
        """Raises `RunError` if the sandbox did not start, which no program can bring about."""
        settings = self.settings
        most = (settings.output_kb << 10) + room
        with ExitStack() as stack:
            texts = (source, stdin, "", "")
            program, given, out, err = (stack.enter_context(_in_memory(text)) for text in texts)
            ends = zip(os.pipe(), ("rb", "wb"), strict=True)
            heard, ready = (stack.enter_context(os.fdopen(*end, buffering=0)) for end in ends)
            # bubblewrap's own first process counts too.
            limits = (
                math.ceil(settings.seconds),
                settings.memory_mb << 20,
                settings.processes + 1,
                most,
            )
            process = subprocess.Popen(
                [
                    *self.command,
                    *("--ro-bind-data", str(program.fileno()), "/program.py", "--remount-ro", "/"),
                    *(os.path.realpath(settings.python), "-s", "-B", "-c", _inside()),
                    *map(str, (ready.fileno(), *limits, function)),
                ],
                stdin=given,
                stdout=out,
                stderr=err,
                pass_fds=(program.fileno(), ready.fileno()),
                env=_VARIABLES,
                cwd=os.sep,
                user=self.user,
                group=self.user,
                extra_groups=None if self.user is None else [],
            )
            ready.close()
            late, seconds = _wait(process, settings.wall_seconds)
            output, errors = (os.pread(file.fileno(), most, 0) for file in (out, err))
            last = errors[-1000:].decode(errors="replace").strip().rpartition("\n")[2][:200]
            if not heard.read(1):
                raise RunError(f"the sandbox did not start: {last or 'it gave no reason'}")
        text = output.decode(errors="replace")
        if late or seconds > settings.seconds or process.returncode == 128 + signal.SIGKILL:
            return Outcome("time", text, last)
        if len(output) >= most:
            return Outcome("output", text, last)
        if process.returncode:
            return Outcome("memory" if "MemoryError" in last else "crashed", text, last)
        return Outcome("finished", text, last)


@cache
def sandbox(settings: SandboxSettings) -> Sandbox:
    """One that has been seen to start, and to hold a program to its number of processes."""
    bwrap, python = shutil.which("bwrap"), Path(os.path.realpath(settings.python))
    if sys.platform != "linux" or not bwrap:
        raise InputError(f"programs run only in a sandbox, on Linux; {INSTALL}")
    if not python.is_file():
        raise InputError(
            f"there is no {python}; {INSTALL}, or name another", ("settings", "python")
        )
    command = (bwrap, *_options(bwrap, python))
    reason = "it does not limit processes"
    # The kernel does not count root's processes, so root runs programs as nobody.
    for user in [_NOBODY] * (os.geteuid() == 0) + [None]:
        found = Sandbox(settings, command, user)
        trial = replace(found, settings=settings.model_copy(update={"processes": 1, "seconds": 9}))
        try:
            if "BlockingIOError" in trial.run(_FORKS, "").last_error:
                return found
        except (OSError, RunError) as error:
            reason = str(error)
    raise InputError(
        f"programs run only in a sandbox, and {reason}. To have one, {INSTALL}, and allow "
        "unprivileged user namespaces. Docker, and AppArmor on Ubuntu 24.04, forbid them by default"
    )


def _options(bwrap: str, python: Path) -> Iterator[str]:
    """All is read-only, and there is only the interpreter, with the system's libraries."""
    yield from ("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session")
    yield from ("--cap-drop", "ALL", "--uid", str(_NOBODY), "--gid", str(_NOBODY))
    usage = subprocess.run([bwrap, "--help"], capture_output=True, text=True).stdout
    if "--disable-userns" in usage:  # from 0.8. In a namespace of its own, it could mount a tmpfs
        yield "--disable-userns"
    for folder in ("/usr/lib", "/usr/lib64", "/lib", "/lib64", python.parents[1] / "lib", python):
        yield from ("--ro-bind-try", str(folder), str(folder))
    yield from ("--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev")


@cache
def _inside() -> str:
    return Path(__file__).with_name("inside.py").read_text(encoding="utf-8")


@contextmanager
def _in_memory(text: str) -> Iterator[IO[bytes]]:
    with os.fdopen(os.memfd_create("sandbox"), "w+b") as file:
        file.write(text.encode(errors="replace"))
        file.seek(0)
        yield file


def _wait(process: "subprocess.Popen[bytes]", seconds: float) -> tuple[bool, float]:
    """Whether it had to be killed, and the CPU time that it took. All that it started ends too."""
    descriptor, poller = os.pidfd_open(process.pid), select.poll()
    try:
        poller.register(descriptor)
        late = not poller.poll(1000 * seconds)
    finally:
        os.close(descriptor)
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return late, usage.ru_utime + usage.ru_stime
