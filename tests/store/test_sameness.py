"""The same writes give the same answers on SQLite and on PostgreSQL, order and scores included."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from tests.memory.agents import recall, remember
from tests.support.stores import postgres_only
from tests.support.team import Team, ok, serving

pytestmark = postgres_only

ROOMS = {"launch": ["alice", "bob", "gus"], "builds": ["bob", "carol"], "pair": ["alice", "carol"]}
RULES = [
    {},
    {},
    {"visibility": "workspace"},
    {"visibility": "private"},
    {"visibility": "private", "allowed_peers": ["bob"]},
    {"visibility": "private", "allowed_groups": ["leads"]},
]
SUBJECTS = ["Orion", "Heron", "苍鹭", "Atlas_DB", "猎户座", "Café Zürich", "v2.10", "İzmir"]
PHRASES = [
    "launch is delayed",
    "launches are delaying the launch",
    "needs 100% of the budget",
    "fails on Windows",
    "runs on port 8080",
    "is O'Brien's job",
    "lives in C:\\builds",
    "的发布推迟了",
    "的预算还剩三万",
    "在上海机房维护",
    "支持离线模式 offline",
    "ＦＵＬＬ width 🚀",
]
QUERIES = [
    *SUBJECTS,
    "What could delay the Orion launch?",
    "What did bob say about Windows in March 2024?",
    "100% o'brien C:\\builds",
    "cafe zurich full",
    "8080",
    "苍鹭的发布为什么推迟",
    "预算",
    "沪",
    "海",
    "Heron 离线模式",
]


def write(team):
    choices, start, said = random.Random(8), datetime(2024, 2, 20, tzinfo=UTC), []

    def sentence():
        return f"{choices.choice(SUBJECTS)} {' '.join(choices.sample(PHRASES, 2))}"

    for room, members in ROOMS.items():
        team.session(room, *members)
    team.group("leads", "alice", "carol")
    ok(team.app.v1("PUT", "/peers/gus/access", {"guest": True}))
    ok(team.app.v1("PUT", "/entities/Heron", {"aliases": ["苍鹭"]}))
    for number in range(90):
        room, rule = choices.choice(list(ROOMS)), choices.choice(RULES)
        author = choices.choice([peer for peer in ROOMS[room] if peer != "gus"])
        at = (start + timedelta(hours=7 * (number // 2))).isoformat()
        if number % 3:
            said.append(team[author].say(room, sentence(), at=at, number=number, **rule))
        else:
            remember(team[author], sentence(), occurred_at=at, **rule)
    for id_ in said[::12]:
        ok(team.app.v1("DELETE", f"/records/{id_}"))
    for id_ in said[5::12]:
        ok(team.app.v1("PUT", f"/records/{id_}/access", {"visibility": "private"}))
    ok(team.app.v3("DELETE", "/sessions/builds/peers", ["carol"]))
    return [team["alice"], team["carol"], team["gus"], team["bob"].heard_in("launch"), team.app]


@pytest.fixture(scope="module")
def readers(server, tmp_path_factory):
    """Each reader, as a client of PostgreSQL and one of SQLite."""
    with serving(tmp_path_factory.mktemp("sqlite"), database_url=None) as other:
        assert [each.database.engine.name for each in (server, other)] == ["postgresql", "sqlite"]
        yield list(zip(write(Team(server.http)), write(Team(other.http)), strict=True))


def searched(client, query):
    return client.search(query, limit=100)


def filtered(client, query):
    filters = {"metadata": {"number": {"gte": 30}}, "peer_id": {"in": ["alice", "bob"]}}
    return client.search(query, filters=filters)


def recalled(client, query):
    hits = recall(client, query, reinforce=False)["hits"]
    return [(hit["text"], hit["score"]) for hit in hits]


def routed(client, query):
    return [(block["text"], block["reason"]) for block in client.context(query)["blocks"]]


@pytest.mark.parametrize("ask", [searched, filtered, recalled, routed])
def test_both_databases_answer_alike(readers, ask):
    answers = []
    for on_postgres, on_sqlite in readers:
        for query in QUERIES:
            answers.append(expected := ask(on_sqlite, query))
            if ask is recalled:  # a memory's score fades as the seconds pass
                expected = [(text, pytest.approx(score, rel=1e-3)) for text, score in expected]
            assert ask(on_postgres, query) == expected, (on_sqlite.peer, query)

    assert len(set(map(str, answers))) > len(QUERIES)
