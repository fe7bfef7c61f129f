"""SIGTERM, SIGUSR1, SIGHUP and Ctrl-C: save and stop, unless all is saved or it comes twice."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

# `timeout` and other wrappers pass one signal on twice: to the child, and to its group.
ECHO_SECONDS = 0.2
# A closing terminal and a scheduler's warning may come many times, so these never force an exit.
_WARNINGS = ("SIGHUP", "SIGUSR1")
_STOPPING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", *_WARNINGS)]
_NOTICE, _WAY_OUT = b"\nstopping: saving first", b". Send the signal again to exit at once"


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int, *, forced: bool) -> None:
        super().__init__(signal.Signals(number).name)
        self.number, self.forced = number, forced


class Signals:
    def __init__(self, *, quiet: bool = True) -> None:
        self.unsaved: Callable[[], bool] = lambda: False
        """Whether a step has ended since the last checkpoint."""
        self.received: int | None = None
        self._quiet, self._forced = quiet, False
        self._ordered_at: float | None = None
        self._heard: list[signal.Signals] = []

    @contextmanager
    def handled(self) -> Iterator[None]:
        """Handle the signals during the block, on the main thread only. An ignored one stays so."""
        main = threading.current_thread() is threading.main_thread()
        before = {each: signal.getsignal(each) for each in _STOPPING if main}
        self._heard = [each for each, was in before.items() if was not in (signal.SIG_IGN, None)]
        try:
            self.listen()
            yield
        except KeyboardInterrupt:
            if self.received:  # Ray raises a plain one in place of ours
                raise Interrupted(self.received, forced=self._forced) from None
            raise
        finally:
            for each in self._heard:
                signal.signal(each, before[each])

    def listen(self) -> None:
        """Take the signals, or take them back: starting Ray replaces the handler of SIGTERM."""
        for each in self._heard:
            signal.signal(each, self._handle)

    def _handle(self, number: int, frame: object) -> None:
        # Slurm sends SIGTERM twice, and on a busy node far apart. It ends with its own SIGKILL.
        by_slurm = number == signal.SIGTERM and "SLURM_JOB_ID" in os.environ
        if not (by_slurm or signal.Signals(number).name in _WARNINGS):
            self._ordered_at = self._ordered_at or monotonic()
            if monotonic() - self._ordered_at >= ECHO_SECONDS:
                self._forced = True
                raise KeyboardInterrupt
        if self.received:
            return
        self.received = number
        if not self.unsaved():
            raise KeyboardInterrupt
        if not self._quiet:
            with suppress(OSError):
                # The signal may have come in the middle of a print.
                os.write(2, _NOTICE + _WAY_OUT * bool(self._ordered_at) + b"\n")
