"""The client behind a proxy that loses, refuses or changes answers."""

import asyncio
import json
import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sinan import AsyncSinan, Sinan, errors
from sinan.client.transport import BlockingTransport
from tests.support.http_thread import in_background

ANNA = "anna@example.com"
LOSE = "the answer is lost"


class Relay(BaseHTTPRequestHandler):
    """A path that holds a key of `faults` meets the next of those: LOSE, a status with its
    Retry-After in place of the request, or a function that changes the answer."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        waiting = (each for part, each in self.server.faults.items() if part in self.path and each)
        fault = next(waiting, [None]).pop(0)
        if isinstance(fault, tuple):
            return self.answer(fault[0], b'{"detail": "Not now."}', {"Retry-After": fault[1]})
        answer = self.server.http.request(
            self.command, self.path, content=body, headers=dict(self.headers)
        )
        if fault != LOSE:
            content = json.dumps(fault(answer.json())).encode() if fault else answer.content
            self.answer(answer.status_code, content, {})
        return None

    do_GET = do_POST = do_PUT = do_DELETE = relay  # noqa: N815

    def answer(self, status, content, headers):
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


@pytest.fixture
def proxy(server):
    with in_background(ThreadingHTTPServer(("127.0.0.1", 0), Relay)) as proxy:
        proxy.http, proxy.faults = server.http, {}
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        yield proxy


@pytest.fixture
def pauses(monkeypatch):
    taken = []

    async def note(_, seconds):
        taken.append(seconds)

    monkeypatch.setattr(BlockingTransport, "_sleep", note)
    return taken


@pytest.fixture
def memory(proxy, team, pauses):
    with Sinan(proxy.url, team.app.key) as client:
        yield client


def test_writes_whose_answers_are_lost_happen_once(memory, proxy):
    old = memory.remember("locker code -> 1", user=ANNA)
    proxy.faults = {"/messages": [LOSE, LOSE], "/memories": [LOSE], "/records": [LOSE]}

    added = memory.add("My locker is blue.", user=ANNA)
    new = memory.remember("locker code -> 2", user=ANNA, supersedes=[old.id])
    assert {hit.id for hit in memory.recall("locker", user=ANNA)} == {*added.ids, new.id}
    assert new.superseded == [old.id]

    memory.forget(new.id, user=ANNA)
    assert [hit.id for hit in memory.recall("locker", user=ANNA)] == added.ids
    assert not any(proxy.faults.values())


def test_the_async_client_retries_too(proxy, team, monkeypatch):
    monkeypatch.setattr("sinan.client.transport._FIRST_PAUSE_SECONDS", 0)
    proxy.faults = {"/messages": [LOSE, (503, "0")]}

    async def main():
        async with AsyncSinan(proxy.url, team.app.key) as memory:
            await memory.add("My locker is blue.", user=ANNA)
            return await memory.recall("locker", user=ANNA)

    assert len(asyncio.run(main())) == 1
    assert proxy.faults == {"/messages": []}


def test_a_refused_deletion_of_what_is_missing_is_still_not_found(memory, proxy):
    proxy.faults = {"/records": [(429, "1")]}

    with pytest.raises(errors.NotFound):
        memory.forget("missing")


def test_a_tool_call_that_may_have_changed_something_is_not_repeated(memory, proxy):
    stored = memory.remember("locker code -> 1")
    memory.remember("locker code -> 2")
    proxy.faults = {"/mcp": [(429, "1"), LOSE, LOSE]}

    with pytest.raises(errors.Unavailable, match="did not finish its answer"):
        memory.call_tool("memory_restore", {"id": stored.id})

    assert "locker code -> 1" in memory.call_tool("memory_recall", {"query": "locker code"})


def test_it_waits_as_long_as_it_is_asked_to(memory, proxy, pauses):
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=55), usegmt=True)
    proxy.faults = {"/recall": [(429, "7"), (503, soon), (502, "nonsense")]}

    assert memory.recall("anything") == []

    assert 7 <= pauses[0] <= 7.5
    assert pauses[1] > 7.5
    assert 1 <= pauses[2] <= 2


@pytest.mark.parametrize(
    ("fault", "error", "retries"),
    [
        ((503, "1"), errors.Unavailable, 3),
        ((429, "1"), errors.TooMany, 3),
        ((429, "3600"), errors.TooMany, 0),
        ((500, ""), errors.Unavailable, 0),
        ((418, ""), errors.Invalid, 0),
    ],
)
def test_it_gives_up_with_the_servers_words(memory, proxy, pauses, fault, error, retries):
    proxy.faults = {"/recall": [fault] * 4}

    with pytest.raises(error, match="Not now") as raised:
        memory.recall("anything")

    assert len(pauses) == retries
    assert error is not errors.TooMany or raised.value.seconds == int(fault[1])


def test_a_server_that_is_down_is_unavailable(pauses):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with (
            Sinan(f"http://127.0.0.1:{unheard.getsockname()[1]}", "key", retries=1) as memory,
            pytest.raises(errors.Unavailable, match="Cannot reach Sinan"),
        ):
            memory.add("Hello", user=ANNA)

    assert len(pauses) == 1


def test_fields_and_values_from_a_later_server_are_kept(memory, proxy):
    memory.remember("locker code -> 1")
    later = {"type": "picture", "colour": "red"}
    proxy.faults = {
        "/verify": [lambda answer: answer | {"verdict": "plausible", "odds": 3}],
        "/recall": [lambda answer: answer | {"hits": [answer["hits"][0] | later]}],
        "/context": [lambda answer: answer | {"mood": "calm", "format": "plain"}],
    }

    checked, (hit,) = memory.verify("locker code -> 1"), memory.recall("locker code")
    context = memory.context("locker code")

    assert (bool(checked), checked.verdict, checked.odds) == (False, "plausible", 3)
    assert (hit.type, hit.colour) == ("picture", "red")
    assert (context.mood, context.format()) == ("calm", context)


@pytest.mark.parametrize("path", ["/me", "/recall", "/documents", "/messages", "/peers", "/mcp"])
def test_an_answer_of_another_shape_is_a_sinan_error(memory, proxy, path):
    proxy.faults = {path: [lambda _: {"result": "welcome"}]}

    with pytest.raises(errors.SinanError, match=r"not Sinan|The answer has no"):  # noqa: PT012
        memory.add("Hello", user=ANNA)
        memory.recall("Hello")
        memory.documents()
        memory.tools()
