"""Subscriptions, and the events of new records: `matched` and `shared`."""

import pytest
from sqlalchemy.event import listen, remove

from tests.memory.agents import SHARED, remember
from tests.support.events import heard, inbox, subscribe
from tests.support.team import ok


@pytest.fixture
def room(team):
    team.session("room", "alice", "bob")
    return team


@pytest.mark.parametrize(
    ("name", "text", "matches"),
    [
        ("Project Heron", "We moved project heron to May.", True),
        ("Project Heron", "I asked about Heron yesterday.", True),
        ("Project Heron", "A grey heron stood by the project office.", False),
        ("Heron", "Project Heron's budget is cut.", True),
        ("heron", "Herons nest here.", False),
        ("deadline", "The DEADLINE moved.", True),
        ("苍鹭项目", "听说苍鹭项目延期了", True),
        ("苍鹭项目", "项目里有一只苍鹭", False),
        ("OPS-42", "See ops-42.", True),
        ("OPS-42", "See OPS-421.", False),
        ("IT", "it is late", False),
        ("Café Zürich", "Meet at cafe zurich.", True),
        ('"; DROP TABLE x OR *', "drop table x or not", True),
    ],
)
def test_what_a_subscription_matches(room, name, text, matches):
    subscribe(room["bob"], name)
    room["alice"].say("room", text)
    assert heard(room["bob"]) == [("matched", text)] * matches


def test_a_declared_entity_matches_though_the_text_does_not_name_it(room):
    long_name = " ".join(f"word{n}" for n in range(20))
    subscribe(room["bob"], "IT", long_name)
    room["alice"].say("room", "The printer is down.", entities=["IT"])
    room["alice"].say("room", "So is the scanner.", entities=[long_name])
    assert len(heard(room["bob"])) == 2


def test_aliases_match_both_ways_and_as_they_stand_when_the_record_is_written(room):
    subscribe(room["bob"], "苍鹭")
    subscribe(room["alice"], "Project Heron")
    ok(room.app.v1("PUT", "/entities/Project Heron", {"aliases": ["苍鹭"]}))
    room["alice"].say("room", "Project Heron is late.")
    room["bob"].say("room", "苍鹭延期了")
    ok(room.app.v1("DELETE", "/entities/Project Heron"))
    room["alice"].say("room", "Project Heron is on time.")

    assert heard(room["bob"]) == [("matched", "Project Heron is late.")]
    assert heard(room["alice"]) == [("matched", "苍鹭延期了")]


def test_only_another_peers_new_readable_record_matches(room):
    alice, bob = room["alice"], room["bob"]
    alice.say("room", "Heron, before.")
    subscribe(bob, "Heron")
    subscribe(room["eve"], "Heron")
    bob.say("room", "Heron, by Bob.")
    alice.say("room", "Heron, in private.", visibility="private")
    remember(alice, "Heron is Alice's own")
    id_ = alice.say("room", "Heron, for the room.")
    ok(room.app.v3("POST", "/sessions/room/clone"))

    (event,) = inbox(bob)["events"]
    assert (event["record_id"], event["record_type"]) == (id_, "message")
    assert (event["owner_peer"], event["session"], event["current"]) == ("alice", "room", True)
    assert heard(room["eve"]) == []


def test_one_cause_is_one_event(room):
    room.group("ops", "bob")
    subscribe(room["bob"], "Heron", "Orion")
    subscribe(room["bob"], "Heron")
    room["alice"].say("room", "Heron and Orion.")
    room["alice"].say("room", "Heron!", allowed_peers=["bob"], allowed_groups=["ops"])
    assert heard(room["bob"]) == [("matched", "Heron and Orion."), ("shared", "Heron!")]


def test_sharing_needs_no_subscription_nor_an_existing_peer(team):
    team.group("ops", "bob", "alice")
    remember(team["alice"], "The vault code is 12", allowed_groups=["ops"], allowed_peers=["hr"])
    for peer in ("bob", "hr"):
        assert heard(team[peer]) == [("shared", "The vault code is 12")]
    assert heard(team["alice"]) == []


def test_widening_tells_those_to_whom_it_is_new(team):
    for peer in ("bob", "carol"):
        subscribe(team[peer], "Heron")
    made = remember(team["alice"], "Heron ships in May", allowed_peers=["bob"])
    rule = SHARED | {"allowed_peers": ["bob", "dave"]}
    ok(team["alice"].v1("PUT", f"/records/{made['id']}/access", rule))

    types = {peer: [type_ for type_, _ in heard(team[peer])] for peer in ("bob", "carol", "dave")}
    assert types == {"bob": ["shared"], "carol": ["matched"], "dave": ["shared"]}


