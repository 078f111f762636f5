"""No prompt holds, or depends on, what a reader of its result may not read."""

import random
from itertools import permutations

import pytest

from tests.judging.standin import judged, quoting, replaces
from tests.memory.agents import remember, verify
from tests.support.events import heard
from tests.support.team import Team, ok

PRIVATE = {"visibility": "private"}
#: An owner, a rule, and all who may read under it. `visitor` is a guest.
RULES = [
    ("alice", {"visibility": "workspace"}, "alice bob carol"),
    ("bob", {"visibility": "workspace"}, "alice bob carol"),
    ("alice", {"visibility": "workspace", "allowed_peers": ["visitor"]}, "alice bob carol visitor"),
    ("alice", PRIVATE, "alice"),
    ("bob", PRIVATE, "bob"),
    ("alice", PRIVATE | {"allowed_peers": ["bob"]}, "alice bob"),
    ("carol", PRIVATE | {"allowed_groups": ["ops"]}, "bob carol"),
    ("alice", {"visibility": "session", "session": "room"}, "alice visitor"),
    ("visitor", {"visibility": "session", "session": "room"}, "alice visitor"),
    ("carol", {"visibility": "session", "session": "far"}, "alice carol"),
]
CLAIM = "Nobody has touched how often the heron gateway syncs."


def said(number):
    return f"Moved the heron gateway sync to every {number + 11} minutes, ticket T{number}x."


def furnished(http):
    team = Team(http)
    team.session("room", "alice", "visitor")
    team.session("far", "alice", "carol")
    team.group("ops", "bob")
    ok(team.app.v1("PUT", "/peers/visitor/access", {"guest": True}))
    return team


def written(http, order):
    team = furnished(http)
    for number in order:
        owner, rule, _ = RULES[number]
        remember(team[owner], said(number), **rule)
        judged(team)
    return team


def readers(text):
    return next(set(RULES[n][2].split()) for n in range(len(RULES)) if said(n) == text)


@pytest.mark.parametrize("peer", ["alice", "bob", "carol", "visitor"])
def test_hidden_memories_change_no_prompt_and_no_answer(served, llm, peer):
    order = random.Random(peer).sample(range(len(RULES)), len(RULES))
    readable, results = [n for n in order if peer in readers(said(n))], []
    for numbers in (order, readable):
        llm.reset()
        llm.on_pair = lambda a: replaces(a) if "T1" in a["earlier"]["text"] else {"answer": "both"}
        llm.on_claim = quoting("contradicted", "Moved the heron gateway sync")
        client = written(served[1].http, numbers)[peer]
        answer = verify(client, CLAIM)
        names = {m["id"]: m["text"] for m in ok(client.v1("GET", "/memories"))["items"]}
        marks = [(m["text"], names.get(m["updated_by"])) for m in answer["evidence"]]
        own = sorted(pair for pair in llm.pairs() if all(peer in readers(text) for text in pair))
        prompts = [asked for asked in llm.asked if "claim" in asked]
        results.append((own, prompts, answer["verdict"], answer["note"], marks, heard(client)))

    assert results[0] == results[1]
    assert results[0][0]
    assert results[0][1]


@pytest.mark.slow
def test_a_memory_is_paired_only_with_what_all_its_readers_may_read(served, llm):
    for order in permutations(range(len(RULES)), 2):
        written(served[1].http, order)

    assert all(readers(later) <= readers(earlier) for earlier, later in llm.pairs())
    assert {(said(0), said(1)), (said(0), said(4)), (said(7), said(8))} <= set(llm.pairs())
