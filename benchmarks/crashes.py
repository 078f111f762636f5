"""Rounds of kill -9 under concurrent writers, after which every acknowledged write must hold.

The writers post messages and memories, singly and in batches, delete them and change who may read
them. Each restart checks what the last round touched, and the final one checks everything. A
request that the kill cut off may have happened or not, but not by half.

It is Sinan that is killed, not PostgreSQL or the machine, so this says nothing of a power cut.
"""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from typing import Any

import httpx

from benchmarks import harness, servers
from benchmarks.servers import V1, V3, Server, Store

WRITERS = [f"writer{number}" for number in range(6)]
READER = "reader"
ACTIONS = {"message": 4, "batch of messages": 2, "batch of memories": 2, "delete": 2, "access": 3}


class State(Enum):
    SHARED = "session"
    PRIVATE = "private"
    ABSENT = None


@dataclass(eq=False)
class Lot:
    """The records of one write. Each has the lot's name as a word, and as an entity."""

    name: str
    owner: str
    #: By text, the states that a record may be in: two, while a request's fate is unknown.
    states: dict[str, set[State]]
    ids: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Sight:
    """The texts of one lot that one peer is given."""

    listed: list[str]
    found: list[str]


def judge(lot: Lot, owner: Sight, reader: Sight) -> Counter[str]:
    """How often each promise is broken. What is seen settles the lot's doubts for good."""
    broken = Counter[str]()
    for sight in (owner, reader):
        broken["stored twice"] += len(sight.listed) - len(set(sight.listed))
        broken["search differs from the store"] += len(set(sight.listed) ^ set(sight.found))
    broken["half a batch"] += not lot.ids and 0 < len(owner.listed) < len(lot.states)
    for text, possible in lot.states.items():
        state = State.PRIVATE if text in owner.listed else State.ABSENT
        state = State.SHARED if text in reader.listed else state
        if state not in possible:
            if state is State.ABSENT:
                broken["lost"] += 1
            elif possible == {State.ABSENT}:
                broken["back from the dead"] += 1
            else:
                broken["access change undone"] += 1
        lot.states[text] = {state}
    return +broken


class Writer:
    """One peer's writes, one at a time, and what they oblige the store to hold."""

    def __init__(self, name: str, seed: int) -> None:
        self.name, self._chance = name, random.Random(f"{seed} {name}")
        self.lots: list[Lot] = []
        self.unchecked: set[Lot] = set()
        self.acknowledged, self.cut_off = Counter[str](), Counter[str]()
        self._standing: list[tuple[Lot, str]] = []

    def write_until_killed(self, http: httpx.Client, progress: threading.Semaphore) -> None:
        while True:
            [action] = self._chance.choices(list(ACTIONS), list(ACTIONS.values()))
            try:
                if action not in ("delete", "access"):
                    self._add(http, action)
                elif not self._change(http, action):
                    continue
            except httpx.TransportError as error:
                self.cut_off[action] += not isinstance(error, httpx.ConnectError)
                return
            self.acknowledged[action] += 1
            progress.release()

    def _add(self, http: httpx.Client, action: str) -> None:
        name = f"{self.name}lot{len(self.lots)}"
        size = 1 if action == "message" else self._chance.randint(2, 12)
        texts = [f"{name} part{number} -> {self._chance.getrandbits(20)}" for number in range(size)]
        state = self._chance.choice([State.SHARED, State.SHARED, State.PRIVATE])
        lot = Lot(name, self.name, {text: {state, State.ABSENT} for text in texts})
        self.lots.append(lot)
        self.unchecked.add(lot)
        fields = {"visibility": state.value, "entities": [name]}
        if action == "batch of memories":
            batch = [{"summary": text, "session": "room"} | fields for text in texts]
            stored = _ask(http, self.name, "POST", f"{V1}/memories/batch", {"memories": batch})
            stored = stored["items"]
        else:
            batch = [{"peer_id": self.name, "content": text, "metadata": fields} for text in texts]
            path = f"{V3}/sessions/room/messages"
            stored = _ask(http, self.name, "POST", path, {"messages": batch})
        for text, record in zip(texts, stored, strict=True):
            lot.ids[text], lot.states[text] = record["id"], {state}
            self._standing.append((lot, text))

    def _change(self, http: httpx.Client, action: str) -> bool:
        """Whether it had a record to change."""
        if not self._standing:
            return False
        lot, text = self._standing.pop(self._chance.randrange(len(self._standing)))
        path, states = f"{V1}/records/{lot.ids[text]}", lot.states[text]
        if states == {State.ABSENT}:  # lost, and counted as such
            return False
        self.unchecked.add(lot)
        if action == "delete":
            states.add(state := State.ABSENT)
            _ask(http, self.name, "DELETE", path)
        else:
            states.add(state := State.PRIVATE if State.SHARED in states else State.SHARED)
            _ask(http, self.name, "PUT", f"{path}/access", {"visibility": state.value})
            self._standing.append((lot, text))
        lot.states[text] = {state}
        return True


