"""The part of the Hugging Face Hub that loading a model uses, on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


def sha(content):
    return hashlib.sha1(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.server.answer(urlsplit(self.path).path)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.requests = {}, {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def push(self, repository, files, ref="main"):
        commit = sha(repr(sorted(files.items())).encode())
        self.commits[repository, ref] = self.commits[repository, commit] = commit, files
        return commit

    def propose(self, repository, files, author="SFconvertbot"):
        listed = self.requests.setdefault(repository, [])
        self.push(repository, files, f"refs/pr/{len(listed) + 1}")
        about = {"title": "Adding `safetensors` variant of this model", "status": "open"}
        about |= {"repo": {"name": repository, "type": "model"}, "isPullRequest": True}
        about |= {"createdAt": "2023-01-01T00:00:00.000Z", "author": {"name": author}}
        listed.append(about | {"num": len(listed) + 1})

    def answer(self, path):
        if asked := re.fullmatch(r"/api/models/(.+)/discussions", path):
            listed = self.requests.get(asked[1], [])
            return 200, {}, {"discussions": listed, "count": len(listed), "start": 0}
        asked = re.fullmatch(r"(?:/api/models)?/(.+?)/(resolve|revision)/([^/]+)/?(.*)", path)
        if not asked:
            return 404, {"X-Error-Code": "EntryNotFound"}, {}
        if not (found := self.commits.get((asked[1], unquote(asked[3])))):
            return 404, {"X-Error-Code": "RevisionNotFound"}, {}
        commit, files = found
        if asked[2] == "revision":
            listed = [{"rfilename": name, "blobId": sha(files[name])} for name in files]
            return 200, {}, {"id": asked[1], "sha": commit, "siblings": listed}
        if asked[4] not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, {}
        return 200, {"ETag": sha(files[asked[4]]), "X-Repo-Commit": commit}, files[asked[4]]
