"""Remember and verify among 10,000 and 100,000 memories, as ratios within one run."""

import random
import time
from collections import Counter, defaultdict
from itertools import product
from statistics import median
from typing import Any

from rich.progress import track

from benchmarks import harness
from benchmarks.harness import Workspace

_PEERS = ["amara", "bruno", "chiara", "dmitri"]
_SYLLABLES = [a + b for a, b in product("bdfgklmnprtvz", "aiou")]
# Few wordings, so that most words of a claim are in a large share of the memories.
_WORDINGS = [
    "{} service port -> {}",
    "{} service memory limit -> {} MB",
    "The budget of the {} project is {} euros.",
    "The {} cluster has {} nodes.",
    "{} 服务的超时时间 -> {} 秒",
]
_BATCH = 100
_ROUNDS = 200


def fact(number: int, change: int = 0) -> str:
    name = "".join(_SYLLABLES[number // len(_SYLLABLES) ** p % len(_SYLLABLES)] for p in range(4))
    return _WORDINGS[number % len(_WORDINGS)].format(name.title(), 10 + number % 900 + change)


def owner(number: int) -> str:
    return _PEERS[number // _BATCH % len(_PEERS)]


def memory(number: int, change: int = 0) -> dict[str, str]:
    return {"summary": fact(number, change), "visibility": "workspace" if number % 3 else "private"}


def post(workspace: Workspace, route: str, body: object, peer: str) -> Any:
    url = f"/v1/workspaces/{workspace.name}/{route}"
    return (
        workspace.http.post(url, json=body, headers={"Sinan-Peer": peer}).raise_for_status().json()
    )


def fill(workspace: Workspace, size: int) -> None:
    for start in track(range(0, size, _BATCH), f"Writing {size:,} memories"):
        batch = [memory(number) for number in range(start, start + _BATCH)]
        post(workspace, "memories/batch", {"memories": batch}, owner(start))


def steps(number: int, unused: int) -> list[tuple[str, str, object, str]]:
    """What is timed for one stored memory: a name, a route, a body, and the right answer."""
    return [
        ("verify, true", "verify", {"claim": fact(number)}, "substantiated"),
        ("verify, unknown", "verify", {"claim": fact(unused)}, "unsubstantiated"),
        ("remember, new", "memories", memory(unused), "new"),
        ("remember, restated", "memories", memory(number), "none"),
        ("remember, changed", "memories", memory(number, 1), "override"),
        ("verify, just replaced", "verify", {"claim": fact(number)}, "contradicted"),
        ("recall", "recall", {"query": fact(number)}, "ok"),
    ]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    options = parser.parse_args()
    small, large = options.sizes
    times: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    right: Counter[str] = Counter()
    with harness.connect(options) as http:
        workspaces = {size: Workspace(http) for size in options.sizes}
        for size, workspace in workspaces.items():
            fill(workspace, size)
        chosen = {size: random.Random(size).sample(range(size), _ROUNDS) for size in workspaces}
        for turn in range(_ROUNDS):  # interleaved, so that a busy machine slows each alike
            for size, workspace in workspaces.items():
                number = chosen[size][turn]
                for name, route, body, expected in steps(number, unused=large + turn):
                    start = time.perf_counter()
                    answer = post(workspace, route, body, owner(number))
                    times[name][size].append(time.perf_counter() - start)
                    right[name] += expected in map(answer.get, ("verdict", "outcome", "reason"))
    print(f"{'p50, ms':<24}{small:>10,}{large:>10,}{'ratio':>8}{'right':>10}")
    for name, taken in times.items():
        few, many = (1000 * median(taken[size]) for size in (small, large))
        print(
            f"{name:<24}{few:>10.1f}{many:>10.1f}{many / few:>8.2f}{right[name]:>6}/{2 * _ROUNDS}"
        )


if __name__ == "__main__":
    main()
