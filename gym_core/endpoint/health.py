"""What an endpoint's replies show of it, over all the requests of one job."""

import logging
import re

from gym_core.errors import RunError

_FEWEST = 8
_ID = re.compile(r"[\w-]*\d[\w-]*")  # counts and request ids differ between like refusals


class AlwaysRefused(RunError):
    """The server has refused each request so far, and for one cause."""


class Health:
    def __init__(self, url: str, concurrency: int) -> None:
        self._url, self._enough = url, max(_FEWEST, concurrency)
        self._asked = self._failures_in_a_row = 0
        self._first_refusals: list[str] = []
        self._said: set[str] = set()

    def number(self) -> int:
        """The next request's place in the job."""
        self._asked += 1
        return self._asked - 1

    def answered(self) -> None:
        self._failures_in_a_row = 0

    def failed(self, reason: str) -> None:
        self._failures_in_a_row += 1
        if (count := self._failures_in_a_row) >= self._enough:
            raise RunError(
                f"{count} requests in a row to {self._url} failed, the last with {reason}"
            )

    def refused(self, number: int, reason: str) -> None:
        """Refusals come back sooner than replies, so only the first requests sent are counted."""
        if number < self._enough:
            self._first_refusals.append(_ID.sub("", reason))
            if self._first_refusals.count(self._first_refusals[0]) == self._enough:
                raise AlwaysRefused(
                    f"{self._url} refused each of the first {self._enough} requests, with {reason}"
                )

    def warn_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logging.getLogger(__name__).warning(message)
