"""This checkout beside another, taking turns, on 10,000 messages and 1,000 memories with no model.

The text is LoCoMo's: its turns are the messages, its observations the memories and claims, and its
questions the queries. With --terse it is the soak test's: tickets, and one-line facts about them.
No request is sent twice, and each timed write has new text.
"""

import json
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import locomo, servers
from benchmarks.latency import PEERS, words
from benchmarks.lean import Lean
from benchmarks.servers import V1, V3

_MESSAGES, _MEMORIES, _BATCH = 10_000, 1000, 100
_WARMING_ROUNDS = 10
_ATTRIBUTES = ["status", "owner", "port", "region", "budget", "deadline", "vendor", "version"]


@dataclass
class Texts:
    turns: list[str]
    facts: list[str]
    questions: list[str]


def from_locomo(folder: Path) -> Texts:
    cases = locomo.load(folder, "tuning") + locomo.load(folder, "held-out")
    samples = json.loads((folder / "locomo10.json").read_text(encoding="utf-8"))
    facts = [
        fact[0]
        for sample in samples
        for session in sample["observation"].values()
        for of_speaker in session.values()
        for fact in of_speaker
    ]
    questions = [question.text for case in cases for question in case.questions]
    for each in (facts, questions):
        random.Random(0).shuffle(each)
    return Texts([message.text for case in cases for message in case.messages], facts, questions)


def terse() -> Texts:
    chance = random.Random(0)

    def about_a_ticket(count: int, form: str, most: int) -> list[str]:
        return [
            form.format(
                ticket=f"OPS-{chance.randrange(500)}",
                attribute=chance.choice(_ATTRIBUTES),
                words=words(chance, chance.randint(1 + most // 5, most)),
            )
            for _ in range(count)
        ]

    return Texts(
        about_a_ticket(_MESSAGES, "{ticket} {words}", 20),
        about_a_ticket(2 * _MEMORIES, "{ticket} {attribute} -> {words}", 3),
        about_a_ticket(_MEMORIES, "{ticket} {attribute} {words}", 3),
    )


def _messages(turns: Iterator[str], count: int) -> dict[str, Any]:
    said = zip(cycle(PEERS[:4]), islice(turns, count), strict=False)
    return {"messages": [{"peer_id": peer, "content": text} for peer, text in said]}


def fill(http: Lean, texts: Texts) -> None:
    turns = cycle(texts.turns)
    for session in range(_MESSAGES // _BATCH):
        http.post(f"{V3}/sessions/s{session}/messages", _messages(turns, _BATCH)).json()
    for peer, start in zip(cycle(PEERS[:4]), range(0, _MEMORIES, _BATCH), strict=False):
        facts = texts.facts[start : start + _BATCH]
        batch = [{"summary": fact, "visibility": "workspace"} for fact in facts]
        http.post(f"{V1}/memories/batch", {"memories": batch}, peer).json()


def requests(texts: Texts, turn: int) -> dict[str, tuple[str, object, str | None]]:
    """By name: a path, a body and a peer. Half of the claims were remembered."""
    peer, asked = PEERS[turn % 4], texts.questions[3 * turn : 3 * turn + 3]
    turns = (f"{text} ({turn})" for text in islice(cycle(texts.turns), 37 * turn, None))
    new = {"summary": texts.facts[_MEMORIES + turn], "visibility": "workspace"}
    return {
        "context": (f"{V1}/context", {"query": asked[0]}, peer),
        "recall": (f"{V1}/recall", {"query": asked[1]}, peer),
        "remember": (f"{V1}/memories", new, peer),
        "verify": (f"{V1}/verify", {"claim": texts.facts[turn if turn % 2 else -1 - turn]}, peer),
        "search": (f"{V3}/search", {"query": asked[2]}, peer),
        "a single write": (f"{V3}/sessions/s0/messages", _messages(turns, 1), None),
        "a batch of 100": ("/v3/workspaces/other/sessions/s/messages", _messages(turns, 100), None),
        "/health": ("/health", None, None),
    }


def main() -> None:
    parser = servers.parser(__doc__)
    parser.add_argument("other", type=Path, help="a checkout, such as `git worktree add` makes")
    parser.add_argument("--locomo", type=Path, help="the folder that holds locomo10.json")
    parser.add_argument("--terse", action="store_true")
    parser.add_argument("--rounds", type=int, default=200)
    options = parser.parse_args()
    if bool(options.locomo) == options.terse:
        parser.error("give either --locomo or --terse")
    texts = terse() if options.terse else from_locomo(options.locomo)
    times: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    with ExitStack() as stack:
        clients = []
        for checkout in (options.other, None):
            store = stack.enter_context(servers.new_store(options.postgres))
            clients.append(Lean(stack.enter_context(store.serve(checkout)).url, store.admin_key))
        for http in clients:
            fill(http, texts)
        for turn in range(_WARMING_ROUNDS + options.rounds):
            for name, request in requests(texts, turn).items():
                for which in (turn % 2, 1 - turn % 2):
                    times[name][which].append(clients[which].seconds(*request))
    print(f"{'p50, ms':<18}{'other':>8}{'this':>8}{'times as fast':>15}")
    for name, taken in times.items():
        other, this = (1000 * median(each[_WARMING_ROUNDS:]) for each in taken)
        print(f"{name:<18}{other:>8.2f}{this:>8.2f}{other / this:>15.2f}")


if __name__ == "__main__":
    main()
