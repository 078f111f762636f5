"""Where a piece of text can still be found."""

import json

from tests.support.team import ok
from tests.support.tools import use


def answers(client, query):
    """By name, what each read that may show a memory answers to the query."""
    everything = {"include_demoted": True, "include_retired": True}
    found = {
        "memories": client.v1("GET", "/memories", params=everything),
        "records": client.v1("GET", "/records", params={"include_past": True}),
        "entities": client.v1("GET", "/entities"),
        "disputes": client.v1("GET", "/disputes"),
        "inbox": client.v1("GET", "/inbox"),
        "recall": client.v1("POST", "/recall", {"query": query, "include_demoted": True}),
        "context": client.v1("POST", "/context", {"query": query}),
        "verify": client.v1("POST", "/verify", {"claim": query}),
        "override-audit": client.v1("POST", "/maintain/override-audit", {"below": 1}),
    }
    found = {name: ok(answer) for name, answer in found.items()}
    del found["verify"]["note"]  # it may repeat the query
    for id_ in (each["id"] for each in found["memories"]["items"]):
        found[f"chain of {id_}"] = ok(client.v1("GET", f"/records/{id_}/chain"))
    found["memory_recall"] = use(client, "memory_recall", query=query)
    return found


def showing(client, word, query=None):
    """The names of the reads that show the word to this peer."""
    return [
        name
        for name, answer in answers(client, query or word).items()
        if word.lower() in json.dumps(answer, ensure_ascii=False).lower()
    ]


def export(team):
    answer = team.app.v1("GET", "/export")
    assert answer.is_success
    lines = (json.dumps(json.loads(line), ensure_ascii=False) for line in answer.iter_lines())
    return "\n".join(lines)
