"""An OpenAI-compatible API on loopback that records prompts, and replays the answers to them.

Its file has a JSON object a line: `instructions`, `data` and `reply`. A new prompt is added with
a null `reply`. Have a model fill those in, and run again, until no new prompt is added.
"""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_DATES = re.compile(r'"(?:date|today)": "[\d-]+"')  # they move with the day of the run


@contextmanager
def replaying(file: Path, otherwise: Callable[[str], str | None] = lambda _: None) -> Iterator[str]:
    """Gives the API's address. `otherwise` is given the data of a prompt that has no reply."""
    lines = file.read_text("utf-8").split("\n") if file.exists() else []
    known = [json.loads(line) for line in lines if line]
    prompts = {(each["instructions"], _DATES.sub("", each["data"])): each for each in known}
    replayed: list[bool] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            instructions, data = (message["content"] for message in request["messages"])
            new = {"instructions": instructions, "data": data, "reply": None}
            reply = prompts.setdefault((instructions, _DATES.sub("", data)), new)["reply"]
            replayed.append(reply is not None)
            reply = otherwise(data) if reply is None else reply
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": reply}}]}).encode())

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
            lines = [json.dumps(each, ensure_ascii=False) + "\n" for each in prompts.values()]
            file.write_text("".join(lines), "utf-8")
            print(f"Of {len(replayed)} prompts, {sum(replayed)} had a reply in {file}.")
