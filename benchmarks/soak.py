"""Many clients at once for minutes: throughput, latency, errors, leaks and the servers' memory.

Each client has a peer and a key of its own, sends each request to any replica, and sends the next
as soon as it has the answer. So latency here is mostly queueing, unless --pause is given. Two
actions in five are writes, and one client in five also holds a stream open.

The store grows throughout, and a server's memory may grow with it: it keeps arrays with an entry
for each record, and bounded caches of postings, of each reader's view and of analysed text. To
tell that from a leak, the clients then only read, for a fifth as long again. That part is left out
of the latency table.
"""

import argparse
import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import aiohttp
import numpy as np
import psutil

from benchmarks import harness, servers
from benchmarks.servers import V1, V3, Server
from benchmarks.soak_client import Client, DigestCounts, Timing

_ROOM_SIZE = 5
_ROOMS_EACH = 3


class Sample(NamedTuple):
    at: float
    requests: int
    records: int
    mebibytes: list[float]


class Watch:
    """Samples the run, and prints a row for each sample."""

    def __init__(self, replicas: Sequence[Server], tally: DigestCounts) -> None:
        parents = [psutil.Process(replica.process.pid) for replica in replicas]
        self._processes = [each for parent in parents for each in parent.children() or [parent]]
        self._tally = tally
        self.samples = [self._sample()]
        print(f"{'minute':<16}{'records':>9}{'requests/s':>12}{'p99 ms':>9}   resident MiB")
        self._print(self.samples[0], "")

    async def follow(self, seconds: float, steps: int, label: str) -> Sample:
        for _ in range(steps):
            await asyncio.sleep(seconds / steps)
            self.samples.append(self._sample())
            self._print(self.samples[-1], label)
        return self.samples[-1]

    def cores(self) -> list[float]:
        """The CPU-seconds used so far by the clients, and then by each server or worker."""
        return [sum(each.cpu_times()[:2]) for each in (psutil.Process(), *self._processes)]

    def _sample(self) -> Sample:
        sizes = [process.memory_info().rss / 2**20 for process in self._processes]
        return Sample(time.monotonic(), len(self._tally.timings), self._tally.records, sizes)

    def _print(self, sample: Sample, label: str) -> None:
        pace, before = f"{'':>21}", self.samples[-2:][0]
        if timings := self._tally.timings[before.requests : sample.requests]:
            pace = f"{len(timings) / (sample.at - before.at):>12.0f}{_ms(timings, 99):>9.0f}"
        minute = f"{(sample.at - self.samples[0].at) / 60:.1f} {label}"
        sizes = "".join(f"{size:>7.0f}" for size in sample.mebibytes)
        print(f"{minute:<16}{sample.records:>9}{pace}{sizes}", flush=True)


def enrol(url: str, admin_key: str, clients: int) -> dict[str, tuple[str, list[str]]]:
    """Each peer's key and sessions."""
    peers, chance = [f"peer{number}" for number in range(clients)], random.Random(0)
    rooms = defaultdict(list)
    with harness.client(url, admin_key) as http:
        keys = {
            peer: http.post(f"{V1}/keys", json={"peer": peer}).raise_for_status().json()["key"]
            for peer in peers
        }
        for turn in range(_ROOMS_EACH):
            shuffled = chance.sample(peers, clients)
            for start in range(0, clients, _ROOM_SIZE):
                room, members = f"room{turn * clients + start}", shuffled[start:][:_ROOM_SIZE]
                body = {"id": room, "peers": {member: {} for member in members}}
                http.post(f"{V3}/sessions", json=body).raise_for_status()
                for member in members:
                    rooms[member].append(room)
    return {peer: (keys[peer], rooms[peer]) for peer in peers}


