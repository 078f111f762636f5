"""Times importing a chat log, exporting it, importing that and backing up, beside a server.

All the while one client posts messages, to show how long an import keeps other writers waiting.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import quantiles

import httpx

from sinan.cli.server import running
from sinan.config import Settings

_KEY = "benchmark-admin-key"
_PAUSE_SECONDS = 0.1


def write_log(path: Path, messages: int) -> None:
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=6)) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    drawn = iter(chance.choices(words, weights, k=25 * messages))
    with path.open("w") as file:
        for number in range(messages):
            text = " ".join(next(drawn) for _ in range(25))
            role = ("user", "assistant")[number % 2]
            print(json.dumps({"role": role, "content": text, "session": number // 200}), file=file)


def measure(label: str, http: httpx.Client, command: list[str]) -> None:
    waits: list[float] = []
    done = threading.Event()

    def post() -> None:
        body = {"messages": [{"peer_id": "alice", "content": "Hello"}]}
        while len(waits) < 2 or not done.wait(_PAUSE_SECONDS):
            began = time.perf_counter()
            http.post("/v3/workspaces/other/sessions/s/messages", json=body).raise_for_status()
            waits.append(1000 * (time.perf_counter() - began))

    poster = threading.Thread(target=post)
    poster.start()
    env = {name: value for name, value in os.environ.items() if not name.startswith("SINAN_")}
    began = time.perf_counter()
    try:
        subprocess.run([sys.executable, *command], env=env, check=True, stdout=subprocess.DEVNULL)
    finally:
        took = time.perf_counter() - began
        done.set()
        poster.join()
    median = quantiles(waits, n=2)[0]
    print(f"{label:20} {took:6.1f} s; a post takes {median:.0f} ms, at worst {max(waits):.0f} ms")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--messages", type=int, default=100_000)
    messages = options.parse_args().messages
    with tempfile.TemporaryDirectory() as name:
        log, export, store = (Path(name, each) for each in ("log.jsonl", "export.jsonl", "store"))
        write_log(log, messages)
        settings = Settings(data_dir=store, port=0, admin_key=_KEY, models={"enabled": False})
        headers = {"Authorization": f"Bearer {_KEY}"}
        with (
            running(settings) as server,
            httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as http,
        ):
            http.post("/v3/workspaces", json={"id": "other"}).raise_for_status()
            measure("nothing", http, ["-c", "import time; time.sleep(3)"])
            here, there = ["--data-dir", store], ["--url", server.url, "--key", _KEY]
            for label, arguments in {
                "import a chat log": ["import", log, "--workspace", "a", *here],
                "export": ["export", export, "--workspace", "a", *there],
                "import the export": ["import", export, "--workspace", "b", *here],
                "back up both": ["backup", Path(name, "backup.db"), *here],
            }.items():
                measure(label, http, ["-m", "sinan", *map(str, arguments)])
        print(f"The export has {export.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
