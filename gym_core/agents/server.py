"""The endpoint that agents' programs call: on loopback, with a key for each rollout."""

import json
import os
import secrets
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from socketserver import TCPServer
from typing import Any

from gym_core.agents.completions import Call

MAX_BODY_BYTES = 4_000_000
_HEARTBEAT_SECONDS = 2.0


@dataclass
class Pending:
    """A call that awaits the policy."""

    call: Call
    body: SimpleQueue[Iterable[str]] = field(default_factory=SimpleQueue)
    abandoned: bool = False


@dataclass(frozen=True)
class Refused:
    """A request that the endpoint cannot answer."""

    reason: str
    too_large: bool = False


Listener = Callable[[Pending | Refused], None]
_listeners: dict[str, Listener] = {}
_lock = threading.Lock()


def listen(listener: Listener) -> tuple[str, str]:
    """Return the endpoint's URL, and a new key whose calls go to the listener."""
    _listeners[key := f"sk-{secrets.token_urlsafe(24)}"] = listener
    with _lock:
        return f"http://127.0.0.1:{_server(os.getpid()).server_address[1]}/v1", key


def revoke(key: str) -> None:
    _listeners.pop(key, None)


class _Server(ThreadingHTTPServer):
    request_queue_size = 4096

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without HTTPServer's lookup of the host's name

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Say nothing of a program that was ended in the middle of a call."""


@cache
def _server(process: int) -> _Server:
    server = _Server(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="gym-core", daemon=True).start()
    return server


class _Handler(BaseHTTPRequestHandler):
    timeout = 600

    def do_GET(self) -> None:
        if self._listener():
            model = {"id": "policy", "object": "model", "created": 0, "owned_by": "gym-core"}
            self._send(200, {"object": "list", "data": [model]})

    def do_POST(self) -> None:
        if not (listener := self._listener()):
            return None
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            return self._refuse(listener, 411, Refused("a request needs a Content-Length"))
        if int(length) > MAX_BODY_BYTES:
            reason = f"a request may have at most {MAX_BODY_BYTES:,} bytes"
            return self._refuse(listener, 413, Refused(reason, too_large=True))
        data = self.rfile.read(int(length))
        if not self.path.partition("?")[0].endswith("/chat/completions"):
            reason = f"the policy answers only /chat/completions, and not {self.path[:100]}"
            return self._refuse(listener, 404, Refused(reason))
        try:
            pending = Pending(Call.read(data))
        except ValueError as error:
            return self._refuse(listener, 400, Refused(f"{error!s:.300}"))
        listener(pending)
        try:
            self._answer(pending)
        except OSError:
            pending.abandoned = True

    def _answer(self, pending: Pending) -> None:
        """Send white space until the reply is there, or a client would time out and ask again."""
        streaming, body = pending.call.body.stream, None
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streaming else "application/json")
        self.end_headers()
        while body is None and self._key in _listeners:
            with suppress(Empty):
                body = pending.body.get(timeout=_HEARTBEAT_SECONDS)
            self.wfile.write("".join(body or [":\n\n" if streaming else " "]).encode())

    @property
    def _key(self) -> str:
        return self.headers.get("Authorization", "").removeprefix("Bearer ")

    def _listener(self) -> Listener | None:
        if not (listener := _listeners.get(self._key)):
            self._send(401, {"error": {"message": "use the key in OPENAI_API_KEY"}})
        return listener

    def _refuse(self, listener: Listener, status: int, refused: Refused) -> None:
        listener(refused)
        self._send(status, {"error": {"message": refused.reason, "type": "invalid_request_error"}})

    def _send(self, status: int, payload: Any) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(payload).encode())

    def log_message(self, format: str, *args: Any) -> None: ...
