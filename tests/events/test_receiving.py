"""The inbox, long polls and streams."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, islice

import httpx
import pytest

from sinan.config import EventSettings
from sinan.events import inbox as reading
from sinan.events.workers import sweep
from tests.support import process
from tests.support.events import heard, inbox, stream, subscribe
from tests.support.team import ADMIN_KEY, Client, Team, ok, serving


def prepared(team):
    team.session("room", "alice", "bob")
    subscribe(team["bob"], "Heron")
    return team


@pytest.fixture
def room(team):
    return prepared(team)


def say(team, *numbers, padding=""):
    messages = [{"peer_id": "alice", "content": f"Heron {n}{padding}"} for n in numbers]
    made = ok(team.app.v3("POST", "/sessions/room/messages", {"messages": messages}))
    return [message["id"] for message in made]


def numbers(events):
    return [int(event["text"].split()[1]) for event in events]


def test_pages_follow_one_another_and_reading_consumes_nothing(room):
    bob, empty = room["bob"], inbox(room["bob"])
    say(room, *range(5))
    first = inbox(bob, after=empty["cursor"], limit=3)
    second = inbox(bob, after=first["cursor"], limit=3)

    assert (numbers(first["events"]), first["more"]) == ([0, 1, 2], True)
    assert (numbers(second["events"]), second["more"]) == ([3, 4], False)
    assert inbox(bob, after=second["cursor"]) == second | {"events": []}
    assert inbox(bob)["events"] == first["events"] + second["events"]


def test_a_cursor_moves_only_with_what_its_peer_is_shown(room):
    subscribe(room["alice"], "Orion")
    say(room, 0)
    before = inbox(room["bob"])
    room["bob"].say("room", "Orion!")
    for id_ in say(room, *range(1, 100)):
        ok(room.app.v1("PUT", f"/records/{id_}/access", {"visibility": "private"}))

    assert inbox(room["bob"], limit=1) == before
    say(room, 100)
    assert numbers(inbox(room["bob"], after=before["cursor"], limit=1)["events"]) == [100]
    theirs, made_up = (
        room["alice"].v1("GET", "/inbox", params={"after": cursor})
        for cursor in (before["cursor"], "x" * 21)
    )
    assert (theirs.status_code, theirs.text) == (410, made_up.text)


def test_a_long_poll_returns_with_the_next_event_or_empty_when_its_time_is_up(room):
    assert inbox(room["bob"], wait=0.05)["events"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(heard, room["bob"], wait=50)
        time.sleep(0.1)
        say(room, 1)
        assert waiting.result(timeout=20) == [("matched", "Heron 1")]


def test_a_stream_catches_up_goes_on_live_and_resumes(room):
    say(room, *range(100))
    say(room, 100, padding="\n\ndata: forged\r\nid: 7\u2028")
    with stream(room["bob"]) as events:
        found = list(islice(events, 101))
        say(room, 101)
        found.append(next(events))
    say(room, 102)
    with stream(room["bob"], found[-1]["id"]) as events:
        found.append(next(events))
    assert found == inbox(room["bob"], limit=1000)["events"]
    assert numbers(found) == list(range(103))


def test_a_stream_goes_through_hidden_events_once(room, monkeypatch):
    room.session("other", "bob")
    say(room, *range(50))
    judged, judge = [], reading.judge
    with stream(room["bob"].heard_in("other")) as events:

        def counting(reader, stored):
            judged.extend(row.id for row in stored)
            woken.set()
            return judge(reader, stored)

        woken = threading.Event()
        monkeypatch.setattr(reading, "judge", counting)
        for number in range(50, 53):
            woken.clear()
            say(room, number)
            assert woken.wait(30)
        room.app.say("other", "Heron 99", by="alice")
        assert numbers([next(events)]) == [99]
    assert len(judged) == len(set(judged))


@pytest.mark.parametrize("end", ["key", "peer"])
def test_a_stream_ends_with_its_key_or_its_peers_access(room, end):
    with stream(room["bob"]) as events:
        if end == "key":
            ok(room.app.v1("DELETE", f"/keys/{room['bob'].key_id}"))
        else:
            ok(room.app.v1("PUT", "/peers/bob/access", {"expires_at": "2020-01-01T00:00:00Z"}))
        say(room, 1)
        assert list(events) == []


def test_a_stream_for_a_peer_that_does_not_exist_yet_hears_and_lists_nobody(team):
    with stream(team.app.naming("newcomer")) as events:
        assert "newcomer" not in team.app.v3("POST", "/peers/list").text
        team.app.say("room", "Welcome", by="alice", allowed_peers=["newcomer"])
        assert next(events)["text"] == "Welcome"


def test_a_stalled_reader_holds_up_nobody_and_is_not_sent_what_was_erased_meanwhile(server, room):
    bob, url = room["bob"], httpx.URL(server.url)
    # Far more than the buffers between the two hold, and all within one page of the stream.
    wide = "".join(chr(1 + n % 8) for n in range(24_900))
    *_, last = say(room, *range(100), padding=" " + wide)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.settimeout(30)
        stalled.connect((url.host, url.port))
        path = f"/v1/workspaces/{room.workspace}/inbox/stream"
        stalled.sendall(f"GET {path} HTTP/1.0\r\nAuthorization: Bearer {bob.key}\r\n\r\n".encode())
        received = b""
        while b"Heron 0" not in received:
            received += stalled.recv(4096)
        with stream(bob, inbox(bob)["cursor"]) as events:
            ok(room.app.v1("DELETE", f"/records/{last}"))
            say(room, 100)
            assert numbers([next(events)]) == [100]
        chunks = [received]
        while b'"Heron 100"' not in b"".join(chunks[-2:]):
            chunks.append(stalled.recv(2**20))
    everything = b"".join(chunks)
    assert (b"Heron 98 " in everything, b"Heron 99 " in everything) == (True, False)


def test_old_events_are_dropped_and_only_a_cursor_that_missed_some_is_refused(tmp_path):
    with serving(tmp_path, limits={"streams_for_a_peer": 1}) as server:
        room = prepared(Team(server.http))
        bob = room["bob"]
        say(room, *range(5))
        ids = [event["id"] for event in inbox(bob)["events"]]

        sweep(server.database, EventSettings(kept_for_a_peer=2))
        assert (
            numbers(inbox(bob)["events"]) == numbers(inbox(bob, after=ids[2])["events"]) == [3, 4]
        )
        for path in ("/inbox", "/inbox/stream"):
            for cursor in (ids[1], "start"):
                refused = bob.v1("GET", path, params={"after": cursor})
                assert (refused.status_code, "older than" in refused.text) == (410, True)

        sweep(server.database, EventSettings(retention_days=1e-9))
        assert inbox(bob) == {"events": [], "cursor": ids[4], "more": False}
        with stream(bob, ids[4]):
            refused = bob.v1("GET", "/inbox", params={"wait": 5})
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")


def test_stopping_the_server_ends_its_streams_cleanly(tmp_path):
    with ExitStack() as later:
        with serving(tmp_path) as server:
            http = later.enter_context(httpx.Client(base_url=server.url, trust_env=False))
            events = later.enter_context(stream(Team(http)["bob"]))
        assert list(events) == []


@pytest.mark.slow
def test_after_kill_9_no_event_is_missing_and_order_holds(tmp_path):
    acknowledged, received, counter = [], [], count()

    def write(app):
        try:
            for number in counter:
                app.say("room", f"Heron {number}", by="alice")
                acknowledged.append(number)
        except httpx.TransportError:
            pass

    def reconnect(server):
        app, bob = (Client(server.http, room.workspace, c.key) for c in (room.app, room["bob"]))
        return app, stream(bob, received[-1]["id"] if received else None)

    room = None
    for _ in range(2):
        with process.serve(tmp_path, SINAN_ADMIN_KEY=ADMIN_KEY) as server:
            room = room or prepared(Team(server.http))
            app, listening = reconnect(server)
            with listening as events:
                writer = threading.Thread(target=write, args=[app])
                writer.start()
                received += islice(events, 30)
                server.kill()
                writer.join()
    with serving(tmp_path) as server:  # this one is not killed, so it needs no process
        app, listening = reconnect(server)
        with listening as events:
            app.say("room", "Heron 999999", by="alice")
            while numbers(received[-1:]) != [999999]:
                received.append(next(events))
        stored = ok(app.v3("POST", "/sessions/room/messages/list"))["total"]

    assert numbers(received) == sorted(set(numbers(received)))
    assert set(acknowledged) <= set(numbers(received))
    assert len(received) == stored
