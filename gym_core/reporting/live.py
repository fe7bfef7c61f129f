"""The page of a run in progress, which the run itself keeps up to date.

The run's own thread makes the page again as steps go by. A second thread only renews the time on
the last page, so that a reader's browser can tell a long step from a run that has died.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic
from typing import Any

from gym_core.contracts.environment import Environments
from gym_core.errors import InputError
from gym_core.records.paths import write_own
from gym_core.records.reader import StoredRun
from gym_core.reporting.report import REPORT, Draft, Page, Status

log = logging.getLogger(__name__)

TIME_SHARE = 0.02
"""The most of a run's time that its page may take, the first and the last writing aside."""
MIN_SECONDS = 2.0
HEARTBEAT_SECONDS = 30.0
"""`status.js` takes a run for dead after several of these."""


class LivePage:
    """A failure to write the page never stops the run."""

    def __init__(self, folder: Path, built: Environments, state: Mapping[str, Any]) -> None:
        self._folder, self._built, self._state = folder, built, state
        self._page: Page | None = None
        self._draft: Draft | None = None
        self._due, self._warned, self._lock = 0.0, False, Lock()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Keep the page alive during the block, and then say on it how the block ended."""
        self._write("running")
        self._due = monotonic() + MIN_SECONDS
        try:
            with self._heartbeat():
                yield
            self._write("finished")
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                self._write("stopped")
            else:
                self._write("failed", str(error) or type(error).__name__)
            raise

    def update(self) -> None:
        """Take in what the run has logged, unless that would exceed the page's share of time."""
        if (start := monotonic()) >= self._due:
            self._write("running")
            self._due = start + max(MIN_SECONDS, (monotonic() - start) / TIME_SHARE)

    def _write(self, status: Status, reason: str = "") -> None:
        try:
            self._page = self._page or Page(StoredRun.open(self._folder), self._built)
            # A run that is told to stop does not wait for new pictures.
            self._draft = self._page.draft(self._state, draw=status in ("running", "finished"))
            self._publish(status, reason)
        except Exception as error:
            if status == "finished" or not self._warned:
                log.warning(
                    "%s was not written: %r. Try `gym-core report %s`", REPORT, error, self._folder
                )
            self._warned = True

    def _publish(self, status: Status, reason: str = "") -> None:
        with self._lock:
            if self._draft:
                write_own(self._folder / REPORT, self._draft.stamped(status, reason).encode())

    @contextmanager
    def _heartbeat(self) -> Iterator[None]:
        over = Event()

        def beat() -> None:
            while not over.wait(HEARTBEAT_SECONDS):
                with suppress(OSError, InputError):  # the run's own next writing warns of it
                    self._publish("running")

        (thread := Thread(target=beat, name="gym-core page", daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            thread.join()