def test_agents_that_remember_whatever_they_hear_fall_silent(team):
    agents = [team[name] for name in ("alice", "bob", "carol")]
    for agent in agents:
        subscribe(agent, "Heron")
    remember(agents[0], "Heron deadline -> 3 March", **SHARED)
    for _ in range(3):
        for agent in agents:
            for _, text in heard(agent):
                remember(agent, text, **SHARED)
    # Carol hears Bob's copy too, since she had not yet read Alice's when he wrote it.
    assert [len(heard(agent)) for agent in agents] == [0, 1, 2]


def test_agents_that_say_whatever_they_hear_fall_silent(room):
    cursors = {}
    for peer in ("alice", "bob"):
        subscribe(room[peer], "Heron")
    room["alice"].say("room", "Heron is late.")
    room["alice"].say("room", "Heron is over budget.")
    for _ in range(5):
        for peer in ("bob", "alice"):
            page = inbox(room[peer], after=cursors.get(peer, "start"))
            cursors[peer] = page["cursor"]
            for event in page["events"]:
                room[peer].say("room", event["text"])
    assert [len(heard(room[peer])) for peer in ("alice", "bob")] == [4, 4]


def test_a_return_to_an_earlier_text_is_news_and_so_is_a_repeat_on_another_day(room):
    subscribe(room["bob"], "Heron")
    for day, state in ((1, "up"), (1, "up"), (1, "down"), (1, "up"), (2, "up")):
        room["alice"].say("room", f"Heron is {state}", at=f"2024-03-0{day}T10:00:00Z")
    assert [text.split()[-1] for _, text in heard(room["bob"])] == ["up", "down", "up", "up"]


def test_a_refused_or_repeated_write_raises_no_event(room):
    subscribe(room["bob"], "Heron")
    batch = [{"summary": "Heron is late"} | SHARED, {"summary": "x", "supersedes": "missing"}]
    assert room["alice"].v1("POST", "/memories/batch", {"memories": batch}).status_code == 404
    body = {"messages": [{"peer_id": "alice", "content": "Heron!"}]}
    for _ in range(2):
        ok(
            room["alice"].v3(
                "POST", "/sessions/room/messages", body, headers={"Idempotency-Key": "k"}
            )
        )
    assert heard(room["bob"]) == [("matched", "Heron!")]


def test_a_peer_lists_and_deletes_only_its_own_subscriptions(room):
    alice, bob = room["alice"], room["bob"]
    made = subscribe(bob, "Heron", "Heron", "Orion")
    (listed,) = ok(bob.v1("GET", "/subscriptions"))["items"]
    assert (listed["id"], listed["entities"]) == (made["id"], ["Heron", "Orion"])
    assert ok(alice.v1("GET", "/subscriptions"))["total"] == 0
    assert ok(bob.heard_in("room").v1("GET", "/subscriptions"))["total"] == 0
    assert alice.v1("DELETE", f"/subscriptions/{made['id']}").status_code == 404

    ok(bob.v1("DELETE", f"/subscriptions/{made['id']}"))
    alice.say("room", "Heron!")
    assert heard(bob) == []


@pytest.mark.parametrize("entities", [[], [" "], ["?!"], ["x" * 201], ["x"] * 101, "Heron"])
def test_a_bad_subscription_is_refused(team, entities):
    answer = team["bob"].v1("POST", "/subscriptions", {"entities": entities})
    assert (answer.status_code, "entities" in answer.text) == (422, True)


def test_subscriptions_are_limited(team, monkeypatch):
    monkeypatch.setattr("sinan.events.subscriptions.MAX_SUBSCRIPTIONS", 1)
    subscribe(team["bob"], "Heron")
    assert team["bob"].v1("POST", "/subscriptions", {"entities": ["Orion"]}).status_code == 409


def test_long_texts_are_matched_without_looking_up_every_phrase(room, server):
    def filler(seed):
        return "".join(chr(0x4E00 + (seed + place * place) % 997) for place in range(2000))

    name = "苍鹭项目的第二阶段验收会议纪要稿"
    subscribe(room["bob"], *("鼎" * length for length in range(1, 16)), name, "blue sky")
    texts = [filler(1) + name, name[:-1] + filler(2), filler(3) + " Blue  sky", filler(4) + " blue"]
    batch = [{"peer_id": "alice", "content": text} for text in texts]
    sent = []

    def note(_connection, _cursor, statement, parameters, *_):
        sent.extend(str(parameters) if "subscribed_names" in statement else "")

    listen(server.database.engine, "before_cursor_execute", note)
    try:
        ok(room["alice"].v3("POST", "/sessions/room/messages", {"messages": batch}))
    finally:
        remove(server.database.engine, "before_cursor_execute", note)

    assert heard(room["bob"]) == [("matched", texts[0]), ("matched", texts[2])]
    assert 0 < len(sent) < 10 * sum(map(len, texts))
