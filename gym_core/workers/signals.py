"""The signals that a scheduler sends to every process of a job, and that are meant for the run.

The run ends its step and saves, for which it needs its workers.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

_IGNORED = [each for each in signal.Signals if each.name in ("SIGHUP", "SIGUSR1")]
# These get a handler, which a program that a plugin starts does not inherit. If it ignored them,
# the plugin could not end it with `terminate`.
_HANDLED = [signal.SIGINT, signal.SIGTERM]


@contextmanager
def blocked() -> Iterator[None]:
    """Start any process in the block with these signals blocked, so that none ends it early."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _IGNORED + _HANDLED)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def disregard() -> None:
    """Make these signals harmless to this worker, and then stop blocking them."""
    for each in _IGNORED:
        signal.signal(each, signal.SIG_IGN)
    for each in _HANDLED:
        signal.signal(each, lambda *_: None)
        signal.siginterrupt(each, False)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _IGNORED + _HANDLED)
    # A fork, as in a multiprocessing pool, must not lose a signal that comes before it is ready.
    os.register_at_fork(
        before=partial(signal.pthread_sigmask, signal.SIG_BLOCK, _HANDLED),
        after_in_parent=partial(signal.pthread_sigmask, signal.SIG_UNBLOCK, _HANDLED),
        after_in_child=_heed,
    )


def _heed() -> None:
    for each in _HANDLED:
        signal.signal(each, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _HANDLED)
