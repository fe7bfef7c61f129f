"""Run Python programs under bubblewrap. There is no other way to run one."""

import json
import math
import os
import selectors
import signal
import socket
import subprocess
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic
from typing import IO, Literal, NamedTuple

from pydantic import Field

from gym_core import Bubblewrap, InputError, RunError, Settings
from gym_core_data.code.prelude import imports_for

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


class Job(NamedTuple):
    """What one sandbox runs."""

    source: str
    role: Literal["script", "function", "harness"] = "script"
    function: str = ""
    starter: str = ""
    """Code that runs before a function's or a harness's source."""
    files: tuple[tuple[str, bytes], ...] = ()
    """More paths, with their contents."""


class Outcome(NamedTuple):
    ending: Literal["finished", "crashed", "time", "memory", "output"]
    output: str
    last_error: str
    code: int


@dataclass(frozen=True)
class Sandbox:
    """Its methods raise `RunError` if a sandbox did not start, which no program can bring about."""

    settings: SandboxSettings
    walls: Bubblewrap
    user: int | None

    def run(self, job: Job, stdin: str, room: int = 0) -> Outcome:
        """Run a job on some input. It may write `room` bytes more than `output_kb`."""
        with ExitStack() as stack:
            process = _Process(stack, self, job, stdin=stdin, room=room)
            _watch([process], self.settings.wall_seconds)
        return process.outcome()

    def run_pair(self, one: Job, other: Job) -> tuple[Outcome, Outcome]:
        """Run two jobs, each in a sandbox of its own, and each reading what the other writes."""
        with ExitStack() as stack:
            with ExitStack() as ends:
                forth, back = _pipe(ends), _pipe(ends)
                first = _Process(stack, self, one, streams=(back[0], forth[1]))
                second = _Process(stack, self, other, streams=(forth[0], back[1]))
            _watch([first, second], self.settings.wall_seconds)
        return first.outcome(), second.outcome()


class Resident:
    """A job that stays in its sandbox, and answers each line of its input with one of output."""

    def __init__(self, sandbox: Sandbox, job: Job, seconds: float) -> None:
        """`seconds` is how long an answer may take."""
        stack, self._most = ExitStack(), sandbox.settings.output_kb << 10
        self.close = weakref.finalize(self, stack.close)
        self._line, theirs = socket.socketpair()
        self._answers = stack.enter_context(stack.enter_context(self._line).makefile("rb"))
        self._line.settimeout(seconds)
        with theirs, theirs.makefile("rwb", buffering=0) as end:
            _Process(stack, sandbox, job, streams=(end, end))  # type: ignore[arg-type]

    def ask(self, line: bytes) -> bytes | None:
        """Return the answer. If there is none, the sandbox is ended."""
        with suppress(OSError):
            self._line.sendall(line + b"\n")
            if (answer := self._answers.readline(self._most + 1)).endswith(b"\n"):
                return answer
        self.close()
        return None


