"""The policy contract over an endpoint, with a bounded number of requests in flight."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from itertools import islice
from typing import Any

from gym_core.contracts.policy import Policy
from gym_core.contracts.rollout import Reply, Request
from gym_core.contracts.task import sample_seed
from gym_core.endpoint import wire
from gym_core.endpoint.settings import EndpointSettings


class Endpoint(Policy):
    """A request that fails gives a reply with an `error`. A dead or refusing server raises."""

    def __init__(
        self,
        settings: EndpointSettings,
        max_tokens: int = 1024,
        template_kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        from gym_core.endpoint.client import Health  # with httpx, which few commands need

        self._settings, self._key = settings, settings.key()
        self._max_tokens, self._template_kwargs = max_tokens, template_kwargs
        self._health = Health(settings.url, settings.concurrency)

    def generate(
        self, requests: Sequence[Request], *, samples: int = 1, temperature: float = 0.0
    ) -> list[list[Reply]]:
        each = (
            replace(request, seed=sample_seed(request.seed, number))
            for request in requests
            for number in range(samples)
        )
        replies = dict(self.stream(each, temperature=temperature))
        return [
            [replies[place * samples + number] for number in range(samples)]
            for place in range(len(requests))
        ]

    def stream(
        self, requests: Iterable[Request], *, temperature: float = 0.0
    ) -> Iterator[tuple[int, Reply]]:
        from anyio.from_thread import start_blocking_portal

        from gym_core.endpoint.client import Client

        waiting, client = enumerate(requests), Client(self._settings, self._key, self._health)
        flying: dict[Future[Reply], int] = {}
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client.http):
            while True:
                for place, request in islice(waiting, self._settings.concurrency - len(flying)):
                    body = self._body(request, temperature)
                    flying[portal.start_task_soon(client.ask, body, request.schema)] = place
                if not flying:
                    return
                done = wait(flying, return_when=FIRST_COMPLETED).done
                # A fatal failure raises last, so that no finished reply is lost with it.
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield flying.pop(future), future.result()

    def _seek_the_limit(self) -> None:
        self._health.seeks_the_limit = True

    def _body(self, request: Request, temperature: float) -> dict[str, Any]:
        body = {
            "model": self._settings.model,
            "messages": [wire.message(each) for each in request.messages],
            "tools": [dict(each) for each in request.tools] or None,
            "temperature": temperature,
            "top_p": request.top_p if request.top_p < 1 else None,
            "top_k": request.top_k,
            "max_tokens": request.max_tokens or self._max_tokens,
            "seed": request.seed % 2**31,
            "chat_template_kwargs": self._template_kwargs or None,
            **self._settings.body,
        }
        return {name: value for name, value in body.items() if value is not None}
