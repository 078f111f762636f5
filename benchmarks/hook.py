"""How long `sinan hook` takes from start to exit, beside a bare interpreter and another command.

python -m benchmarks.hook
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.team import Team, ok, serving

RUNS = 21
MEMORIES = 1000
COMMANDS = {
    "python -c ''": ["-c", ""],
    "sinan hook": ["-m", "sinan", "hook", "--timeout", "60"],
    "sinan hook, opening the store": [
        *("-m", "sinan", "hook", "--timeout", "60"),
        *("--data-dir", "{folder}", "--workspace", "{workspace}"),
    ],
    "sinan --version": ["-m", "sinan", "--version"],
}


def processor_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main():
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        agent = Team(server.http)["agent"]
        for first in range(0, MEMORIES, 100):
            facts = [
                {"summary": f"service{n} port -> {8000 + n}"} for n in range(first, first + 100)
            ]
            ok(agent.v1("POST", "/memories/batch", {"memories": facts}))
        variables = os.environ | {"SINAN_URL": server.url, "SINAN_KEY": agent.key}
        times = {name: [] for name in COMMANDS}
        for _ in range(RUNS):
            for name, arguments in COMMANDS.items():
                filled = [
                    each.format(folder=folder, workspace=agent.workspace) for each in arguments
                ]
                environment = os.environ if filled != arguments else variables
                wall, processor = time.perf_counter(), processor_seconds()
                printed = subprocess.check_output(
                    [sys.executable, *filled], input=b"The port of service7?", env=environment
                )
                times[name].append((time.perf_counter() - wall, processor_seconds() - processor))
                assert (b"8007" in printed) == ("hook" in arguments)
    print(f"Median of {RUNS} runs, with {MEMORIES} memories: elapsed, and on the processor")
    for name, runs in times.items():
        wall, processor = (1000 * statistics.median(each) for each in zip(*runs, strict=True))
        print(f"{name:30} {wall:5.0f} ms {processor:5.0f} ms")


if __name__ == "__main__":
    main()
