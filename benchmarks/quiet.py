"""Times a quiet workspace alone, and beside any load.

    quiet = Quiet(server.url, store.admin_key)
    with quiet.timed() as beside:
        ...  # the load
    print(HEADING, quiet.row("the load", beside), sep="\\n")

Its client is a process of its own, so the threads that make the load do not slow it.
"""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import count
from multiprocessing.connection import Connection
from statistics import median

from benchmarks.lean import Lean

_V1, _V3 = "/v1/workspaces/quiet", "/v3/workspaces/quiet"
_PAUSE_SECONDS = 0.02

HEADING = (
    f"{'The quiet workspace beside':<40}"
    f"{'read, ms':>10}{'x alone':>9}{'write, ms':>11}{'x alone':>9}{'slowest, ms':>13}"
)


@dataclass
class Times:
    """In seconds."""

    reads: list[float] = field(default_factory=list)
    writes: list[float] = field(default_factory=list)


class Quiet:
    """A small workspace whose one client sends a search and a message in turn, with pauses."""

    def __init__(self, url: str, admin_key: str, seconds_alone: float = 3) -> None:
        self._url = url
        with closing(Lean(url, admin_key)) as http:
            self._key = http.post(f"{_V1}/keys", {}).json()["key"]
            said = [_message(f"Ticket {n} is about the printer on floor {n}") for n in range(100)]
            http.post(f"{_V3}/sessions/s/messages", {"messages": said}).json()
        with self.timed() as self.alone:
            time.sleep(seconds_alone)

    @contextmanager
    def timed(self) -> Iterator[Times]:
        """The times of at least one read and one write. They are there once the block has ended."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        client = context.Process(target=_ask, args=(self._url, self._key, theirs), daemon=True)
        client.start()
        theirs.close()
        try:
            ours.recv()
            yield (times := Times())
            ours.send("stop")
            times.reads, times.writes = ours.recv()
        finally:
            client.kill()
            client.join()

    def row(self, load: str, beside: Times) -> str:
        """Medians, also as multiples of those alone. One long stall shows only in the slowest."""
        read, write = median(beside.reads), median(beside.writes)
        return (
            f"{load:<40}{1000 * read:>10.1f}{read / median(self.alone.reads):>9.1f}"
            f"{1000 * write:>11.1f}{write / median(self.alone.writes):>9.1f}"
            f"{1000 * max(beside.reads + beside.writes):>13.0f}"
        )


def _message(text: str) -> dict[str, str]:
    return {"peer_id": "ann", "content": text}


def _ask(url: str, key: str, pipe: Connection) -> None:
    http, reads, writes = Lean(url, key), [], []
    http.seconds(f"{_V3}/search", {"query": "printer"})
    pipe.send("ready")
    for turn in count():
        time.sleep(_PAUSE_SECONDS)
        reads.append(http.seconds(f"{_V3}/search", {"query": f"printer floor {turn % 100}"}))
        time.sleep(_PAUSE_SECONDS)
        said = [_message(f"Parcel {turn} has arrived")]
        writes.append(http.seconds(f"{_V3}/sessions/s/messages", {"messages": said}))
        if pipe.poll():
            break
    pipe.send((reads, writes))
