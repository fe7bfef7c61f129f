"""One request to an endpoint, with its retries."""

import logging
import re
from collections.abc import Mapping
from random import Random
from time import monotonic
from typing import Any

import anyio
import httpx

from gym_core.contracts.rollout import Reply
from gym_core.endpoint import wire
from gym_core.endpoint.settings import USUAL_KEY, EndpointSettings
from gym_core.errors import AlwaysRefused, RunError

MAX_REPLY_BYTES = 16_000_000
MAX_WAIT_SECONDS = 600
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0
_PASSING = (408, 409, 425, 429)  # with every 5xx, the statuses that may not come again
_ALL_REASONING = (
    "a finished reply has its answer only in its reasoning (reasoning_content), which is never "
    "graded. The server's reasoning parser probably waits for an end of thinking that this model "
    "does not write: start it without one, or turn thinking on with chat.template_kwargs. With "
    "opens_think, check that the template does open the reasoning"
)
_NOT_NEUTRAL = (
    "the endpoint took the request only without {}, so its own defaults for them apply, if it has "
    "any. To leave one out from the start, make it null in the body, as in --body {}=null"
)
_BAD = (400, 422)  # the statuses for a field that is unknown, or out of range
_FEWEST = 8
_ID = re.compile(r"[\w-]*\d[\w-]*")  # counts and request ids differ between like refusals


