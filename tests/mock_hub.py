"""As much of the Hugging Face hub's API as a push uses, on loopback, with weights sent by LFS."""

import json
import threading
from base64 import b64decode
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "hf_only_for_the_mock"


@dataclass
class Repo:
    private: bool
    files: dict[str, bytes] = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path))
        status, payload = self.route(self.path.partition("?")[0].strip("/").split("/"), body)
        data = json.dumps(payload).encode()
        self.send_response(status)
        if status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = respond

    def route(self, path, body):
        hub = self.server
        if path[0] == "blobs":
            hub.blobs[path[1]] = body
            return 200, {}
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"error": "Invalid credentials in Authorization header"}
        match path:
            case ["api", "repos", "create"]:
                asked = json.loads(body)
                name = f"{asked['organization']}/{asked['name']}"
                status = 409 if name in hub.repos else 200
                private = asked.get("private") or asked.get("visibility") == "private"
                hub.repos.setdefault(name, Repo(private))
                return status, {"url": f"{hub.url}/{name}"}
            case ["api", "models", user, name, *rest] if repo := hub.repos.get(f"{user}/{name}"):
                return 200, self.of_repo(f"{user}/{name}", repo, rest, body)
            case [_, _, "info", "lfs", "objects", "batch"]:
                objects = json.loads(body)["objects"]
                for each in objects:
                    each["actions"] = {"upload": {"href": f"{hub.url}/blobs/{each['oid']}"}}
                return 200, {"objects": objects}
        return 404, {"error": "not found"}

    def of_repo(self, name, repo, action, body):
        if not action:
            siblings = [{"rfilename": file} for file in repo.files]
            return {"id": name, "private": repo.private, "siblings": siblings}
        if action[0] == "preupload":
            files = json.loads(body)["files"]
            for file in files:
                large = file["path"].endswith(".safetensors")
                file |= {"uploadMode": "lfs" if large else "regular", "shouldIgnore": False}
            return {"files": files}
        for line in map(json.loads, body.splitlines()):
            match line["key"], line["value"]:
                case "file", {"path": path, "content": content}:
                    repo.files[path] = b64decode(content)
                case "lfsFile", {"path": path, "oid": oid}:
                    repo.files[path] = self.server.blobs[oid]
                case "deletedFile", {"path": path}:
                    del repo.files[path]
        return {"commitUrl": f"{self.server.url}/{name}/commit/abc", "commitOid": "abc"}

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.repos, hub.blobs, hub.seen = {}, {}, []
        hub.url = f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()
