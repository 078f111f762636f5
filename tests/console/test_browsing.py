"""The routes for looking through a workspace, on the demo's sample. tests/access hides records."""

from urllib.parse import quote

import pytest

from tests.console.sample import sample_team
from tests.support.team import ok

SHARED = {"visibility": "workspace"}


@pytest.fixture(scope="module")
def sample(server):
    return sample_team(server)


def records(client, **params):
    return ok(client.v1("GET", "/records", params=params))["items"]


def texts(items):
    return [item["text"] for item in items]


def remember(client, summary, **fields):
    return ok(client.v1("POST", "/memories", {"summary": summary, **fields}))["id"]


def chain(client, id_):
    items = ok(client.v1("GET", f"/records/{id_}/chain"))["items"]
    return [(item["text"], item["state"]) for item in items]


def disputes(client):
    return [texts(pair.values()) for pair in ok(client.v1("GET", "/disputes"))["items"]]


def test_records_of_both_types_come_latest_first_in_pages(sample):
    planner = sample["planner"]
    everything = records(planner)
    times = [item.get("occurred_at", item["created_at"]) for item in everything]

    assert {item["type"] for item in everything} == {"message", "memory"}
    assert times == sorted(times, reverse=True)
    assert records(planner, size=5, page=2) == everything[5:10]
    assert records(planner, reverse=True) == everything[::-1]
    assert records(planner, page=10**20) == []


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"owner": "finance", "type": "memory"}, ["Orion budget -> 120k"]),
        (
            {"session": "launch", "entity": "苍鹭", "owner": "support"},
            ["Forty customers have joined the Heron beta."],
        ),
        (
            {"owner": "planner", "type": "memory", "entity": "orion", "include_past": True},
            ["Orion launch date -> 17 March", "Orion launch date -> 10 March"],
        ),
        ({"owner": "nobody"}, []),
        ({"session": "nowhere"}, []),
        ({"session": "press"}, []),
        ({"entity": "***"}, []),
    ],
)
def test_filters_narrow_the_records(sample, params, expected):
    assert texts(records(sample["planner"], **params)) == expected


def test_knowledge_says_who_wrote_about_an_entity_and_where(sample):
    def northwind(peer):
        items = ok(sample[peer].v1("GET", "/knowledge"))["items"]
        found = [item for item in items if item["name"] == "Northwind"]
        return [[each["id"] for each in item["peers"] + item["sessions"]] for item in found]

    assert northwind("planner") == [["finance", "planner", "budget"]]
    assert northwind("contractor") == [["marketer", "press"]]
    assert northwind("ops") == []


def test_the_chain_is_the_same_from_either_end(sample):
    new, old = records(sample["ops"], entity="Orion", type="memory", include_past=True)

    for end in (new, old):
        assert chain(sample["ops"], end["id"]) == [
            ("Orion launch date -> 3 March", "overridden"),
            ("Orion launch date -> 10 March", "superseded"),
            ("Orion launch date -> 17 March", "current"),
        ]


def test_the_chain_stops_at_a_hidden_link(team):
    first = remember(team["alice"], "venue -> Oslo", **SHARED)
    secret = remember(team["alice"], "venue -> Rome", supersedes=first, visibility="private")
    last = remember(team["alice"], "venue -> Lima", supersedes=secret, **SHARED)

    assert len(chain(team["alice"], first)) == 3
    assert chain(team["bob"], first) == [("venue -> Oslo", "withdrawn")]
    assert chain(team["bob"], last) == [("venue -> Lima", "current")]


def test_the_chain_does_not_jump_a_hidden_version(team):
    first = remember(team["alice"], "venue -> Oslo", **SHARED)
    second = remember(team["alice"], "venue -> Rome", supersedes=first, visibility="private")
    assert remember(team["alice"], "venue -> Lima") == second
    ok(team["alice"].v1("PUT", f"/records/{second}/access", SHARED))

    assert chain(team["bob"], first) == [("venue -> Oslo", "withdrawn")]
    assert chain(team["bob"], second) == [("venue -> Lima", "current")]


def test_the_sample_has_a_dispute_in_each_language(sample):
    assert disputes(sample.app) == [
        ["苍鹭的试用期是14天", "苍鹭的试用期是30天"],
        ["Atlas port -> 5432", "Atlas port -> 6432"],
    ]


def test_a_dispute_needs_two_owners_one_scope_and_a_reader_of_both(team):
    remember(team["alice"], "billing port -> 8080", **SHARED)
    remember(team["alice"], "billing port -> 1111")
    remember(team["bob"], "billing port -> 2222", scope="env=dev", **SHARED)
    remember(team["carol"], "billing port -> 3333", verify_result="fail", **SHARED)
    rival = remember(team["bob"], "billing port -> 9090")

    assert disputes(team["alice"]) == []
    assert disputes(team["bob"]) == [["billing port -> 8080", "billing port -> 9090"]]
    remember(team["bob"], "I misread the settings", retracts=rival)
    assert disputes(team["bob"]) == []


def test_browsing_does_not_count_as_being_served(team):
    id_ = remember(team["alice"], "billing port -> 8080", **SHARED)
    remember(team["carol"], "billing port -> 7070", **SHARED)
    for path in ("/records", f"/records/{id_}/chain", "/disputes"):
        assert "8080" in team["bob"].v1("GET", path).text

    remember(team["alice"], "billing port -> 9090", **SHARED)

    assert ok(team["bob"].v1("GET", "/inbox"))["events"] == []