async def soak(
    options: argparse.Namespace, replicas: list[Server], peers: dict[str, tuple[str, list[str]]]
) -> DigestCounts:
    tally, urls = DigestCounts(), [replica.url for replica in replicas]
    writing = running = True

    async def work(client: Client) -> None:
        while running:
            await client.act(writing=writing)
            await asyncio.sleep(options.pause * client.chance.expovariate(1))

    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=60)
    async with (
        aiohttp.ClientSession(connector=connector, timeout=timeout) as http,
        asyncio.TaskGroup() as tasks,
    ):
        clients = [
            Client(peer, key, rooms, urls, http, tally, random.Random(f"{options.seed} {peer}"))
            for peer, (key, rooms) in peers.items()
        ]
        for number, client in enumerate(clients):
            client.neighbour = clients[number - 1]
            await client.subscribe()
        streams = [tasks.create_task(client.listen()) for client in clients[::5]]
        watch = Watch(replicas, tally)
        first, cpu = watch.samples[0], watch.cores()
        workers = [tasks.create_task(work(client)) for client in clients]
        seconds, steps = 60 * options.minutes, 5 * max(1, round(options.minutes / 5))
        mixed = await watch.follow(seconds, steps, "")
        cpu = [after - before for before, after in zip(cpu, watch.cores(), strict=True)]
        writing = False
        last = await watch.follow(seconds / 5, steps // 5, "reading")
        running = False
        await asyncio.wait(workers)
        for stream in streams:
            stream.cancel()

    _report_latency(tally.timings[first.requests : mixed.requests], mixed.at - first.at)
    _report_memory(watch.samples[steps // 2], mixed, last)
    ours, *theirs = (f"{used / (mixed.at - first.at):.2f}" for used in cpu)
    print(f"Cores used: {ours} by the clients, {' and '.join(theirs)} by Sinan.")
    return tally


def _ms(timings: Sequence[Timing], percentile: int) -> float:
    return 1000 * float(np.percentile([timing.seconds for timing in timings], percentile))


def _report_latency(timings: list[Timing], seconds: float) -> None:
    kinds = defaultdict(list)
    for timing in timings:
        kinds[timing.kind].append(timing)
    print(f"\n{'':<18}{'requests':>9}{'a second':>10}{'p50 ms':>9}{'p99 ms':>9}")
    for kind, taken in [*sorted(kinds.items()), ("all", timings)]:
        pace = f"{len(taken):>9}{len(taken) / seconds:>10.1f}"
        print(f"{kind:<18}{pace}{_ms(taken, 50):>9.1f}{_ms(taken, 99):>9.1f}")
    print()


def _report_memory(midway: Sample, mixed: Sample, last: Sample) -> None:
    for name, start, end in (("The second half", midway, mixed), ("Only reading", mixed, last)):
        pairs = zip(start.mebibytes, end.mebibytes, strict=True)
        growth = " and ".join(f"{after - before:+.1f}" for before, after in pairs)
        print(
            f"{name}: {growth} MiB over {end.requests - start.requests:,} requests,"
            f" which added {end.records - start.records:,} records."
        )


def main() -> None:
    parser = servers.parser(__doc__)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1, help="of each replica")
    parser.add_argument("--pause", type=float, default=0, help="mean seconds between actions")
    options = parser.parse_args()
    if options.clients < 2 or options.replicas < 1 or options.minutes <= 0 or options.pause < 0:
        parser.error("give two clients or more, a replica or more, and times that are positive")
    if options.replicas > 1 and not options.postgres:
        parser.error("several replicas need --postgres")

    with servers.new_store(options.postgres) as store, ExitStack() as stack:
        flags = ("--workers", str(options.workers)) if options.workers != 1 else ()
        replicas = [stack.enter_context(store.serve(None, *flags)) for _ in range(options.replicas)]
        peers = enrol(replicas[0].url, store.admin_key, options.clients)
        tally = asyncio.run(soak(options, replicas, peers))

    print(f"Streams heard {tally.events:,} events.")
    print(f"Rightful readers were served {tally.markers_seen:,} markers of restricted texts.")
    for name, found in (("Errors", tally.errors), ("Leaks", tally.leaks)):
        print(f"{name}: {found.total()}")
        for what, times in found.most_common(20):
            print(f"{times:>8}  {what}")
    if tally.errors or tally.leaks or not (tally.markers_seen and tally.events):
        raise SystemExit("FAILED")


if __name__ == "__main__":
    main()
