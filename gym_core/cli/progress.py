"""Progress for every command: after a silence, a thread says on stderr what is under way.

The standard streams are wrapped while a command runs. So the thread knows of all other output,
which it gives way to, and of every wait for input. `workers/activities.py` has the words.
"""

import os
import re
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from itertools import cycle
from math import inf
from time import monotonic
from typing import Any, Self, TextIO, cast

from gym_core.cli.terminal import printable
from gym_core.errors import InputError
from gym_core.workers.activities import Activity, under_way
from gym_core.workers.streams import lasting

VARIABLE = "GYM_CORE_PROGRESS_SECONDS"
_USUAL_SILENCE = 2.0
_SECONDS_BETWEEN_LINES = (10, 60)  # at first, and at most
_SECONDS_BETWEEN_LOOKS = 0.2
_ERASE = "\r\x1b[K"
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_waits: list[None] = []


@contextmanager
def waiting_for_others() -> Iterator[None]:
    """Show no progress during the block, in which the command waits for a user or a client."""
    _waits.append(None)
    try:
        yield
    finally:
        _waits.pop()


@contextmanager
def watched() -> Iterator[None]:
    """Show progress during the block: a line that is redrawn on a terminal, and lines in a log."""
    silence = _silence()
    is_watched = isinstance(sys.stdin, _Input)
    if is_watched or silence == inf or None in (sys.stdin, sys.stdout, sys.stderr):
        yield
        return
    # A program that reads our pipe may write to the same terminal, where we cannot give way to it.
    redraws = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not _is_pipe(sys.stdout)
    watcher, ended = Watcher(lasting(sys.stderr), silence, redraws=redraws), threading.Event()

    def watch() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            watcher.look()

    thread = threading.Thread(target=watch, name="progress", daemon=True)
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(watcher.wrap(sys.stdout, seen=sys.stdout.isatty())))
        stack.enter_context(redirect_stderr(watcher.wrap(sys.stderr, seen=True)))
        stack.callback(setattr, sys, "stdin", sys.stdin)
        sys.stdin = cast(TextIO, _Input(sys.stdin))
        thread.start()
        try:
            yield
        finally:
            ended.set()
            watcher.close()


class Watcher:
    def __init__(self, stream: TextIO, silence: float, *, redraws: bool) -> None:
        self._stream, self._silence, self._redraws = stream, silence, redraws
        self._start = self._last_output = monotonic()
        self._lock = threading.RLock()
        self._frames = cycle("|/-\\")
        self._named: set[str] = set()
        self._drawn = self._mid_line = False

    def wrap(self, stream: TextIO, *, seen: bool) -> TextIO:
        """Return a stream that the progress gives way to. If `seen`, its output ends a silence."""
        return cast(TextIO, _Output(stream, self, seen))

    def pass_on(self, text: str, stream: TextIO, seen: bool) -> int:
        # A write that waits for its reader, as under `| less`, keeps the lock and so the silence.
        with self._lock:
            if seen:
                self._erase()
            written = stream.write(text)
            if seen:
                self._last_output = monotonic()
            if end := _CONTROLS.sub("", text[-200:])[-1:]:
                self._mid_line = end not in "\r\n" and (seen or not self._redraws)
            return written

    def look(self) -> None:
        """Show what is under way, if the command has been silent for long enough."""
        with self._lock:
            now = monotonic()
            if _waits:
                self._erase()
                self._last_output = now
                self._mid_line = False  # the user's Enter will end a prompt's line
            if _waits or self._mid_line or now - self._last_output < self._silence:
                return
            (newest,) = under_way[-1:] or [Activity("working")]
            line = _line(newest, elapsed := now - self._start)
            if self._redraws:
                self._drawn = True
                self._write(_ERASE + f"{next(self._frames)} {line}"[: _width(self._stream) - 1])
                return
            least, most = _SECONDS_BETWEEN_LINES
            is_due = now - self._last_output >= min(max(least, elapsed / 5), most)
            if is_due or newest.title not in self._named:
                self._named.add(newest.title)
                self._last_output = now
                self._write(line + "\n")

    def close(self) -> None:
        with self._lock:
            self._silence = inf
            self._erase()

    def _erase(self) -> None:
        if self._drawn:
            self._drawn = False
            self._write(_ERASE)

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()


class _Output:
    def __init__(self, stream: TextIO, watcher: Watcher, seen: bool) -> None:
        self._stream, self._watcher, self._seen = stream, watcher, seen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        return self._watcher.pass_on(text, self._stream, self._seen)


class _Input:
    """Standard input, as text or as bytes, of which every read is a wait for others."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._stream, name)
        if name == "buffer":
            return _Input(member)
        return waiting_for_others()(member) if name in ("read", "readline") else member

    def __iter__(self) -> Iterator[Any]:
        while line := self.readline():
            yield line

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stream.close()


def clock_text(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"


def _line(activity: Activity, elapsed: float) -> str:
    text = printable(activity.title).replace("\n", " ")
    if activity.done is not None:
        text += f": {activity.done:,}" + (f" of {activity.total:,}" if activity.total else "")
    left = activity.seconds_left()
    return f"{clock_text(elapsed)}  {text}" + ("" if left is None else f"  ETA {clock_text(left)}")


def _silence() -> float:
    text = os.environ.get(VARIABLE) or str(_USUAL_SILENCE)
    if not re.fullmatch(r"[0-9]+(\.[0-9]*)?|inf", text):
        raise InputError(f"{VARIABLE} is a number of seconds, or inf, not {text!r:.40}")
    return float(text)


def _is_pipe(stream: TextIO) -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError):
        return False


def _width(stream: TextIO) -> int:
    try:
        return os.get_terminal_size(stream.fileno()).columns or 80
    except (OSError, ValueError):
        return 80