def holders(found):
    return {each["id"]: each["records"] for each in found}


@pytest.mark.parametrize(
    ("search", "names"), [("THWIN", ["Northwind"]), ("苍鹭", ["Heron"]), ("***", [])]
)
def test_knowledge_is_searched_by_part_of_a_name_or_by_an_alias(sample, search, names):
    found = ok(sample["planner"].v1("GET", "/knowledge", params={"search": search}))

    assert [item["name"] for item in found["items"]] == names


def test_one_entity_has_all_its_writers_and_the_readers_of_what_the_caller_reads(team):
    writers = [f"peer{number}" for number in range(22)]
    said = [
        {"peer_id": peer, "content": "hm", "metadata": {"entities": ["Ops-Bot"]}}
        for peer in writers
    ]
    ok(team.app.v3("POST", "/sessions/room/messages", {"messages": said}))
    remember(team["alice"], "It is down", entities=["ops bot"], allowed_peers=["peer0"])

    def known(**params):
        return ok(team.app.v1("GET", "/knowledge/OPS_BOT", params={"readers": True, **params}))

    assert holders(known()["peers"]) == dict.fromkeys(writers, 1)
    assert holders(known()["readers"]) == dict.fromkeys(writers, 22)
    assert holders(known(among="alice")["peers"]) == {"alice": 1}
    assert holders(known(among="alice")["readers"]) == {"alice": 1, "peer0": 1}
    assert (known(among="stranger")["count"], known(among="stranger")["readers"]) == (0, [])


@pytest.mark.parametrize("query", ["readers=true", "among=bob", "among=alice&readers=true"])
def test_only_a_manager_counts_what_other_peers_read(team, query):
    team.session("room", "alice", "bob")
    bot = team.key(require_audience="bob").heard_in("room")

    for client in (team["alice"], team.app.naming("alice"), team.app.heard_in("room"), bot):
        assert client.v1("GET", "/knowledge/Heron").status_code == 200
        assert client.v1("GET", f"/knowledge/Heron?{query}").status_code == 403


def test_an_entity_in_a_path_is_any_one_line_of_text(team):
    names = ["张三", "a.b", "CI/CD", "50% off?"]
    remember(team["alice"], "hm", entities=names)

    def get(escaped):
        return team["alice"].v1("GET", f"/knowledge/{escaped}")

    for name in names:
        found = ok(get(quote(name, safe="")))
        assert (found["name"], found["count"]) == (name, 1)
    for unknown in ("%ff", "%2B%2B", "a" * 512):
        assert ok(get(unknown))["count"] == 0
    for odd in ("%00", "a%00b", "a%09b", "%20", "a" * 513):
        assert get(odd).status_code == 422, odd
    assert [get(odd).status_code for odd in ("a%0A", "a%0Ab")] == [404, 404]


def test_an_open_question_is_listed_until_it_is_settled_on_the_versions_that_were_read(team):
    earlier = remember(team["alice"], "The web app uses npm", **SHARED)
    later = remember(team["alice"], "Migrated the web app to yarn")
    (question,) = ok(team["alice"].v1("GET", "/questions"))["items"]
    assert (question["later"]["id"], [m["id"] for m in question["earlier"]]) == (later, [earlier])
    assert ok(team["bob"].v1("GET", "/questions"))["items"] == []

    def settle(version):
        body = {"replaces": [earlier], "if_versions": {earlier: version}}
        return team.app.naming("alice").v1("POST", f"/memories/{later}/settle", body).status_code

    assert (settle(2), settle(1)) == (409, 200)
    assert ok(team["alice"].v1("GET", "/questions"))["items"] == []
    (entry,) = ok(team.app.v1("GET", "/audit?action=corrected"))["items"]
    assert (entry["record"], entry["key_id"]) == (earlier, team.app.key_id)


def test_the_question_of_one_memory_is_asked_for_by_its_id(team):
    alice, bob = team["alice"], team["bob"]
    earlier = remember(bob, "The web app uses npm", **SHARED)
    later = remember(alice, "Migrated the web app to yarn")

    def asked(client, id_):
        return client.v1("GET", "/questions", params={"later": id_})

    (question,) = ok(asked(alice, later))["items"]
    assert [memory["id"] for memory in question["earlier"]] == [earlier]
    assert ok(asked(alice, earlier))["items"] == []
    hidden, missing = asked(bob, later), asked(bob, "x" * 21)
    assert (hidden.status_code, hidden.text) == (404, missing.text)
    remember(alice, "That was never done", retracts=later)
    assert ok(asked(alice, later))["items"] == []


def test_recall_finds_retired_or_only_pinned_memories_when_asked(team):
    alice = team["alice"]
    old = remember(alice, "deploy day -> Monday")
    remember(alice, "deploy day -> Friday", supersedes=old)
    remember(alice, "Never deploy at night", pinned=True)

    def found(**asked):
        hits = ok(alice.v1("POST", "/recall", {"query": "deploy", **asked}))["hits"]
        return {hit["id"]: hit for hit in hits}

    assert old not in found()
    found(include_retired=True)
    assert [found(include_retired=True)[old][name] for name in ("state", "strength")] == [
        "superseded",
        0,
    ]
    assert texts(found(pinned=True).values()) == ["Never deploy at night"]
    assert texts(records(alice, pinned=True)) == ["Never deploy at night"]
