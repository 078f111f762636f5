"""A quiet workspace's latency beside another's floods and bulk changes, and alone."""

import json
import random
import socket
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlsplit

from benchmarks import servers
from benchmarks.latency import words
from benchmarks.lean import Lean
from benchmarks.quiet import HEADING, Quiet
from benchmarks.servers import V1, V3

_FLOOD_SECONDS, _FLOODING, _LEAVING, _GROUP = 15, 20, 200, 1000


class Noisy:
    """The other workspace. Half of its messages are `ann`'s in one session, and half `bob`'s."""

    def __init__(self, url: str, admin_key: str, messages: int, seed: int) -> None:
        self._url, self._chance, self._http = url, random.Random(seed), Lean(url, admin_key)
        self._key = self._http.post(f"{V1}/keys", {}).json()["key"]
        for batch in range(messages // 100):
            peer = ("ann", "bob")[batch % 2]
            self._http.post(f"{V3}/sessions/{peer}/messages", self._batch(peer, 12)).json()

    def _batch(self, peer: str, length: int, **metadata: object) -> dict[str, object]:
        texts = (f"the server holds {words(self._chance, length)}" for _ in range(100))
        return {"messages": [{"peer_id": peer, "content": t, "metadata": metadata} for t in texts]}

    def _long_query(self) -> dict[str, str]:
        return {"query": words(self._chance, 1500)[:20_000]}

    def flood(self) -> str:
        """Clients that send long queries and batches, each as soon as it has an answer."""
        until, batch = time.monotonic() + _FLOOD_SECONDS, self._batch("cat", 150)

        def client(number: int) -> Counter[int]:
            statuses = Counter[int]()
            with closing(Lean(self._url, self._key)) as http:
                while time.monotonic() < until:
                    if number % 2:
                        answer = http.post(f"{V1}/context", self._long_query())
                    else:
                        answer = http.post(f"{V3}/sessions/flood/messages", batch)
                    statuses[answer.status] += 1
                    time.sleep(answer.status in (429, 503))
            return statuses

        with ThreadPoolExecutor(_FLOODING) as clients:
            return str(dict(sum(clients.map(client, range(_FLOODING)), Counter[int]())))

    def leave(self) -> None:
        """Clients that send a long query, and give up on it after a second."""
        address, connections = urlsplit(self._url), []
        for _ in range(_LEAVING):
            body = json.dumps(self._long_query()).encode()
            head = (
                f"POST {V1}/context HTTP/1.1\r\nHost: sinan\r\n"
                f"Authorization: Bearer {self._key}\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
            )
            connections.append(socket.create_connection((address.hostname, address.port)))
            with suppress(ConnectionError):
                connections[-1].sendall(head.encode() + body)
        time.sleep(1)
        for each in connections:
            each.close()
        time.sleep(2)

    def new_peer(self) -> None:
        said = {"messages": [{"peer_id": "server", "content": "hi"}]}
        self._http.post(f"{V3}/sessions/new/messages", said).json()

    def alias(self) -> None:
        self._http.send("PUT", f"{V1}/entities/Storage", {"aliases": ["holds"]}).json()

    def to_a_group(self) -> None:
        members = [f"member-{number}" for number in range(_GROUP)]
        self._http.send("PUT", f"{V1}/groups/all", {"members": members}).json()
        batch = self._batch("dan", 12, visibility="private", allowed_groups=["all"])
        self._http.post(f"{V3}/sessions/news/messages", batch).json()
        inbox = self._http.send("GET", f"{V1}/inbox", headers={"Sinan-Peer": members[-1]}).json()
        assert len(inbox["events"]) == 100
        time.sleep(5)

    def delete_session(self) -> None:
        self._http.send("DELETE", f"{V3}/sessions/ann").json()

    def erase_person(self) -> None:
        self._http.post(f"{V1}/peers/bob/erase", {"dry_run": False}).json()

    def wait_for_steps(self) -> None:
        while any(self._http.send("GET", f"{V1}/status").json()["pending"][k] for k in _STEPS):
            time.sleep(1)


_STEPS = ("index", "erasures")


def main() -> None:
    parser = servers.parser(__doc__)
    parser.add_argument("--messages", type=int, default=50_000)
    options = parser.parse_args()
    with servers.new_store(options.postgres) as store, store.serve() as server:
        noisy = Noisy(server.url, store.admin_key, options.messages, options.seed)
        quiet = Quiet(server.url, store.admin_key)
        print(
            f"{HEADING}{'answered, s':>13}{'done, s':>9}",
            quiet.row("nothing", quiet.alone),
            sep="\n",
        )
        loads: dict[str, Callable[[], str | None]] = {
            "a new peer named by a common word": noisy.new_peer,
            "an alias of a common word": noisy.alias,
            "100 messages to a group of 1,000": noisy.to_a_group,
            "200 clients that leave": noisy.leave,
            "20 clients' long queries and batches": noisy.flood,
            "a session deleted": noisy.delete_session,
            "a person erased": noisy.erase_person,
        }
        for name, load in loads.items():
            with quiet.timed() as beside:
                start = time.monotonic()
                remark = load() or ""
                answered = time.monotonic() - start
                noisy.wait_for_steps()
                done = time.monotonic() - start
            print(f"{quiet.row(name, beside)}{answered:>13.1f}{done:>9.1f}", remark, flush=True)


if __name__ == "__main__":
    main()
