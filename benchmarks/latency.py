"""Search latency in a small and a large workspace and beside a writer, as ratios in one run."""

import multiprocessing
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from multiprocessing.synchronize import Event
from statistics import median

from benchmarks import harness
from benchmarks.harness import Workspace
from benchmarks.lean import Lean

PEERS = ["amara", "bruno", "chiara", "dmitri", "esther", "farid", "greta", "hiro"]
_SYLLABLES = [a + b for a, b in product("bdfgklmnprtvz", "aiou")]
_WORDS = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)][::7]
# Zipf's law, without the commonest words, which in real text are stop words.
_WEIGHTS = list(accumulate(1 / (rank + 20) for rank in range(len(_WORDS))))
_RULES = [{}] * 7 + [
    {"visibility": "workspace"},
    {"visibility": "private"},
    {"visibility": "private", "allowed_peers": PEERS[:2]},
]
_START = datetime(2024, 1, 1, tzinfo=UTC)
_BATCH = 100
_QUERIES = 200
_TURNS = 4


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(_WORDS, cum_weights=_WEIGHTS, k=count))


def fill(workspace: Workspace, size: int) -> None:
    """A year of messages in 200 sessions of two to six people, with mixed access rules."""
    chance = random.Random(size)
    for start in range(0, size, _BATCH):
        session = chance.randrange(200)
        speakers = random.Random(session).sample(PEERS, 2 + session % 5)
        at = _START + timedelta(days=365 * start / size)
        messages = [
            {
                "peer_id": speakers[i % len(speakers)],
                "content": words(chance, chance.randint(4, 20)) + chance.choice("...?"),
                "created_at": (at + timedelta(seconds=20 * i)).isoformat(),
                "metadata": chance.choice(_RULES),
            }
            for i in range(_BATCH)
        ]
        workspace.post(f"/sessions/s{session}/messages", {"messages": messages})


def queries() -> list[str]:
    chance = random.Random(0)
    forms = ["{}", "{}", "What did bruno say about {}?", "{} in March 2024"]
    return [chance.choice(forms).format(words(chance, 4)) for _ in range(_QUERIES)]


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def write_without_pause(url: str, key: str, name: str, size: int, started: Event) -> None:
    with harness.client(url, key) as http:
        chance = random.Random(1)
        while True:
            messages = [{"peer_id": PEERS[0], "content": words(chance, 12)} for _ in range(size)]
            path = f"/v3/workspaces/{name}/sessions/busy/messages"
            http.post(path, json={"messages": messages}).raise_for_status()
            started.set()


@contextmanager
def writing(workspace: Workspace, size: int) -> Iterator[None]:
    """Another process posts to the workspace, so many messages at a time."""
    url, key = str(workspace.http.base_url), workspace.http.headers["Authorization"].split()[1]
    started = multiprocessing.Event()
    arguments = (url, key, workspace.name, size, started)
    writer = multiprocessing.Process(target=write_without_pause, args=arguments, daemon=True)
    writer.start()
    try:
        started.wait()
        yield
    finally:
        writer.terminate()
        writer.join()


def search_seconds(
    lean: Lean, workspace: Workspace, text: str, peer: str | None = PEERS[0]
) -> float:
    return lean.seconds(f"/v3/workspaces/{workspace.name}/search", {"query": text}, peer)


def beside_a_writer(workspace: Workspace) -> None:
    times, lean = defaultdict(list), harness.lean(workspace.http)
    loads = {"idle": 0, "beside single writes": 1, "beside batches of 100": 100}
    for turn in range(_TURNS):
        for name, size in loads.items():
            with writing(workspace, size) if size else nullcontext():
                for text in queries()[turn::_TURNS]:
                    times[name].append(search_seconds(lean, workspace, text))
    _report(times, "idle")


def _report(times: dict[str, list[float]], base: str) -> None:
    print(f"{'':<40}{'p50 ms':>8}{'x ' + base:>11}")
    for name, taken in times.items():
        print(f"{name:<40}{1000 * median(taken):>8.2f}{median(taken) / median(times[base]):>11.1f}")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    with harness.connect(options) as http:
        workspaces = {size: Workspace(http) for size in options.sizes}
        for size, workspace in workspaces.items():
            fill(workspace, size)
            workspace.await_embeddings()
        times, lean = defaultdict(list), harness.lean(workspace.http)
        longest = [words(random.Random(seed), 4000)[:25_000] for seed in range(10)]
        rounds = {"first asked": queries(), "asked again": queries(), "25,000 characters": longest}
        for name, texts in rounds.items():
            for text in texts:  # interleaved, so that a busy machine slows each alike
                times["/health"].append(lean.seconds("/health"))
                for size, workspace in workspaces.items():
                    taken = search_seconds(lean, workspace, text)
                    times[f"{size:,} messages, {name}"].append(taken)
        _report(times, "/health")
        beside_a_writer(workspaces[options.sizes[-1]])


if __name__ == "__main__":
    main()
