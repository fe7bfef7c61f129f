"""A scripted writer of reflections, behind an endpoint on loopback.

It gives a true reason from what the page shows, so it stands for a writer that is never wrong.
"""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def reason(prompt: str) -> str:
    state, _, rest = prompt.partition("Here is what some actions would do.")
    wanted = re.findall(r"Find me an? (\w+ \w+) with (\w+): (\w+)", state)[0]
    product, option, value = wanted
    verb, label = re.findall(r'The best of them is "(\w+)\[(.*?)\]"', rest)[0]
    if verb == "search":
        return f"I want {product}, and no product is in sight yet."
    if label == "< prev":
        return f"I want {option} {value}, and {value} is not offered here."
    if label == "buy now":
        return f"I want {option} {value}, and {value} is chosen by now."
    if label == value:
        return f"I want {option} {value}, and {value} is offered on this item."
    title = re.findall(rf"{label.upper()} \[SEP\] ([^[]*) \[SEP\]", state)[-1]
    return f"I want {product}, and {title} is listed as {label}."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": reason(body["messages"][-1]["content"])}
        choice = {"message": message, "finish_reason": "stop"}
        data = json.dumps({"choices": [choice], "usage": {"completion_tokens": 16}}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args: object) -> None:
        pass


@contextmanager
def scripted_writer() -> Iterator[str]:
    """Serve it, and give its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
