"""One bot with a direct chat for each of its users, at one size and at ten times that, by turns."""

import random
from contextlib import ExitStack
from statistics import median

import psutil

from benchmarks import servers
from benchmarks.latency import words
from benchmarks.lean import Lean
from benchmarks.servers import V1, V3

_AUDIENCES = 1000


def fill(http: Lean, users: int, chance: random.Random) -> None:
    for number in range(users):
        user = f"user-{number}"
        chat = {
            "id": f"chat-{number}",
            "peers": {"bot": {}, user: {}},
            "metadata": {"closed": True},
        }
        http.post(f"{V3}/sessions", chat).json()
        turns = [{"peer_id": peer, "content": words(chance, 12)} for peer in (user, "bot") * 2]
        http.post(f"{V3}/sessions/chat-{number}/messages", {"messages": turns}).json()


def main() -> None:
    parser = servers.parser(__doc__)
    parser.add_argument("--users", type=int, default=1000)
    options = parser.parse_args()
    chance, sizes = random.Random(options.seed), (options.users, 10 * options.users)
    with ExitStack() as stack:
        clients, processes = [], []
        for users in sizes:
            store = stack.enter_context(servers.new_store(options.postgres))
            server = stack.enter_context(store.serve())
            clients.append(Lean(server.url, store.admin_key))
            processes.append(psutil.Process(server.process.pid))
            fill(clients[-1], users, chance)
            clients[-1].close()  # or it would be closed as idle; it opens again by itself
        for http in clients:
            http.seconds(f"{V1}/context", {"query": "hello", "audience": "chat-0"}, "bot")
        before = [each.memory_info().rss for each in processes]
        contexts: list[list[float]] = [[], []]
        writes: list[list[float]] = [[], []]
        for turn in range(_AUDIENCES):
            chat, text = f"chat-{turn % options.users}", f"the user wants {words(chance, 8)}"
            for which, http in enumerate(clients):
                asked = {"query": text, "audience": chat}
                contexts[which].append(http.seconds(f"{V1}/context", asked, "bot"))
                said = {"messages": [{"peer_id": "bot", "content": text}]}
                writes[which].append(http.seconds(f"{V3}/sessions/{chat}/messages", said))
        grown = [
            (p.memory_info().rss - was) / 2**20 for p, was in zip(processes, before, strict=True)
        ]
    print(f"{'Users':<44}{sizes[0]:>8}{sizes[1]:>8}{'ratio':>8}")
    for name, taken in (
        ("A context in a new audience, ms", contexts),
        ('A write that says "user", ms', writes),
    ):
        few, many = (1000 * median(each) for each in taken)
        print(f"{name:<44}{few:>8.1f}{many:>8.1f}{many / few:>8.2f}")
    print(f"{f'MiB that {_AUDIENCES} audiences add':<44}{grown[0]:>8.0f}{grown[1]:>8.0f}")


if __name__ == "__main__":
    main()
