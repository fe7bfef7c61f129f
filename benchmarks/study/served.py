"""A pretrained model behind a chat endpoint on loopback, to engineer for a model too small to.

Requests that come close together are answered as one batch.
"""

import json
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, Queue
from threading import Thread
from typing import Any

from gym_core import Reply, Request, Setup, TrainerSettings
from gym_core_local.trainer import Local

PORT = 8722
_LULL_SECONDS = 45

_waiting: Queue[tuple[Any, Future[Reply]]] = Queue()


@cache
def _loaded(model: str) -> Local:
    return Local(TrainerSettings(gpus=0, precision="bf16"), Setup(model, {}, 0, {}))


def _request(asked: Any) -> Request:
    return Request(
        tuple(asked["messages"]),
        asked["seed"],
        max_tokens=asked["max_tokens"],
        schema=asked["response_format"]["json_schema"]["schema"],
    )


def _answer_in_batches(model: str) -> None:
    while True:
        batch = [_waiting.get()]
        with suppress(Empty):
            while True:
                batch.append(_waiting.get(timeout=_LULL_SECONDS))
        (temperature,) = {asked["temperature"] for asked, _ in batch}
        requests = [_request(asked) for asked, _ in batch]
        replies = _loaded(model).generate(requests, temperature=temperature)
        for (_, future), (reply,) in zip(batch, replies, strict=True):
            future.set_result(reply)


class _Chat(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        future: Future[Reply] = Future()
        _waiting.put((json.loads(self.rfile.read(int(self.headers["Content-Length"]))), future))
        reply = future.result()
        choice = {"message": {"content": reply.text}}
        ending = {"finish_reason": "length" if reply.cut_off else "stop"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice | ending]}).encode())


@contextmanager
def endpoint(model: str) -> Iterator[dict[str, object]]:
    """Gives the engineer's `endpoint` block. The port is fixed, since it names the runs."""
    with ThreadingHTTPServer(("127.0.0.1", PORT), _Chat) as server:
        Thread(target=_answer_in_batches, args=[model], daemon=True).start()
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {"url": f"http://127.0.0.1:{PORT}/v1", "model": model, "timeout": 3600}
        finally:
            server.shutdown()