class _Process:
    """One sandbox, and what it has written. Closing `stack` ends it, with all that it started."""

    def __init__(
        self,
        stack: ExitStack,
        sandbox: Sandbox,
        job: Job,
        *,
        stdin: str | None = None,
        streams: tuple[IO[bytes], IO[bytes]] | None = None,
        room: int = 0,
    ) -> None:
        self._settings = settings = sandbox.settings
        self._most, self._seconds = (settings.output_kb << 10) + room, 0.0
        self._flooded = self._late = False
        self._heard: dict[IO[bytes], bytearray] = {}
        """What has come through each pipe."""
        with ExitStack() as ours:  # descriptors that only the sandbox keeps
            out, self._out = self._listen(stack, ours)
            err, self._err = self._listen(stack, ours)
            ready, self._ready = self._listen(stack, ours)
            status, self._status = self._listen(stack, ours)
            passed = [ready.fileno(), status.fileno()]
            options = ["--json-status-fd", str(status.fileno())]
            for path, text in _files(job, stdin).items():
                passed.append(_holding(ours, text.encode(errors="replace")))
                options += ["--file", str(passed[-1]), path]
            for path, data in job.files:
                passed.append(_holding(ours, data))
                options += ["--file", str(passed[-1]), path]
            if refusals := sandbox.walls.refusals:
                passed.append(_holding(ours, refusals))
                options += ["--seccomp", str(passed[-1])]
            given, written = streams or (subprocess.DEVNULL, out)
            # The sandbox's first process, which waits for the program, counts too.
            limits = math.ceil(settings.seconds), settings.memory_mb << 20, settings.processes + 1
            # A scheduler signals every process of a job, and a right program must not die of it.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGINT))
            ours.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
            self._popen = subprocess.Popen(
                [
                    *(*sandbox.walls.command, "--die-with-parent", "--as-pid-1"),
                    *(*options, "--remount-ro", "/"),
                    *(os.path.realpath(settings.python), "-s", "-B", "-c", _source("inside.py")),
                    *map(str, (ready.fileno(), *limits, self._most)),
                    *(job.role, job.function, imports_for(f"{job.starter}\n{job.source}")),
                ],
                stdin=given,
                stdout=written,
                stderr=err,
                pass_fds=passed,
                env=_VARIABLES,
                cwd=os.sep,
                user=sandbox.user,
                group=sandbox.user,
                extra_groups=None if sandbox.user is None else [],
            )
            self.open = set(self._heard)
            stack.callback(self._end)

    def read(self, pipe: IO[bytes]) -> bool:
        """Take what a pipe holds, and return whether it is still open."""
        if not (data := pipe.read(1 << 16)):
            self.open.remove(pipe)
        elif not self._flooded or self._heard[pipe] is self._ready:
            self._heard[pipe] += data
            if max(len(self._out), len(self._err)) >= self._most and not self._flooded:
                self._flooded = True
                self._kill()
        return bool(data)

    def outcome(self) -> Outcome:
        last = self._err[-1000:].decode(errors="replace").strip().rpartition("\n")[2][:200]
        if not self._ready:
            raise RunError(f"the sandbox did not start: {last or 'it gave no reason'}")
        text, code = self._out.decode(errors="replace"), self._popen.returncode
        if self._flooded:
            return Outcome("output", text, last, code)
        if self._late or self._seconds > self._settings.seconds or code == 128 + signal.SIGKILL:
            return Outcome("time", text, last, code)
        if code:
            return Outcome("memory" if "MemoryError" in last else "crashed", text, last, code)
        return Outcome("finished", text, last, code)

    def _listen(self, stack: ExitStack, ours: ExitStack) -> tuple[IO[bytes], bytearray]:
        reading, writing = _pipe(stack)
        ours.push(writing)
        return writing, self._heard.setdefault(reading, bytearray())

    def _kill(self) -> None:
        """Kill the sandbox's first process, not bubblewrap, which is then there to reap it."""
        started, newline, _ = self._status.partition(b"\n")
        with suppress(ProcessLookupError):
            os.kill(
                json.loads(started)["child-pid"] if newline else self._popen.pid, signal.SIGKILL
            )

    def _end(self) -> None:
        if self.open:  # bubblewrap holds these pipes until it exits
            self._late = True
            self._kill()
        _, status, usage = os.wait4(self._popen.pid, 0)
        self._popen.returncode = os.waitstatus_to_exitcode(status)
        self._seconds = usage.ru_utime + usage.ru_stime


def _watch(processes: Sequence[_Process], seconds: float) -> None:
    """Read the sandboxes' pipes until all have ended or time is up. One that floods is killed."""
    deadline = monotonic() + seconds
    with selectors.PollSelector() as selector:
        for process in processes:
            for pipe in process.open:
                selector.register(pipe, selectors.EVENT_READ, (process, pipe))
        while selector.get_map() and (left := deadline - monotonic()) > 0:
            for key, _ in selector.select(left):
                process, pipe = key.data
                if not process.read(pipe):
                    selector.unregister(pipe)


@cache
def sandbox(settings: SandboxSettings) -> Sandbox:
    """One that has been seen to start, and to hold a program to its number of processes."""
    python = Path(os.path.realpath(settings.python))
    walls, reason = Bubblewrap.around(python), "it does not limit processes"
    if not python.is_file():
        raise InputError(
            f"there is no {python}; install it, or name another", ("settings", "python")
        )
    # The kernel does not count root's processes, so root runs programs as nobody.
    for user in [_NOBODY] * (os.geteuid() == 0) + [None]:
        found = Sandbox(settings, walls, user)
        trial = replace(found, settings=settings.model_copy(update={"processes": 1, "seconds": 9}))
        try:
            if "BlockingIOError" in trial.run(Job(_FORKS), "").last_error:
                return found
        except (OSError, RunError) as error:
            reason = str(error)
    raise Bubblewrap.lacking(reason)


def _files(job: Job, stdin: str | None) -> dict[str, str]:
    files = {"/program.py": job.source}
    if stdin is not None:
        files["/proc/self/fd/0"] = stdin  # where /dev/stdin leads
    if job.role != "script":
        files["/starter.py"] = job.starter
        files |= {f"/gym_core_data/code/{n}": _source(n) for n in ("calls.py", "values.py")}
    return files


@cache
def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _pipe(stack: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return (
        stack.enter_context(os.fdopen(reading, "rb", buffering=0)),
        stack.enter_context(os.fdopen(writing, "wb", buffering=0)),
    )


def _holding(stack: ExitStack, data: bytes) -> int:
    """Return the descriptor of a file with this data, which bubblewrap copies and then closes."""
    file = stack.enter_context(TemporaryFile())  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return file.fileno()
