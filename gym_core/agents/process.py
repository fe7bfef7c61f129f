"""An agent's program as a process: its input, its bounded output, and its end."""

import selectors
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NamedTuple

from gym_core.agents import supervisor
from gym_core.workers import reaper, signals

MAX_OUTPUT_BYTES = 4_000_000
_ERROR_BYTES = 2000


class Exit(NamedTuple):
    code: int
    output: str | None
    """None if there was too much."""
    last_error: str


class Process:
    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        stdin: str,
        on_exit: Callable[[Exit], None],
    ) -> None:
        # The reaper would end the supervisor before that had ended what the reaper cannot find.
        unmarked = {k: v for k, v in variables.items() if not k.startswith(reaper.PREFIX)}
        self._control, theirs = socket.socketpair()
        with theirs, TemporaryFile() as given, signals.blocked():
            given.write(stdin.encode(errors="replace"))
            given.seek(0)
            self._popen = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__, str(theirs.fileno()), *command],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                pass_fds=[theirs.fileno()],
                env=unmarked,
                start_new_session=True,  # Ctrl-C is for the run, which may want to finish a step
            )
        threading.Thread(target=self._read, args=[on_exit], daemon=True).start()

    def kill(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)

    def _read(self, on_exit: Callable[[Exit], None]) -> None:
        output, errors = bytearray(), bytearray()
        with self._control, self._popen as popen, selectors.PollSelector() as selector:
            assert popen.stdout
            assert popen.stderr
            selector.register(popen.stdout, selectors.EVENT_READ, (popen.stdout, output))
            selector.register(popen.stderr, selectors.EVENT_READ, (popen.stderr, errors))
            while selector.get_map():
                for pipe, heard in (key.data for key, _ in selector.select()):
                    if not (data := pipe.read(1 << 16)):
                        selector.unregister(pipe)
                    heard += data
                    del errors[:-_ERROR_BYTES], output[MAX_OUTPUT_BYTES + 1 :]
                    if len(output) > MAX_OUTPUT_BYTES:
                        self.kill()
        text = output.decode(errors="replace") if len(output) <= MAX_OUTPUT_BYTES else None
        lines = (line.strip(" |+-") for line in errors.decode(errors="replace").splitlines())
        on_exit(Exit(popen.returncode, text, ["", *filter(None, lines)][-1][:300]))
