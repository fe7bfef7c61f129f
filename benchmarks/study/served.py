"""A pretrained model behind a chat endpoint on loopback, to engineer or to write environments.

Requests that come close together are answered as one batch. By itself, it serves until it is ended:

    python benchmarks/study/served.py HuggingFaceTB/SmolLM2-1.7B-Instruct
"""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, Queue
from threading import Event, Thread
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
        schema=asked.get("response_format", {}).get("json_schema", {}).get("schema"),
    )


def _answer_in_batches(model: str, lull: float) -> None:
    while True:
        batch = [_waiting.get()]
        with suppress(Empty):
            while True:
                batch.append(_waiting.get(timeout=lull))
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
        usage = {"prompt_tokens": len(reply.prompt_ids), "completion_tokens": reply.tokens}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice | ending], "usage": usage}).encode())


@contextmanager
def endpoint(model: str, lull: float = _LULL_SECONDS) -> Iterator[dict[str, object]]:
    """Gives the engineer's `endpoint` block. The port is fixed, since it names the runs."""
    with ThreadingHTTPServer(("127.0.0.1", PORT), _Chat) as server:
        Thread(target=_answer_in_batches, args=[model, lull], daemon=True).start()
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {"url": f"http://127.0.0.1:{PORT}/v1", "model": model, "timeout": 3600}
        finally:
            server.shutdown()


if __name__ == "__main__":
    with endpoint(sys.argv[1], lull=10) as block:
        print(block["url"], flush=True)
        Event().wait()
