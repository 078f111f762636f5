"""Writes and searches through Sinan and straight to a real Honcho, as ratios within one run.

Both sync each commit to disk. Sinan forwards to the same Honcho, and is let catch up between
turns, so that neither is timed while the other's work is using the machine.
"""

import http.client
import json
import random
import secrets
import time
from collections import defaultdict
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from benchmarks import harness
from benchmarks.latency import words

_STORED = 2000
_TURNS = 10
_OFF = {"enabled": False}


class Server:
    """A workspace, by the standard library's client: it adds the least time of its own."""

    def __init__(self, url: str, key: str | None) -> None:
        self._address = urlsplit(url).netloc
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self.name = f"benchmark-{secrets.token_hex(6)}"
        self.connect()
        switches = {"reasoning": _OFF, "summary": _OFF, "dream": _OFF}
        self.send("POST", "/v3/workspaces", {"id": self.name, "configuration": switches})

    def connect(self) -> None:
        self._connection = http.client.HTTPConnection(self._address, timeout=120)

    def send(self, method: str, path: str, body: object = None) -> Any:
        self._connection.request(method, path, body and json.dumps(body), self._headers)
        response = self._connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise SystemExit(f"{self._address} answered {response.status} to {method} {path}.")
        return json.loads(content)

    def timed(self, path: str, body: object) -> float:
        start = time.perf_counter()
        self.send("POST", f"/v3/workspaces/{self.name}{path}", body)
        return time.perf_counter() - start


def batch(chance: random.Random, size: int) -> object:
    peers = ("amara", "bruno")
    return {
        "messages": [
            {"peer_id": peers[i % 2], "content": words(chance, chance.randint(6, 24))}
            for i in range(size)
        ]
    }


def settle(sinan: Server) -> None:
    for _ in range(6000):
        if not sinan.send("GET", f"/v1/workspaces/{sinan.name}/status")["pending"]["honcho"]:
            time.sleep(0.5)  # for Honcho's own background work
            return
        time.sleep(0.05)
    raise SystemExit("Sinan's outbox did not drain.")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--honcho", required=True, help="its plain HTTP address, with auth off")
    options = parser.parse_args()
    chance = random.Random(0)
    times: dict[str, dict[Server, list[float]]] = defaultdict(lambda: defaultdict(list))
    with harness.connect(options, SINAN_HONCHO__URL=options.honcho) as client:
        key = client.headers["Authorization"].removeprefix("Bearer ")
        honcho, sinan = Server(options.honcho, None), Server(str(client.base_url), key)

        def take_turns(name: str, path: str, bodies: list[object]) -> None:
            for server in (honcho, sinan):
                server.connect()
                server.send("GET", "/health")
                times[name][server] += [server.timed(path, body) for body in bodies]
                sinan.connect()
                settle(sinan)

        posting, searching = "/sessions/s/messages", f"search over {_STORED:,} messages"
        for _ in range(_TURNS):
            count = _STORED // 100 // _TURNS
            take_turns("a batch of 100", posting, [batch(chance, 100) for _ in range(count)])
        for _ in range(_TURNS):
            take_turns(searching, "/search", [{"query": words(chance, 4)} for _ in range(10)])
        for _ in range(_TURNS):
            take_turns("a single write", posting, [batch(chance, 1) for _ in range(20)])
    print(f"{'p50, ms':<30}{'Honcho':>9}{'Sinan':>9}{'times faster':>14}")
    for name, taken in times.items():
        theirs, ours = (1000 * median(taken[server]) for server in (honcho, sinan))
        print(f"{name:<30}{theirs:>9.1f}{ours:>9.1f}{theirs / ours:>14.1f}")


if __name__ == "__main__":
    main()
