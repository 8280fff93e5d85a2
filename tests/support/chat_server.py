"""An OpenAI-compatible endpoint on loopback, whose replies a test scripts."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def task(self):
        return self.body["messages"][0]["content"]

    @property
    def material(self):
        return json.loads(self.body["messages"][1]["content"])


def completion(content, finish_reason="stop", **message):
    content = json.dumps(content) if isinstance(content, dict) else content
    return Response(
        {"choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]}
    )


@contextmanager
def chat_server(respond):
    """Yields the server's URL, and the list of the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append(request := Request(self.path, dict(self.headers), json.loads(content)))
            response = respond(request)
            body = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
            self.send_response(response.status)
            for name, value in {"Content-Length": len(body), **response.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()
