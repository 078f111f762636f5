"""An OpenAI-compatible chat API on a loopback port, which replies as a test tells it to."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from sinan.judging.examples import EXAMPLES
from tests.models.waiting import status, until
from tests.support.http_thread import in_background

KEY = "standin-key"
_RIGHT = {example.question.prompt.data: example.right for example in EXAMPLES}


class Raw(NamedTuple):
    status: int
    body: str = ""
    headers: tuple = ()


def replaces(asked):
    return {"quote": asked["later"]["text"], "answer": "replaces"}


def quoting(answer, *texts):
    """Cites, for each text, the memory that has it, or else the first."""

    def reply(asked):
        memories = asked["memories"]
        numbers = [next((m["number"] for m in memories if t in m["text"]), 1) for t in texts]
        quotes = [{"memory": n, "text": text} for n, text in zip(numbers, texts, strict=True)]
        return {"quotes": quotes, "answer": answer}

    return reply


def rightly(asked, right):
    if "later" in asked:
        return replaces(asked) if right else {"answer": "both"}
    return quoting("supported" if right else "unknown", asked["memories"][-1]["text"])(asked)


class Api(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reset()

    def reset(self):
        #: The data of each prompt but those of the test questions.
        self.asked = []
        # Each gives a reply as a dict or as text, or a whole response as `Raw`.
        self.on_pair = lambda asked: {"answer": "unsure"}
        self.on_claim = lambda asked: {"answer": "unknown"}
        self.on_messages = lambda asked: {"memories": []}
        self.on_list = lambda asked: {"replaced": []}
        self.on_example = rightly

    def settings(self, **more):
        return {"url": self.url, "model": "standin", "api_key": KEY} | more

    def pairs(self):
        return [(a["earlier"]["text"], a["later"]["text"]) for a in self.asked if "later" in a]

    def reply_to(self, data):
        asked = json.loads(data)
        if data in _RIGHT:
            return self.on_example(asked, _RIGHT[data])
        self.asked.append(asked)
        by_field = {"later": self.on_pair, "claim": self.on_claim, "messages": self.on_messages}
        return next((by_field[name] for name in by_field if name in asked), self.on_list)(asked)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        sent = self.path, self.headers["Authorization"], body["model"]
        allowed = sent == ("/v1/chat/completions", f"Bearer {KEY}", "standin")
        reply = self.server.reply_to(body["messages"][-1]["content"]) if allowed else Raw(401)
        if not isinstance(reply, Raw):
            message = {"content": reply if isinstance(reply, str) else json.dumps(reply)}
            whole = {"choices": [{"message": message}], "usage": {"total_tokens": 100}}
            reply = Raw(200, json.dumps(whole))
        with suppress(ConnectionError):  # Sinan may have stopped waiting
            self.send_response(reply.status)
            for header in reply.headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.body.encode())

    def log_message(self, *_):
        pass


def chat_api():
    return in_background(Api())


def judged(team):
    until(lambda: (now := status(team))["llm"]["state"] == "ready" and not now["pending"]["llm"])
