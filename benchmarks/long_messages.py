"""Writing and searching messages of 2 to 20 KB, in a workspace and in one ten times its size."""

import random
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import harness
from benchmarks.baseline import Baseline
from benchmarks.cases import Case, Message
from benchmarks.latency import queries, seconds, words

_ASKER = "user"
_QUERIES = 60
_TURNS = 20  # in a session


def _text(chance: random.Random) -> str:
    """Paragraphs and lists, under headings."""
    size, text = chance.randint(2_000, 20_000), ""
    while len(text) < size:
        lines = [words(chance, chance.randint(6, 18)) + "." for _ in range(chance.randint(2, 6))]
        block = chance.choice([" ".join(lines), "\n".join(f"- {line}" for line in lines)])
        text += f"{block}\n\n" if chance.random() < 0.7 else f"## {words(chance, 3)}\n\n{block}\n\n"
    return text[:size]


def _case(size: int) -> Case:
    chance = random.Random(size)
    messages = [
        Message(str(i), f"s{i // _TURNS}", ("user", "assistant")[i % 2], _text(chance))
        for i in range(size)
    ]
    return Case(messages, [], asker=_ASKER)


def _bytes_in(folder: str) -> int:
    return sum(file.stat().st_size for file in Path(folder).glob("*") if file.is_file())


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--size", type=int, default=500, help="messages in the smaller one")
    options = parser.parse_args()
    paths, times, text = {}, defaultdict(list), 0
    with tempfile.TemporaryDirectory() as folder:
        with harness.connect(options, SINAN_DATA_DIR=folder) as http:
            for size in (options.size, 10 * options.size):
                case, workspace = _case(size), harness.Workspace(http)
                length = sum(len(message.text) for message in case.messages)
                plain = seconds(partial(Baseline, case.messages))
                taken, text = seconds(partial(workspace.write, case)), text + length
                print(
                    f"{size:,} messages are written at {length / taken / 1e6:.2f} MB a second, "
                    f"in {taken / plain:.1f} times what plain BM25 takes to index them in memory."
                )
                paths[f"search, {size:,} messages"] = f"/v3/workspaces/{workspace.name}/search"
                paths[f"context, {size:,} messages"] = f"/v1/workspaces/{workspace.name}/context"
            lean = harness.lean(http)
            for query in queries()[:_QUERIES]:  # interleaved, so a busy machine slows each alike
                times["/health"].append(lean.seconds("/health"))
                for name, path in paths.items():
                    times[name].append(lean.seconds(path, {"query": query}, _ASKER))
        print(f"The store takes {_bytes_in(folder) / text:.1f} times the size of the text.")
    for name, taken in times.items():
        print(f"{name:<30}{median(taken) / median(times['/health']):>8.1f} times /health")


if __name__ == "__main__":
    main()