@dataclass(frozen=True, slots=True)
class Outcome:
    acknowledged: Counter[str]
    cut_off: Counter[str]
    records: int
    broken: Counter[str]


def run(
    store: Store, rounds: int, seed: int, writes: range = range(1, 150), workers: int = 1
) -> Outcome:
    """Each kill comes soon after a number of acknowledgements that is drawn from `writes`."""
    chance, broken = random.Random(seed), Counter[str]()
    writers = [Writer(name, seed) for name in WRITERS]
    for number in count():
        with (
            store.serve(None, "--workers", str(workers)) as server,
            harness.client(server.url, store.admin_key) as http,
        ):
            if number == 0:
                http.post("/v3/workspaces", json={"id": servers.WORKSPACE}).raise_for_status()
                members = {peer: {} for peer in (*WRITERS, READER)}
                _ask(http, None, "POST", f"{V3}/sessions", {"id": "room", "peers": members})
            for writer in writers:
                broken += _check(http, writer.lots if number == rounds else writer.unchecked)
                writer.unchecked.clear()
            if number == rounds:
                break
            _write_and_kill(server, http, writers, chance.choice(writes), chance.random())
    return Outcome(
        sum((writer.acknowledged for writer in writers), Counter()),
        sum((writer.cut_off for writer in writers), Counter()),
        sum(len(lot.states) for writer in writers for lot in writer.lots),
        broken,
    )


def _write_and_kill(
    server: Server, http: httpx.Client, writers: list[Writer], writes: int, lateness: float
) -> None:
    progress = threading.Semaphore(0)
    with ThreadPoolExecutor(len(writers)) as pool:
        writing = [pool.submit(writer.write_until_killed, http, progress) for writer in writers]
        try:
            reached = all(progress.acquire(timeout=60) for _ in range(writes))
            time.sleep(0.05 * lateness)  # or the kill would always come just after a commit
            alive = server.process.poll() is None
        finally:
            servers.kill(server.process)
        for each in writing:
            each.result()
    if not (reached and alive):
        raise SystemExit("The server stopped answering before it was killed.")


def _check(http: httpx.Client, lots: Iterable[Lot]) -> Counter[str]:
    def sight(peer: str, lot: Lot) -> Sight:
        listed = _ask(http, peer, "GET", f"{V1}/records?entity={lot.name}")["items"]
        query = {"query": lot.name, "limit": 30, "reinforce": False}
        hits = _ask(http, peer, "POST", f"{V1}/recall", query)["hits"]
        # A search also returns the messages around a match.
        found = [hit["text"] for hit in hits if hit["text"] in lot.states]
        return Sight([record["text"] for record in listed], found)

    return sum((judge(lot, sight(lot.owner, lot), sight(READER, lot)) for lot in lots), Counter())


def _ask(http: httpx.Client, peer: str | None, method: str, path: str, body: object = None) -> Any:
    response = http.request(method, path, json=body, headers={"Sinan-Peer": peer} if peer else {})
    if not response.is_success:
        raise SystemExit(f"{method} {path} answered {response.status_code}: {response.text}")
    return response.json() if response.content else None


def main() -> None:
    parser = servers.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--workers", type=int, default=1, help="each kill takes all of them")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("give a round or more")
    with servers.new_store(options.postgres) as store:
        outcome = run(store, options.rounds, options.seed, workers=options.workers)
    print(f"{options.rounds} kills; {outcome.records:,} records were sent.")
    print(f"{'':<20}{'acknowledged':>13}{'cut off':>9}")
    for action in ACTIONS:
        print(f"{action:<20}{outcome.acknowledged[action]:>13}{outcome.cut_off[action]:>9}")
    print(f"Broken promises: {outcome.broken.total()}")
    for promise, times in outcome.broken.most_common():
        print(f"{times:>8}  {promise}")
    if outcome.broken:
        raise SystemExit("FAILED")


if __name__ == "__main__":
    main()