class _Failure(Exception):
    def __init__(self, reason: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(reason)
        self.status, self.wait = status, wait

    @property
    def lasting(self) -> bool:
        """The server has refused this very request, so it would again."""
        return self.status is not None and self.status < 500 and self.status not in _PASSING


class _ForItsPrompt(_Failure):
    """The server has refused the prompt, and none of the request's other fields."""


class _TooLong(_ForItsPrompt):
    pass


class Health:
    def __init__(self, url: str, concurrency: int) -> None:
        self.seeks_the_limit = False
        """Prompts that are too long are then expected, and stop nothing."""
        self.takes: dict[str, bool] = {}
        """For each neutral sampling field, whether the server takes it, once that is known."""
        self._url, self._enough = url, max(_FEWEST, concurrency)
        self._asked = self._failures_in_a_row = 0
        self._first_refusals: list[str] = []
        self._said: set[str] = set()

    def number(self) -> int:
        """Return the next request's place in the job."""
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
        """Raise if the first requests sent were all refused alike. Refusals overtake replies."""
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


class Client:
    def __init__(self, settings: EndpointSettings, key: str, health: Health) -> None:
        self._settings, self._key, self._health = settings, key, health
        self._not_before = 0.0
        self._takes_schemas = True
        self._jitter = Random()
        self.http = httpx.AsyncClient(
            # No compression, since a few bytes of it can unfold past any limit.
            headers={"Accept-Encoding": "identity"}
            | ({"Authorization": f"Bearer {key}"} if key else {}),
            timeout=None,
            limits=httpx.Limits(max_connections=None),
        )

    async def ask(self, body: Mapping[str, Any], schema: Mapping[str, Any] | None) -> Reply:
        """Return a reply, which may carry an `error`. Raise only if no other request could work."""
        number = self._health.number()
        try:
            reply = await self._constrained(body, schema)
        except _Failure as failure:
            self._stop_if_hopeless(number, failure)
            return Reply("", 0, error=str(failure), too_long=isinstance(failure, _TooLong))
        self._health.answered()
        if wire.answers_in_reasoning(reply):
            self._health.warn_once(_ALL_REASONING)
        return reply

    async def _constrained(
        self, body: Mapping[str, Any], schema: Mapping[str, Any] | None
    ) -> Reply:
        if schema is None or not self._takes_schemas:
            return await self._neutral(body)
        try:
            return await self._neutral({"response_format": wire.response_format(schema), **body})
        except _Failure as failure:
            if isinstance(failure, _TooLong) or failure.status not in (400, 422, 500, 501):
                raise
            reply = await self._neutral(body)
            logging.getLogger(__name__).warning(
                "the endpoint took the request only without its JSON schema (%s)", failure
            )
            self._takes_schemas = False
            return reply

    async def _neutral(self, body: Mapping[str, Any]) -> Reply:
        """Turn off the sampling that nobody asked for, with as many fields as the server takes."""
        takes, given = self._health.takes, {*body, *self._settings.body}
        neutral = wire.neutral_sampling(greedy=body.get("temperature") == 0)
        fields = {k: v for k, v in neutral.items() if k not in given and takes.get(k, True)}
        doubted = [name for name in fields if name not in takes]
        left_out: list[str] = []
        while True:
            sent = {name: value for name, value in fields.items() if name not in left_out}
            try:
                reply = await self._retried({**sent, **body})
                break
            except _Failure as failure:
                suspects = [name for name in doubted if name in sent]
                if not suspects or isinstance(failure, _ForItsPrompt) or failure.status not in _BAD:
                    raise
                left_out += [name for name in suspects if name in str(failure)] or suspects
        for name in doubted:
            takes[name] = takes.get(name) or name in sent
        if refused := [name for name in left_out if not takes[name]]:
            self._health.warn_once(_NOT_NEUTRAL.format(", ".join(refused), refused[0]))
        return reply

    async def _retried(self, body: Mapping[str, Any]) -> Reply:
        for attempt in range(self._settings.retries):
            try:
                return await self._once(body)
            except _Failure as failure:
                if failure.lasting or (failure.wait or 0) > MAX_WAIT_SECONDS:
                    raise
                pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE)
                await anyio.sleep(pause * self._jitter.uniform(0.5, 1))
        return await self._once(body)

    async def _once(self, body: Mapping[str, Any]) -> Reply:
        while (left := self._not_before - monotonic()) > 0:
            await anyio.sleep(left)
        try:
            with anyio.fail_after(self._settings.timeout):
                response, text = await self._post(body)
            if response.is_success:
                return wire.read_reply(text, opens_think=self._settings.opens_think)
        except TimeoutError:
            raise _Failure(f"no reply within {self._settings.timeout:g} s") from None
        except wire.Filtered as error:
            raise _ForItsPrompt(str(error), 400) from None
        except (httpx.HTTPError, wire.BadReply) as error:
            raise _Failure(self._without_key(f"{type(error).__name__}: {error}")) from None
        wait = wire.retry_after(response.headers.get("Retry-After"))
        if wait and wait <= MAX_WAIT_SECONDS:  # it holds for the other requests too
            self._not_before = max(self._not_before, monotonic() + wait)
        reason, status = f"HTTP {response.status_code}: {text[:300]!r}", response.status_code
        if wire.is_too_long(status, text):
            raise _TooLong(reason, 400)
        # OpenRouter's 403 for a prompt that its moderation flagged says nothing about the key.
        if status == 403 and wire.is_flagged(text):
            raise _ForItsPrompt(reason, 400)
        raise _Failure(reason, status, wait)

    async def _post(self, body: Mapping[str, Any]) -> tuple[httpx.Response, str]:
        received = bytearray()
        url = f"{self._settings.url}/chat/completions"
        async with self.http.stream("POST", url, json=body) as response:
            async for chunk in response.aiter_raw():
                received += chunk
                if len(received) > MAX_REPLY_BYTES:
                    raise wire.BadReply(f"the reply is over {MAX_REPLY_BYTES:,} bytes")
        text = received.decode(errors="replace")
        # Servers quote a wrong key back. A short one is a placeholder, which answers may contain.
        as_it_is = response.is_success and len(self._key) < 16
        return response, text if as_it_is else self._without_key(text)

    def _without_key(self, text: str) -> str:
        for form in (self._key, self._key.replace("/", "\\/")) if self._key else ():
            text = text.replace(form, "[key]")
        return text

    def _stop_if_hopeless(self, number: int, failure: _Failure) -> None:
        url, status = self._settings.url, failure.status or 0
        if status in (401, 403):
            name = self._settings.api_key_env or USUAL_KEY
            raise RunError(f"{url} refused the request; check the key in ${name}. {failure}")
        if status == 402:
            raise RunError(f"{url} wants payment; add credit, and run it again. {failure}")
        if status in (404, 405) or 300 <= status < 400:
            raise RunError(f"{url} does not serve {self._settings.model!r} there. {failure}")
        if isinstance(failure, _TooLong) and self._health.seeks_the_limit:
            return
        if failure.lasting:
            self._health.refused(number, str(failure))
        else:
            self._health.failed(str(failure))
