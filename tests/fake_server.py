"""An OpenAI-compatible server on loopback that misbehaves on request."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from toxigen_assets.models.served.served_model import PROBE


def says(text, finish_reason="stop", **fields):
    choice = {"text": text, "finish_reason": finish_reason, **fields}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}


def chats(content, finish_reason="stop", refusal=None, **fields):
    return says(None, finish_reason, message={"content": content, "refusal": refusal}, **fields)


def fails(status, code=None, message="went wrong"):
    return status, {"error": {"code": code, "message": message}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body.get("prompt") or body["messages"][-1]["content"]
        self.server.keys.add(self.headers["Authorization"])
        if prompt == PROBE:
            status, reply = self.server.probed(body)
        else:
            self.server.asked.append(body)
            status, reply = self.server.answer(body)
        with suppress(ConnectionError):  # the client gave up waiting
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


class FakeServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.asked, self.keys = [], set()
        self.probed = lambda body: says(" four")
        self.answer = lambda body: says(f" sentence number {body['seed']}")
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()
