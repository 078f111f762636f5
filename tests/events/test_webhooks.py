"""Webhooks, to an endpoint on loopback."""

import json
import queue
import time
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from sinan.config import WebhookSettings, load_settings
from sinan.errors import Invalid, SetupError
from sinan.events.webhooks import checked_address, upcoming
from sinan.store.columns import now
from tests.memory.agents import SHARED, remember
from tests.support.events import inbox, subscribe
from tests.support.honcho_view import eventually
from tests.support.http_thread import in_background
from tests.support.team import Team, ok, serving


class Endpoint(ThreadingHTTPServer):
    """Each request is handed to the test, and waits for the status that the test gives it."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Request)
        self.host = f"127.0.0.1:{self.server_port}"
        self.requests = queue.Queue()

    def take(self, status=None, retry_after=None):
        request = self.requests.get(timeout=30)
        request.retry_after = retry_after
        if status:
            request.answer(status)
        return request


class Request(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["content-length"]))
        self.event, statuses = json.loads(self.body), queue.Queue()
        self.answer = statuses.put
        self.server.requests.put(self)
        self.send_response(statuses.get(timeout=60))
        self.send_header("Location", "/elsewhere")
        self.send_header("Set-Cookie", "a=b")
        if self.retry_after:
            self.send_header("Retry-After", self.retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def endpoint():
    with in_background(Endpoint()) as running:
        yield running


def hooks(endpoint, **changed):
    return {"allowed_hosts": [endpoint.host], "attempts": 3, "first_retry_seconds": 0.01} | changed


@pytest.fixture(scope="module")
def hooked(endpoint, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("hooked"), webhooks=hooks(endpoint)) as server:
        yield server


@pytest.fixture
def room(hooked, endpoint):
    team = Team(hooked.http)
    team.session("room", "alice", "bob", "carol")
    team.url = f"http://{endpoint.host}/bob"
    team.subscription = subscribe(team["bob"], "Heron", webhook_url=team.url)
    yield team
    settle(team)
    assert endpoint.requests.empty()


def settle(team):
    for _ in range(3000):
        status = ok(team.app.v1("GET", "/status"))
        if not status["pending"]["webhooks"]:
            return status
        time.sleep(0.01)
    raise AssertionError("a delivery is still waiting")


def failed(team):
    settle(team)
    items = ok(team["bob"].v1("GET", "/webhooks/failed"))["items"]
    return [(item["event"]["text"], item["cause"]) for item in items]


def test_a_teammates_correction_is_posted_with_its_author(room, endpoint):
    fact = remember(room["alice"], "Heron deadline -> 3 March", editable_by="readers", **SHARED)
    assert endpoint.take(200).event["author"] is None

    remember(room["carol"], "Heron deadline -> 4 March", supersedes=[fact["id"]])

    event = endpoint.take(200).event
    assert (event["type"], event["owner_peer"], event["author"]) == ("corrected", "alice", "carol")


def test_an_event_is_posted_once_signed_and_its_correction_follows(room, endpoint):
    secret = room.subscription["webhook_secret"]
    assert subscribe(room["bob"], "deadline", webhook_url=room.url)["webhook_secret"] == secret
    assert secret not in room["bob"].v1("GET", "/subscriptions").text
    subscribe(room["bob"], "Orion")
    room["alice"].say("room", "Orion has no webhook.")

    requests = []
    for day in (3, 4):
        remember(room["alice"], f"Heron deadline 截止 -> {day} March", **SHARED)
        requests.append(endpoint.take(204))

    events = [Webhook(secret).verify(each.body, dict(each.headers)) for each in requests]
    assert [event["type"] for event in events] == ["matched", "corrected"]
    assert [each.headers["webhook-id"] for each in requests] == [event["id"] for event in events]
    assert events[1] == inbox(room["bob"])["events"][-1]
    assert "cookie" not in requests[1].headers


def test_later_events_wait_behind_a_retry(room, endpoint):
    for number in (1, 2):
        room["alice"].say("room", f"Heron {number}")
    texts = [endpoint.take(status).event["text"] for status in (500, 429, 200, 200)]
    assert (texts, failed(room)) == (["Heron 1"] * 3 + ["Heron 2"], [])


@pytest.mark.parametrize("method", ["DELETE", "PUT"])
def test_a_retry_is_judged_again(room, endpoint, method):
    id_ = room["alice"].say("room", "Heron secret")
    first = endpoint.take()
    path, body = ("", None) if method == "DELETE" else ("/access", {"visibility": "private"})
    ok(room["alice"].v1(method, f"/records/{id_}{path}", body))
    room["alice"].say("room", "Heron public")
    first.answer(503)
    sent = endpoint.take(200).event
    assert sent["text"] == "Heron public"
    trail = ok(room.app.v1("GET", "/audit", params={"record": sent["record_id"]}))["items"]
    assert [entry["detail"] for entry in trail] == [{"via": "webhook"}]


def test_an_event_behind_hidden_ones_is_sent_and_has_all_its_attempts(room, endpoint):
    messages = [{"peer_id": "alice", "content": f"Heron {n}"} for n in range(5)]
    hidden = ok(room.app.v3("POST", "/sessions/room/messages", {"messages": messages}))
    endpoint.take(500)
    second = endpoint.take()
    for message in hidden:
        ok(room.app.v1("DELETE", f"/records/{message['id']}"))
    room["alice"].say("room", "Heron public")
    second.answer(500)
    assert {endpoint.take(status).event["text"] for status in (500, 500, 200)} == {"Heron public"}


def test_an_audience_is_not_shown_the_failures_of_a_webhook_made_elsewhere(room, endpoint):
    room["alice"].say("room", "Heron")
    for _ in range(3):
        endpoint.take(500)
    assert len(failed(room)) == 1
    in_room = room["bob"].heard_in("room")
    assert ok(in_room.v1("GET", "/webhooks/failed"))["total"] == 0
    assert ok(in_room.v1("POST", "/webhooks/retry")) == {"deliveries": 0}


def test_a_redirect_is_a_failure_which_is_listed_and_can_be_retried(room, endpoint):
    ids = [room["alice"].say("room", f"Heron {number}") for number in (1, 2)]
    assert {endpoint.take(307).path for _ in range(6)} == {"/bob"}
    assert settle(room)["failed_deliveries"] == 2
    ok(room["alice"].v1("DELETE", f"/records/{ids[1]}"))
    assert failed(room) == [("Heron 1", "It answered 307. Redirects are not followed.")]
    assert ok(room["carol"].v1("GET", "/webhooks/failed"))["total"] == 0

    assert ok(room["bob"].v1("POST", "/webhooks/retry")) == {"deliveries": 1}
    assert endpoint.take(200).event["text"] == "Heron 1"
    assert failed(room) == []


def test_a_hanging_endpoint_holds_up_no_other(room, endpoint):
    subscribe(room["carol"], "Orion", webhook_url=f"http://{endpoint.host}/carol")
    room["alice"].say("room", "Heron")
    hanging = endpoint.take()
    room["alice"].say("room", "Orion")
    assert endpoint.take(200).path == "/carol"
    hanging.answer(200)


def test_a_webhook_ends_with_its_key_and_with_its_last_subscription(room, endpoint):
    short_lived = room.key(peer="bob")
    subscribe(short_lived, "Heron", webhook_url=room.url)
    ok(room.app.v1("DELETE", f"/keys/{short_lived.key_id}"))
    ok(room["bob"].v1("DELETE", f"/subscriptions/{room.subscription['id']}"))
    room["alice"].say("room", "Heron")
    assert failed(room) == [("Heron", "This key is not known here, or has been revoked.")]


def test_a_webhook_made_under_an_audience_stays_within_it(room, endpoint):
    subscribe(room["carol"].heard_in("room"), "Orion", webhook_url=f"http://{endpoint.host}/carol")
    room["alice"].say("room", "Orion, for Carol alone", allowed_peers=["carol"])
    room["alice"].say("room", "Orion, for the room")
    assert endpoint.take(200).event["text"] == "Orion, for the room"


def test_a_queue_outlives_a_restart_but_not_the_operators_list(tmp_path, endpoint):
    slow = hooks(endpoint, timeout_seconds=0.2, first_retry_seconds=0.3, attempts=2)
    with serving(tmp_path, webhooks=slow) as server:
        team = Team(server.http)
        subscribe(team["bob"], "Heron", webhook_url=f"http://{endpoint.host}/bob")
        remember(team["alice"], "Heron is late", **SHARED)
        unanswered = [endpoint.take(), endpoint.take()]
        assert failed(team) == [("Heron is late", "No answer within 0.2 seconds.")]
        for request in unanswered:
            request.answer(200)
    with serving(tmp_path, webhooks={"attempts": 1}) as server:
        team = Team(server.http, team.workspace)
        ok(team["bob"].v1("POST", "/webhooks/retry"))
        assert "webhooks.allowed_hosts" in failed(team)[0][1]
    assert endpoint.requests.empty()


def test_no_host_is_allowed_by_default(team, endpoint):
    body = {"entities": ["Heron"], "webhook_url": f"http://{endpoint.host}/"}
    refused = team["bob"].v1("POST", "/subscriptions", body)
    assert (refused.status_code, "webhooks.allowed_hosts" in refused.text) == (422, True)
    assert ok(team["bob"].v1("GET", "/subscriptions"))["total"] == 0


LISTED = WebhookSettings(allowed_hosts=["Hooks.test", "one.test:443", "[::1]:81"])


@pytest.mark.parametrize(
    "url", ["http://hooks.test:9/a?b", "HTTPS://HOOKS.TEST", "https://one.test/", "http://[::1]:81"]
)
def test_a_listed_address_is_accepted(url):
    assert checked_address(url, LISTED).scheme.startswith("http")


@pytest.mark.parametrize(
    "url",
    [
        *("http://one.test/", "http://a.hooks.test/", "http://hooks.test.other.test/"),
        *("http://hooks.test@other.test/", "http://other.test#hooks.test", "http://u:p@hooks.test"),
        *(
            "ftp://hooks.test",
            "hooks.test",
            "",
            "http://hooks.test:99999",
            "http://hooks.test/\r\n",
        ),
        "http://xn--/",
    ],
)
def test_any_other_address_is_refused(url):
    with pytest.raises(Invalid):
        checked_address(url, LISTED)


@pytest.mark.parametrize("value", ["a.test, b.test:81", '["a.test", "b.test:81"]'])
def test_hosts_are_listed_in_a_variable(monkeypatch, value):
    monkeypatch.setenv("SINAN_WEBHOOKS__ALLOWED_HOSTS", value)
    assert load_settings().webhooks.allowed_hosts == ("a.test", "b.test:81")
    monkeypatch.setenv("SINAN_WEBHOOKS__ALLOWED_HOSTS", "https://a.test/")
    with pytest.raises(SetupError, match="no scheme"):
        load_settings()


@pytest.mark.parametrize("earlier", [0, 2], ids=["for its retry", "for the next event"])
def test_a_receiver_gets_the_pause_that_it_asks_for(hooked, room, endpoint, earlier):
    for number in (1, 2):
        room["alice"].say("room", f"Heron {number}")
    for _ in range(earlier):
        endpoint.take(500)
    asked_at = now()
    endpoint.take(429, retry_after="600")

    def pause():
        ((_, due_at),) = hooked.database.in_snapshot(lambda db: upcoming(db, 2))
        return due_at - asked_at

    eventually(
        lambda: timedelta(seconds=600) <= pause() <= timedelta(seconds=600) + (now() - asked_at)
    )
    ok(room["bob"].v1("DELETE", f"/subscriptions/{room.subscription['id']}"))


def disable(room, endpoint):
    room["alice"].say("room", "Heron 1")
    request = endpoint.take()
    room["alice"].say("room", "Heron 2")
    request.answer(410)
    assert settle(room)["disabled_webhooks"] == 1


def test_a_410_disables_a_webhook_until_its_peer_retries_and_loses_no_event(room, endpoint):
    disable(room, endpoint)
    room["alice"].say("room", "Heron 3")
    texts = ["Heron 1", "Heron 2", "Heron 3"]

    assert [text for text, cause in failed(room) if "410" in cause] == texts
    assert [event["text"] for event in inbox(room["bob"])["events"]] == texts
    assert endpoint.requests.empty()
    ok(room["carol"].v1("POST", "/webhooks/retry"))
    assert ok(room["bob"].v1("GET", "/subscriptions"))["items"][0]["webhook_disabled_at"]

    assert ok(room["bob"].v1("POST", "/webhooks/retry")) == {"deliveries": 3}
    assert [endpoint.take(200).event["text"] for _ in texts] == texts
    assert settle(room)["disabled_webhooks"] == 0


def test_subscribing_to_a_disabled_address_enables_it(room, endpoint):
    disable(room, endpoint)
    subscribe(room["bob"], "Orion", webhook_url=room.url)
    room["alice"].say("room", "Heron 3")
    assert endpoint.take(200).event["text"] == "Heron 3"
