"""Grade 64 replies with a judge that takes 1 s, against the same calls made bare and at once."""

import asyncio
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

import gym_core

REPLIES = 64


class Server(ThreadingHTTPServer):
    request_queue_size = 4 * REPLIES


class SlowJudge(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        time.sleep(1)
        content = json.dumps(dict.fromkeys(re.findall(r"verdict_\w+", body), 7))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    def log_message(self, format: str, *args: object) -> None: ...


async def bare(url: str) -> None:
    async with httpx.AsyncClient() as client:
        await asyncio.gather(*(client.post(url, json={}) for _ in range(REPLIES)))


def main() -> None:
    with Server(("127.0.0.1", 0), SlowJudge) as server, TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, file = f"http://127.0.0.1:{server.server_port}/v1", Path(folder, "rows.csv")
        file.write_text("question\n" + "".join(f"Explain {n}.\n" for n in range(20)))
        judge = {"grader": "judge", "rubric": "It is clear.", "judge": {"url": url, "model": "m"}}
        entry = {"name": "dataset", "settings": {"path": str(file), **judge}}
        with gym_core.session({"environments": [entry], "curriculum": "static"}) as session:
            (request,), start = session.draw(1), time.perf_counter()
            group = session.score(request, [f"Reply {n}." for n in range(REPLIES)])
            ours, start = time.perf_counter() - start, time.perf_counter()
        asyncio.run(bare(url))
        peer = time.perf_counter() - start
    assert {each.reward for each in group.rollouts} == {0.7}
    print(f"gym-core {ours:.2f} s, bare httpx {peer:.2f} s, ratio {ours / peer:.2f}")


if __name__ == "__main__":
    main()
