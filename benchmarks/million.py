"""One workspace of a million messages: the server's memory, its restart, and search latency."""

import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import psutil

from benchmarks import harness, latency
from benchmarks.harness import Workspace


def resident_mb() -> float:
    return sum(server.memory_info().rss for server in psutil.Process().children()) / 2**20


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--size", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.url:
        raise SystemExit("This benchmark restarts its server, so it starts its own.")
    with tempfile.TemporaryDirectory() as folder:
        with harness.connect(options, SINAN_DATA_DIR=folder) as http:
            workspace = Workspace(http)
            taken = latency.seconds(partial(latency.fill, workspace, options.size))
            print(f"Written: {options.size / taken:,.0f} a second, in {resident_mb():,.0f} MB")
        on_disk = sum(file.stat().st_size for file in Path(folder).glob("sinan.db*"))
        print(f"On disk: {on_disk / 2**20:,.0f} MB")
        start = time.perf_counter()
        with harness.connect(options, SINAN_DATA_DIR=folder) as workspace.http:
            print(f"Ready after a restart: {time.perf_counter() - start:.1f} s")
            workspace.post("/search", {"query": "first"}, latency.PEERS[0])
            print(f"First search answered: {time.perf_counter() - start:.1f} s")
            peak, lean = 0.0, harness.lean(workspace.http)
            for name in ("first asked", "asked again"):
                times, probes = [], []
                for turn, query in enumerate(latency.queries()):
                    peer = latency.PEERS[turn % len(latency.PEERS)]
                    times.append(latency.search_seconds(lean, workspace, query, peer))
                    probes.append(lean.seconds("/health"))
                    peak = max(peak, resident_mb())
                p50, p99 = median(times), quantiles(times, n=100)[-1]
                print(
                    f"Search, {name}: p50 {1000 * p50:.1f} ms "
                    f"({p50 / median(probes):.1f} x /health), p99 {1000 * p99:.1f} ms"
                )
            print(f"Most memory while searching: {peak:,.0f} MB")


if __name__ == "__main__":
    main()
