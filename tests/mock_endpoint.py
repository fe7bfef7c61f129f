"""An OpenAI-compatible server on loopback that misbehaves as it is told."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CUT = object()


def completion(content, finish="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return {
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {"completion_tokens": 7},
    }


def sorts(body):
    numbers = body["messages"][-1]["content"].partition(":")[2].partition("\n")[0].split()
    return completion(f"<answer>{' '.join(sorted(numbers, key=int))}</answer>")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.seen.append(
                {"at": time.monotonic(), "path": self.path, "headers": dict(self.headers), **body}
            )
            number = len(server.seen)
        answer = server.respond(body, number)
        status, payload, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        data = b'{"choi' if payload is CUT else json.dumps(payload).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {
                **headers,
                "Content-Length": len(data) + 99 * (payload is CUT),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


@contextmanager
def serving(respond):
    """`respond(body, number)` gives a payload, or a status, a payload and headers."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.respond, server.seen, server.lock = respond, [], threading.Lock()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
