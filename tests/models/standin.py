"""An OpenAI-compatible embeddings API on a loopback port."""

import json
import re
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from tests.support.http_thread import in_background

KEY = "standin-key"
# Its whole knowledge of meaning: these words are the same. The first few let Sinan gauge it.
SYNONYMS = {
    **{"living": "nurse", "website": "outage", "pets": "kitten", "rent": "euros"},
    **{"version": "release", "food": "peanuts", "holiday": "trip", "match": "goals"},
    **{"instrument": "violin", "airport": "terminal", "expenses": "receipts", "garden": "roses"},
    **{"automobile": "sedan", "physician": "doctor"},
}


class Api(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.width, self.salt, self.texts = 256, "", []
        #: Given a request's texts, the status to answer with.
        self.status = lambda texts: 200
        #: Given a request's texts, a body to send in place of the right one.
        self.body = lambda texts: None
        #: For how long it sends blanks before each answer, as some gateways do.
        self.padding_seconds = 0
        #: Sent with every answer but a 200.
        self.retry_after = None
        #: Of the last request's address.
        self.query = ""

    def settings(self, **more):
        api = {"embedder_url": self.url, "embedder": "standin", "embedder_api_key": KEY}
        return api | {"entailment": "false"} | more

    def vector(self, model, text):
        total = np.zeros(self.width)
        for word in re.findall(r"\w+", text.lower()):
            known = SYNONYMS.get(word, word)
            seed = zlib.crc32(f"{model}{self.salt}{known}".encode())
            weight = 1 if known in SYNONYMS.values() else 0.2
            total += weight * np.random.default_rng(seed).normal(size=self.width)
        return total.tolist()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api, texts = self.server, body["input"]
        api.texts += texts
        path, _, api.query = self.path.partition("?")
        allowed = (path, self.headers["Authorization"]) == ("/v1/embeddings", f"Bearer {KEY}")
        status = api.status(texts) if allowed else 401
        data = [
            {"index": index, "embedding": api.vector(body["model"], text)}
            for index, text in enumerate(texts)
        ]
        answer = json.dumps({"data": data[::-1]} if status == 200 else {"error": texts}).encode()
        answer, blanks = api.body(texts) or answer, api.padding_seconds
        with suppress(ConnectionError):  # Sinan may have stopped waiting
            self.send_response(status)
            self.send_header("Content-Length", str(blanks + len(answer)))
            if api.retry_after and status != 200:
                self.send_header("Retry-After", api.retry_after)
            self.end_headers()
            for _ in range(blanks):
                self.wfile.write(b" ")
                time.sleep(1)
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


def embeddings_api():
    return in_background(Api())
