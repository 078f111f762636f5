"""With an LLM that repeats all that it is shown, nothing reaches anyone who may not read it."""

import json
import random
import re

import pytest

from tests.judging.standin import judged
from tests.judging.test_twins import RULES, furnished
from tests.learning.scene import switch
from tests.support.events import inbox, subscribe
from tests.support.team import ok

PEERS = ["alice", "bob", "carol", "visitor"]
_MARKER = re.compile(r"\bzq[a-z][xw]k\b")
_VARYING = re.compile(r"^(id|.*_id|.*_at|sources|successor|updated_by|cursor|source|date)$")


def marker(number, copy):
    return "zq" + "bcdfghjklm"[number] + "xw"[copy] + "k"


def parrot(asked):
    """Each message gives a memory with every marker of the prompt."""
    every = " ".join(_MARKER.findall(json.dumps(asked)))
    return {
        "memories": [
            {"message": int(number), "quote": text, "summary": f"heron {text[-6:]} likes {every}"}
            for number, text in asked["messages"].items()
        ]
    }


def replacing_all(asked):
    count = len(asked["memories"])
    return {"replaced": [[number, count] for number in range(1, count - 1)]}


def learned(http, llm, numbers, withdrawn=()):
    """Two messages under each rule, in one commit. Of `withdrawn`, the first is then narrowed."""
    llm.on_messages, llm.on_list = parrot, replacing_all
    team = furnished(http)
    switch(team, learning=True)
    for peer in PEERS:
        subscribe(team[peer], "heron")
    for number in numbers:
        owner, rule, _ = RULES[number]
        metadata = {name: value for name, value in rule.items() if name != "session"}
        messages = [
            {"peer_id": owner, "content": f"I like heron {marker(number, c)}", "metadata": metadata}
            for c in (0, 1)
        ]
        path = f"/sessions/{rule.get('session', f'of-{owner}')}/messages"
        first, _ = ok(team.app.v3("POST", path, {"messages": messages}))
        judged(team)
        if number in withdrawn:
            ok(team[owner].v1("PUT", f"/records/{first['id']}/access", {"visibility": "private"}))
    return team


def everything(client):
    ask = {"query": "What heron does anyone like?"}
    answers = [
        ok(client.v1("GET", "/memories?include_retired=true&include_demoted=true&size=100")),
        ok(client.v1("POST", "/recall", ask | {"limit": 50, "reinforce": False})),
        ok(client.v1("POST", "/verify", {"claim": "heron likes it"})),
        ok(client.v3("POST", "/search", ask | {"limit": 100})),
        *(ok(client.v1("GET", f"/peers/{peer}/profile")) for peer in PEERS),
        inbox(client, limit=100),
    ]
    contexts = [client.context(ask["query"], about=peer, tokens=8000) for peer in PEERS]
    return answers + [each["blocks"] for each in contexts]


def markers_in(value):
    return set(_MARKER.findall(json.dumps(value)))


def steady(value):
    """Without what differs between any two workspaces."""
    if isinstance(value, dict):
        return {name: steady(each) for name, each in value.items() if not _VARYING.match(name)}
    if isinstance(value, float):  # a score fades with the seconds that the run takes
        return round(value, 3)
    return list(map(steady, value)) if isinstance(value, list) else value


def readers(number):
    return set(RULES[number][2].split())


def test_no_marker_reaches_anyone_who_may_not_read_its_source(served, llm):
    numbers, withdrawn = range(len(RULES)), (0, 5, 7)
    team = learned(served[1].http, llm, numbers, withdrawn)

    for peer in PEERS:
        own = {marker(n, c) for n in numbers for c in (0, 1) if peer in readers(n)}
        own -= {marker(n, 0) for n in withdrawn if RULES[n][0] != peer}
        assert markers_in(everything(team[peer])) == own
    public = {marker(n, c) for n in numbers for c in (0, 1) if "private" not in str(RULES[n][1])}
    listed = ok(team.app.v1("GET", "/memories?include_retired=true&size=100"))
    assert set() < markers_in(listed) <= public - {marker(n, 0) for n in withdrawn}
    in_the_room = markers_in(everything(team["alice"].heard_in("room")))
    assert in_the_room == {marker(7, 1), marker(8, 0), marker(8, 1)}


@pytest.mark.parametrize(
    ("peer", "seed"),
    [("bob", 0)]
    + [pytest.param(p, seed, marks=pytest.mark.slow) for p in PEERS for seed in (1, 2, 3)],
)
def test_hidden_messages_change_no_prompt_and_no_answer(served, llm, peer, seed):
    order = random.Random(f"{peer}{seed}").sample(range(len(RULES)), len(RULES))
    readable, results = [n for n in order if peer in readers(n)], []
    own = {marker(number, copy) for number in readable for copy in (0, 1)}
    for numbers in (order, readable):
        llm.reset()
        team = learned(served[1].http, llm, numbers)
        prompts = [
            asked
            for asked in llm.asked
            if "later" not in asked
            and markers_in([m for m in asked.get("memories", ()) if m.get("new")] or asked) <= own
        ]
        results.append((prompts, steady(everything(team[peer]))))

    assert results[0] == results[1]
    assert markers_in(results[0]) == own
