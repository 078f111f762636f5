"""PostgreSQL goes away under a running server, and comes back."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest

from tests.memory.agents import SHARED, remember
from tests.support.cable import cable_to
from tests.support.events import stream, subscribe
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.honcho_view import View, drain, eventually
from tests.support.stores import postgres_only, store_settings
from tests.support.team import ADMIN_KEY, Team, ok, serving
from tests.support.tools import refusal

pytestmark = postgres_only


@pytest.fixture(scope="module")
def honcho():
    with httpx.Client(base_url="http://standin", transport=StandIn()) as client:
        yield client


@pytest.fixture(scope="module")
def server(tmp_path_factory, honcho):
    folder = tmp_path_factory.mktemp("outages")
    with cable_to(store_settings(folder)["database_url"]) as cable, gateway_to(honcho) as gateway:
        upstream = {"url": gateway.url, "timeout_seconds": 0.3}
        with serving(folder, database_url=cable.url, honcho=upstream) as running:
            running.cable = cable
            yield running


@pytest.fixture
def cable(server):
    yield server.cable
    server.cable.mend()


@pytest.fixture
def team(server):
    team = Team(server.http)
    team.session("room", "alice", "bob")
    return team


def post(client, *texts, **options):
    body = {"messages": [{"peer_id": client.peer, "content": text} for text in texts]}
    return client.v3("POST", "/sessions/room/messages", body, **options)


def listed(client):
    texts = []
    for page in count(1):
        found = ok(client.v3("POST", f"/sessions/room/messages/list?size=100&page={page}"))
        if not found["items"]:
            break
        texts += [message["content"] for message in found["items"]]
    return texts


def test_every_surface_says_503_and_then_works_again(server, cable, team, honcho):
    alice, bob = team["alice"], team["bob"]
    id_ = alice.say("room", "Heron is late")
    assert bob.search("Heron") == ["Heron is late"]
    call = {"name": "memory_recall", "arguments": {"query": "Heron"}}
    tool = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}

    cable.cut()

    for answer in (
        post(alice, "Heron is lost"),
        alice.v1("POST", "/memories", {"summary": "Heron port -> 80"}),
        alice.v1("DELETE", f"/records/{id_}"),
        bob.v3("POST", "/search", {"query": "Heron"}),  # its caches hold the answer
        bob.v1("GET", "/inbox/stream"),
        bob.request("POST", "/mcp", tool),
        team.app.v1("GET", "/export"),
        team.app.v1("GET", "/status"),
    ):
        assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5"), answer.url
        assert answer.json() == {"detail": "The database failed: it cannot be reached."}
    ok(server.http.get("/health"))

    cable.mend()

    alice.say("room", "Heron is back")
    assert listed(bob) == ["Heron is late", "Heron is back"]
    assert sorted(bob.search("Heron")) == ["Heron is back", "Heron is late"]
    drain(team)
    assert View(honcho, team.workspace).texts() == ["Heron is late", "Heron is back"]


def test_a_tool_that_loses_it_says_no_more_than_a_route(cable, team):
    alice = team["alice"]
    cable.cut_at_commit(b"Heron port", delivered=False)

    said = refusal(alice, "memory_remember", summary="Heron port -> 80")

    assert said == "Unavailable: The database failed: it cannot be reached. Try again shortly."


def test_metrics_say_that_it_is_down(tmp_path):
    with (
        cable_to(store_settings(tmp_path)["database_url"]) as cable,
        serving(tmp_path, database_url=cable.url, metrics_key="for-metrics") as server,
    ):
        cable.cut()
        down = server.http.get("/metrics", headers={"Authorization": "Bearer for-metrics"})
        cable.mend()
        up = server.http.get("/metrics", headers={"Authorization": f"Bearer {ADMIN_KEY}"})
        cable.cut()  # and it can shut down without it

    assert "\nsinan_database_up 0" in down.text
    assert "\nsinan_database_up 1" in up.text


@pytest.mark.parametrize("delivered", [False, True])
def test_a_write_cut_at_its_commit_is_whole_or_absent_and_safe_to_retry(cable, team, delivered):
    alice, once = team["alice"], {"Idempotency-Key": "once"}
    batch = ["Heron one", "Heron two"]
    assert alice.search("Heron") == []

    cable.cut_at_commit(b"Heron two", delivered=delivered)
    assert post(alice, *batch, headers=once).status_code == 503
    cable.mend()

    assert listed(alice) == sorted(alice.search("Heron")) == (batch if delivered else [])
    ok(post(alice, *batch, headers=once))
    assert listed(alice) == sorted(alice.search("Heron")) == batch


def test_what_another_replica_did_meanwhile_holds_at_once(server, cable, team, monkeypatch):
    monkeypatch.setattr("sinan.api.native.inbox._KEEPALIVE_SECONDS", 600)
    id_ = team["alice"].say("room", "Tern's secret")
    assert team["bob"].search("Tern") == ["Tern's secret"]
    subscribe(team["bob"], "Heron")
    with serving(server.folder) as other, stream(team["bob"]) as events:
        remember(team["alice"], "Heron is late", **SHARED)
        first = next(events)
        cable.cut()
        ok(team["alice"].on(other).v1("PUT", f"/records/{id_}/access", {"visibility": "private"}))
        remember(team["alice"].on(other), "Heron has a new lead", **SHARED)

        cable.mend()

        assert team["bob"].search("Tern") == []
        if (missed := next(events, None)) is None:  # it looked while the database was away
            with stream(team["bob"], first["id"]) as resumed:
                missed = next(resumed)
        assert missed["text"] == "Heron has a new lead"


def test_cuts_amid_writes_lose_nothing_acknowledged_and_leave_no_half_batch(cable, team, honcho):
    alice, statuses, done = team["alice"], {}, []

    def write(writer):
        for turn in count():
            if done:
                return
            name = f"{writer}x{turn}"
            statuses[name] = post(alice, f"Heron {name} first", f"Heron {name} last").status_code

    def wait_for(status):
        seen = list(statuses.values()).count(status)
        eventually(lambda: list(statuses.values()).count(status) >= seen + 3)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer) for writer in range(3)]
        try:
            for _ in range(3):
                wait_for(201)
                cable.cut()
                wait_for(503)
                cable.mend()
            wait_for(201)
        finally:
            done.append(True)
    assert [writer.result() for writer in writers] == [None] * 3

    stored = listed(alice)
    names = [text.split()[1] for text in stored[::2]]
    assert set(statuses.values()) == {201, 503}
    assert stored == [f"Heron {name} {end}" for name in names for end in ("first", "last")]
    assert len(set(names)) == len(names)
    assert set(names) >= {name for name, status in statuses.items() if status == 201}
    drain(team)
    assert View(honcho, team.workspace).texts() == stored


def test_queued_writes_do_not_each_wait_for_a_database_that_is_silent(tmp_path):
    with (
        cable_to(store_settings(tmp_path)["database_url"] + "&connect_timeout=2") as cable,
        serving(tmp_path, database_url=cable.url) as server,
        ThreadPoolExecutor(12) as threads,
    ):
        team = Team(server.http)
        team.session("room", "alice")
        alice = team["alice"]
        ok(post(alice, "before"))
        cable.ignored = []
        cable.cut()

        answers = list(threads.map(lambda text: post(alice, text), ["during"] * 12))

        assert {answer.status_code for answer in answers} == {503}
        assert len(cable.ignored) < len(answers)
        cable.mend()
        eventually(lambda: post(alice, "after").is_success)
        assert listed(alice) == ["before", "after"]
