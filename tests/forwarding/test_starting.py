import asyncio
import threading
from contextlib import closing

import pytest

from sinan.config import Settings
from sinan.honcho.forwarder import Forwarder
from sinan.store.opening import open_database
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_view import View, drain, eventually, status
from tests.support.team import Team, serving


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        ("", (404, {}), "check the URL"),
        ("", (200, b"<html>"), "check the URL"),
        ("", (308, {}), "redirects"),
        ("/v3", (401, {}), "refuses the key"),
        ("/openapi", (200, {"paths": {"/v2/workspaces": {"post": {}}}}), "too old"),
    ],
)
def test_a_bad_upstream_is_named_and_sent_no_text(
    tmp_path, gateway, upstream, caplog, path, answer, cause
):
    gateway.fault = lambda request, _: request.path.startswith(path) and answer
    with serving(tmp_path, honcho=upstream | {"api_key": "upstream-key"}) as server:
        team = Team(server.http)
        team.app.say("s", "kept", by="alice")
        eventually(lambda: cause in status(team)["health"])
        assert status(team)["honcho"] == {"unsent": 1, "purges": 0, "parked": []}
    assert cause in caplog.text
    assert "upstream-key" not in caplog.text
    assert gateway.requests[0].key == "Bearer upstream-key"
    assert not gateway.saw("kept")


def test_sinan_starts_before_honcho_does(tmp_path, honcho, upstream):
    with gateway_to(honcho) as stopped:
        pass
    with serving(tmp_path, honcho=upstream | {"url": stopped.url}) as server:
        team = Team(server.http)
        team.app.say("s", "kept", by="alice")
        assert "Cannot connect" in status(team)["health"]
        with gateway_to(honcho, stopped.server_port):
            drain(team)
    assert View(honcho, team.workspace).texts() == ["kept"]


def test_a_store_that_ran_alone_catches_up(tmp_path, honcho, upstream):
    with serving(tmp_path) as server:
        team = Team(server.http)
        team.app.say("x" * 512, "early", by="alice")
        assert status(team)["pending"]["honcho"] == 0
    with serving(tmp_path, honcho=upstream) as server:
        drain(Team(server.http, team.workspace))
    assert View(honcho, team.workspace).texts() == ["early"]


def test_an_empty_honcho_is_sent_everything_again(tmp_path, honcho, upstream, standin):
    with serving(tmp_path, honcho=upstream) as server:
        team = Team(server.http)
        team.app.say("s", "one", by="alice")
        team.app.say("s", "two", by="alice")
        drain(team)
    standin.workspaces.clear()
    with serving(tmp_path, honcho=upstream) as server:
        drain(Team(server.http, team.workspace))
    assert View(honcho, team.workspace).texts() == ["one", "two"]


def test_an_idle_forwarder_leaves_the_writer_alone(tmp_path, upstream):
    with serving(tmp_path, honcho=upstream) as server:
        team = Team(server.http)
        team.app.say("s", "one", by="alice")
        drain(team)
        committed = threading.Event()
        server.database.writer.listeners.append(committed.set)

        def falls_quiet():
            committed.clear()
            return not committed.wait(upstream["timeout_seconds"])

        assert any(falls_quiet() for _ in range(20))


@pytest.mark.parametrize("steps", range(1, 7))
def test_asking_about_an_outage_never_swallows_a_cancellation(tmp_path, gateway, steps):
    """A bounded wait for one's own writes asks again and again, and ends by being cancelled."""

    async def cancelled(forwarder):
        async def ask():
            for _ in range(100):
                await asyncio.sleep(0)
                await forwarder.outage()

        async with forwarder.running():
            while await forwarder.outage():
                pass
            asking = asyncio.create_task(ask())
            for _ in range(steps):
                await asyncio.sleep(0)
            asking.cancel()
            await asyncio.wait([asking])
            return asking.cancelled()

    settings = Settings(data_dir=tmp_path, honcho={"url": gateway.url})
    with closing(open_database(settings)) as database:
        assert asyncio.run(cancelled(Forwarder(database, settings.honcho)))
