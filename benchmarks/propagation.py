"""Delivery and writes with 200 open streams and 10,000 subscriptions, against writes with none.

Two servers take turns. Each timed write to the busy one matches one subscription, and the next
write waits for its delivery, except in the last measure, where writes follow without a pause.
"""

import http.client
import json
import random
import selectors
import socket
import time
from collections import defaultdict
from statistics import median
from urllib.parse import urlsplit

import httpx
from rich.progress import track

from benchmarks import harness
from benchmarks.latency import words

_TURNS = 20
_WRITES = 25


class Server:
    def __init__(self, client: httpx.Client, peers: list[str]) -> None:
        url = urlsplit(str(client.base_url))
        self._address, self._key = (url.hostname, url.port), client.headers["Authorization"]
        self._connection = http.client.HTTPConnection(*self._address, timeout=120)
        self.name = harness.Workspace(client).name
        self.post("v3", "sessions", {"id": "room", "peers": {peer: {} for peer in peers}})

    def post(self, version: str, route: str, body: object, peer: str | None = None) -> None:
        headers = {"Authorization": self._key} | ({"Sinan-Peer": peer} if peer else {})
        path = f"/{version}/workspaces/{self.name}/{route}"
        self._connection.request("POST", path, json.dumps(body), headers)
        response = self._connection.getresponse()
        if response.read() and response.status >= 300:
            raise SystemExit(f"{path} answered {response.status}.")

    def write(self, kind: str, text: str) -> None:
        if kind == "memory":
            self.post("v1", "memories", {"summary": text, "visibility": "workspace"}, "writer")
        else:
            messages = [{"peer_id": "writer", "content": text}]
            self.post("v3", "sessions/room/messages", {"messages": messages})

    def listen(self, peer: str) -> socket.socket:
        stream = socket.create_connection(self._address, timeout=30)
        stream.sendall(
            f"GET /v1/workspaces/{self.name}/inbox/stream HTTP/1.0\r\n"
            f"Authorization: {self._key}\r\nSinan-Peer: {peer}\r\n\r\n".encode()
        )
        wait_for(stream, b": ping")
        return stream


def wait_for(stream: socket.socket, expected: bytes) -> None:
    received = b""
    while expected not in received:
        if not (chunk := stream.recv(65_536)):
            raise SystemExit("A stream ended.")
        received += chunk


def drain(streams: list[socket.socket]) -> None:
    with selectors.DefaultSelector() as selector:
        for stream in streams:
            selector.register(stream, selectors.EVENT_READ, stream)
        while ready := selector.select(0.1):
            for key, _ in ready:
                key.data.recv(65_536)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--subscriptions", type=int, default=10_000)
    options = parser.parse_args()
    peers, chance = [f"agent{n}" for n in range(options.streams)], random.Random(0)
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    with harness.connect(options) as one, harness.connect(options) as other:
        plain, busy = Server(one, peers), Server(other, peers)
        for n in track(range(options.subscriptions), "Subscribing"):
            busy.post("v1", "subscriptions", {"entities": [f"OPS-{n}"]}, peers[n % len(peers)])
        streams = [busy.listen(peer) for peer in peers]
        unused = iter(chance.sample(range(options.subscriptions), options.subscriptions))

        def timed(server: Server, kind: str, name: str, matching: bool, awaited: bool) -> None:
            for _ in range(_WRITES):
                n = next(unused) if server is busy and matching else chance.randrange(10**5, 10**6)
                text = f"OPS-{n} status -> {words(chance, 8)}"
                start = time.perf_counter()
                server.write(kind, text)
                times[kind, name].append(time.perf_counter() - start)
                if awaited:
                    wait_for(streams[n % len(peers)], f"OPS-{n} ".encode())
                    times[kind, "from write to delivery"].append(time.perf_counter() - start)

        for _ in track(range(_TURNS), "Writing"):
            for kind in ("message", "memory"):
                timed(plain, kind, "write, with no subscriptions", False, False)
                timed(busy, kind, "write that matches none", False, False)
                timed(busy, kind, "write that matches", True, True)
                timed(busy, kind, "the same, without a pause", True, False)
                drain(streams)
    for kind in ("message", "memory"):
        print(f"{kind:<34}{'p50, ms':>9}{'ratio':>8}")
        base = median(times[kind, "write, with no subscriptions"])
        for name, taken in ((name, t) for (k, name), t in times.items() if k == kind):
            print(f"  {name:<32}{1000 * median(taken):>9.2f}{median(taken) / base:>8.2f}")


if __name__ == "__main__":
    main()
