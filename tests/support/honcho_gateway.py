"""A loopback server in front of a Honcho, real or stand-in, that notes requests and can fail."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.http_thread import in_background

REAL = os.environ.get("SINAN_TEST_HONCHO_URL")


@dataclass
class Request:
    method: str
    path: str
    body: str
    key: str | None

    @property
    def posts_messages(self):
        return self.method == "POST" and self.path.endswith("/messages")


class Gateway(ThreadingHTTPServer):
    """`fault(request, forward)` may answer `(status, body)` itself; None passes the request on.

    A body that is an iterator is streamed.
    """

    request_queue_size = 64

    def __init__(self, honcho, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.honcho = honcho
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.fault = None

    def on_next_post(self, fault):
        def once(request, forward):
            if request.posts_messages:
                self.fault = None
                return fault(forward)
            return None

        self.fault = once

    def saw(self, text):
        return any(text in request.body for request in self.requests)


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, content.decode(), self.headers["Authorization"])
        self.server.requests.append(request)

        def forward():
            headers = {"Content-Type": "application/json"}
            answer = self.server.honcho.request(
                self.command, self.path, content=content, headers=headers
            )
            return answer.status_code, answer.content

        fault = self.server.fault
        status, body = (fault and fault(request, forward)) or forward()
        if isinstance(body, Iterator):
            self.stream(body)
            return
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def stream(self, chunks):
        with suppress(ConnectionError):
            self.send_response(200)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = do_DELETE = serve  # noqa: N815

    def log_message(self, *_):
        pass


def gateway_to(honcho, port=0):
    return in_background(Gateway(honcho, port))
