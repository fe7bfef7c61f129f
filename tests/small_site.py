"""A small forum on loopback, with a login, for the browser's tests."""

import threading
from contextlib import contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

HOME = """<title>Forum</title><h1>Forum</h1><p>Signed in as {user}. There are 16 members.</p>
<a href="/f/books">Books</a> <a href="/f/books" target="_blank">Books, apart</a>
<a href="{other}/link">Elsewhere</a> <a href="/away">Redirected</a> <img src="{other}/image" alt="">
<form action="/post" method="post"><input name="title" aria-label="Title"></form>
<script>fetch("{other}/fetch"); new WebSocket("{other}/socket".replace("http", "ws"))</script>
<p style="margin-top: 1000px">The footer</p>"""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server, urlsplit(self.path).path
        site.seen.append(path)
        user = self.headers.get("Cookie", "user=nobody").removeprefix("user=")
        posts = "".join(f"<li>{escape(each)}</li>" for each in site.posts)
        if path == "/away":
            self._reply(302, "", Location=f"{site.other}/redirect")
        elif path == "/":
            self._reply(200, HOME.format(user=user, other=site.other))
        else:
            self._reply(200, f"<title>Books</title><ul id='posts'>{posts}</ul>")

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.posts += form["title"]
        self._reply(303, "", Location="/f/books/7/a-title")

    def _reply(self, status, page, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, *args):
        pass


@contextmanager
def forum(other=""):
    """`other` is a site that its pages link to, and load from."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as site:
        site.url, site.other = f"http://127.0.0.1:{site.server_port}", other
        site.seen, site.posts = [], []
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.shutdown()
