"""If-Match and `if_versions`: a change is made only to what its caller saw."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Barrier

import pytest

from tests.memory.agents import SHARED, current, fetch, history, maintain, recall, remember
from tests.support.team import ok
from tests.support.tools import refusal

RACERS = 6


def race(send):
    """The statuses of requests that start together, in rising order."""
    start = Barrier(RACERS)

    def run(number):
        start.wait()
        return send(number).status_code

    with ThreadPoolExecutor(RACERS) as threads:
        return sorted(threads.map(run, range(RACERS)))


@dataclass
class Thing:
    request: object
    path: str
    #: The method, the rest of the path, and a function that gives a different body for each number.
    changing: tuple

    def tag(self):
        return self.request("GET", self.path).raise_for_status().headers["ETag"]

    def change(self, number, tag):
        method, rest, body = self.changing
        return self.request(method, self.path + rest, body(number), headers={"If-Match": tag})


@pytest.fixture(params=["memory", "message's rule", "message", "group", "settings"])
def thing(request, team):
    alice = team["alice"]
    team.session("room", "alice")
    team.group("hr")
    said, made = alice.say("room", "hello"), remember(alice, "billing port -> 8080")["id"]
    sharing = "PUT", "/access", lambda n: {"visibility": "private", "allowed_peers": [f"p{n}"]}
    editing = "PUT", "", lambda n: {"metadata": {"n": n}}
    return {
        "memory": Thing(alice.v1, f"/records/{made}", sharing),
        "message's rule": Thing(alice.v1, f"/records/{said}", sharing),
        "message": Thing(alice.v3, f"/sessions/room/messages/{said}", editing),
        "group": Thing(
            team.app.v1, "/groups/hr", ("PUT", "", lambda n: {"members": [f"p{n}", "a"]})
        ),
        "settings": Thing(
            team.app.v1, "/settings", ("PATCH", "", lambda n: {"digest_limit": 10 + n})
        ),
    }[request.param]


def test_a_change_needs_the_latest_tag_and_gives_the_next(thing):
    first = thing.tag()
    second = thing.change(1, first).raise_for_status().headers["ETag"]
    assert first != second == thing.tag()
    assert thing.change(2, first).status_code == 412
    assert thing.tag() == second
    ok(thing.change(3, f"{first}, W/{second}"))
    ok(thing.change(4, "*"))
    assert {thing.change(5, tag).status_code for tag in ("", "nonsense", '""')} == {412}


def test_one_of_several_racing_changes_wins(thing):
    tag = thing.tag()
    assert race(lambda number: thing.change(number, tag)) == [200] + [412] * (RACERS - 1)


def tag_of(client, made):
    return {"If-Match": client.v1("GET", f"/records/{made['id']}").headers["ETag"]}


CHANGES = {
    "override": lambda alice, id_: remember(alice, "billing port -> 9090", **SHARED),
    "supersede": lambda alice, id_: remember(alice, "Billing has moved", supersedes=id_),
    "retract": lambda alice, id_: remember(alice, "A mistake", retracts=id_),
    "narrow": lambda alice, id_: alice.v1(
        "PUT", f"/records/{id_}/access", {"visibility": "private"}
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_memory_that_has_changed_is_neither_deleted_nor_restored(team, change):
    alice = team["alice"]
    made = remember(alice, "billing port -> 8080", **SHARED)
    seen, path = tag_of(alice, made), f"/records/{made['id']}"
    CHANGES[change](alice, made["id"])
    assert alice.v1("POST", f"/memories/{made['id']}/restore", headers=seen).status_code == 412
    for client in (alice, team.app):
        assert client.v1("DELETE", path, headers=seen).status_code == 412
    ok(team.app.v1("DELETE", path, headers=tag_of(alice, made)))


def test_a_tag_shows_nothing_that_is_hidden(team):
    team.session("side", "bob", "carol")
    made = remember(team["alice"], "billing port -> 8080", editable_by="readers", **SHARED)
    seen = tag_of(team["alice"], made)
    recall(team["bob"], "billing port")
    remember(team["bob"].heard_in("side"), "billing port -> 9090", supersedes=made["id"])
    assert tag_of(team["alice"], made) == seen


def test_a_refusal_of_the_caller_comes_before_that_of_the_tag(team):
    stale = {"If-Match": '"stale"'}
    for rule, status in ((SHARED, 403), ({}, 404)):
        made = remember(team["alice"], "billing port -> 8080", **rule)
        for method, path in (("DELETE", "/records/{}"), ("POST", "/memories/{}/restore")):
            answer = team["bob"].v1(method, path.format(made["id"]), headers=stale)
            assert answer.status_code == status
    assert team["bob"].v1("PATCH", "/settings", {}, headers=stale).status_code == 403


def test_a_group_must_exist_to_match_and_is_deleted_only_as_it_was_seen(team):
    app = team.app
    assert (
        app.v1("PUT", "/groups/hr", {"members": []}, headers={"If-Match": "*"}).status_code == 412
    )
    tags = [app.v1("PUT", "/groups/hr", {"members": m}).headers["ETag"] for m in ([], ["bob"])]
    statuses = [app.v1("DELETE", "/groups/hr", headers={"If-Match": t}).status_code for t in tags]
    assert statuses == [412, 204]


@pytest.mark.parametrize("retracted", [False, True])
def test_one_of_several_racing_restores_wins(team, retracted):
    alice = team["alice"]
    remember(alice, "billing port -> 8080")
    made = remember(alice, "billing port -> 9090")
    if retracted:
        remember(alice, "A mistake", retracts=made["id"])
    seen, path = tag_of(alice, made), f"/memories/{made['id']}/restore"
    assert race(lambda _: alice.v1("POST", path, headers=seen)) == [200] + [412] * (RACERS - 1)
    assert current(alice) == [f"billing port -> {9090 if retracted else 8080}"]


@pytest.mark.parametrize("path", ["/memories", "/memories/batch"])
def test_one_of_several_racing_writers_wins(team, path):
    alice = team["alice"]
    made = remember(alice, "billing port -> 8080")

    def send(number):
        body = {"summary": f"billing port -> {number}", "if_versions": {made["id"]: 1}}
        return alice.v1("POST", path, {"memories": [body]} if "batch" in path else body)

    assert race(send) == [200] + [409] * (RACERS - 1)
    assert len(history(alice, made)) == 2


@pytest.mark.parametrize("change", ["override", "supersede", "retract"])
def test_nothing_is_written_on_a_version_that_no_longer_holds(team, change):
    alice = team["alice"]
    made = remember(alice, "billing port -> 8080", **SHARED)
    ids = [remember(alice, text)["id"] for text in ("Tea is at four", "Cake is free")]
    CHANGES[change](alice, made["id"])
    before, seen = current(alice), {"if_versions": {made["id"]: 1}}
    new = {"summary": "The firewall is open"} | seen
    for path, body in (
        ("/memories", new),
        ("/memories/batch", {"memories": [{"summary": "Lunch is late"}, new]}),
        ("/maintain/merge", {"ids": ids, "dry_run": False} | seen),
    ):
        assert alice.v1("POST", path, body).status_code == 409
    assert refusal(alice, "memory_remember", **new).startswith("Conflict")
    assert current(alice) == before


def test_a_merge_goes_ahead_on_the_versions_that_were_read(team):
    alice = team["alice"]
    remember(alice, "tea time -> 4")
    seen = {m["id"]: m["version"] for m in (remember(alice, t) for t in ("tea time -> 5", "Cake"))}
    assert maintain(alice, "merge", ids=[*seen], if_versions=seen, dry_run=False)["folded"]


def test_versions_are_those_that_the_caller_may_read(team):
    alice, bob = team["alice"], team["bob"]
    remember(alice, "billing port -> 8080")
    made = remember(alice, "billing port -> 9090")

    def status(version):
        body = {"summary": "The firewall is open", "if_versions": {made["id"]: version}}
        return bob.v1("POST", "/memories", body).status_code

    assert (status(1), status(2)) == (404, 404)
    ok(alice.v1("PUT", f"/records/{made['id']}/access", SHARED))
    assert (fetch(bob, made)["version"], status(1), status(2)) == (1, 200, 409)


def test_a_retry_of_a_conditional_write_gets_its_first_answer(team):
    made = remember(team["alice"], "billing port -> 8080")
    body = {"summary": "billing port -> 9090", "if_versions": {made["id"]: 1}}
    first, again = (
        ok(team["alice"].v1("POST", "/memories", body, headers={"Idempotency-Key": "k"}))
        for _ in range(2)
    )
    assert first == again
