"""With a Honcho, an embedder, an LLM or a webhook behind the server."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.browser.driving import post, remember
from tests.events.test_webhooks import Endpoint, hooks
from tests.judging.standin import chat_api, judged
from tests.judging.test_settling import write_both
from tests.models.standin import embeddings_api
from tests.models.waiting import embedded, ready
from tests.support.events import subscribe
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_scene import Scene
from tests.support.honcho_standin import StandIn
from tests.support.honcho_view import drain, eventually, status
from tests.support.http_thread import in_background
from tests.support.team import Team, ok, serving


@pytest.fixture
def upstream():
    with (
        httpx.Client(base_url="http://standin", transport=StandIn()) as honcho,
        gateway_to(honcho) as gateway,
    ):
        yield gateway


def test_ask_and_health_through_an_outage_of_honcho_and_its_end(console, upstream, tmp_path):
    with serving(tmp_path, honcho={"url": upstream.url}) as server:
        console.url, team = server.url, Team(server.http)
        scene = Scene(team, upstream.honcho)
        team["bob"].say("s", "The Heron launch is in March")
        scene.chatter("s", "bob")
        scene.settle()
        console.sign_in(team.app, viewer="alice")
        console.ask("Heron launch")
        summary = console.card("Honcho's summary")
        expect(summary).to_contain_text("the route leads to s")
        expect(summary.get_by_role("button")).to_have_count(0)

        upstream.fault = lambda *_: (503, {})
        team["bob"].say("s", "The Heron launch moved to May")
        console.press("Ask")
        expect(console.answer("alice").locator(".banner")).to_contain_text("could not be reached")
        expect(console.answer("alice")).to_contain_text("moved to May")
        eventually(lambda: status(team)["health"] != "ok")
        console.go("Health")
        for said in ("Messages are kept", "retries", "honcho.url", "HTTP 503"):
            expect(console.main.locator(".banner")).to_contain_text(said)

        upstream.fault = None
        drain(team)
        eventually(lambda: status(team)["health"] == "ok")
        console.press("Refresh")
        expect(console.main.get_by_role("status")).to_have_text("All is well.")
        console.go("Ask")
        expect(summary).to_be_visible()
        expect(console.answer("alice").locator(".banner")).to_have_count(0)


def test_a_purge_that_waits_for_a_honcho_url_is_shown(console, upstream, tmp_path):
    with serving(tmp_path, honcho={"url": upstream.url}) as server:
        team = Team(server.http, "team")
        id_ = team.app.say("room", "a secret", by="alice")
        drain(team)
    with serving(tmp_path) as server:
        console.url, team = server.url, Team(server.http, "team")
        ok(team.app.v1("DELETE", f"/records/{id_}"))
        console.sign_in(team.app, "Health")

        expect(console.main.locator(".banner")).to_contain_text("1 purge is waiting")
        assert "honcho.url is not set" in status(team)["health"]


def test_all_is_not_well_beside_a_failed_webhook(console, tmp_path):
    with (
        in_background(Endpoint()) as endpoint,
        serving(tmp_path, webhooks=hooks(endpoint, attempts=1)) as server,
    ):
        console.url, team = server.url, Team(server.http)
        team.session("room", "alice", "bob")
        subscribe(team["bob"], "Heron", webhook_url=f"http://{endpoint.host}/hook")
        team["alice"].say("room", "Heron ships")
        endpoint.take(500)
        eventually(lambda: status(team)["failed_deliveries"])
        console.sign_in(team.app, "Health")

        expect(console.main.locator(".banner")).to_contain_text("A webhook did not take 1 event")


def test_search_finds_by_meaning_with_an_embedder(console, tmp_path):
    with embeddings_api() as api, serving(tmp_path, models=api.settings()) as server:
        console.url, team = server.url, Team(ready(server).http)
        post(team, [("alice", "We bought a sedan"), ("alice", "Call the doctor")])
        embedded(team)
        console.sign_in(team.app, "Records")
        console.search("automobile")
        expect(console.listed).to_have_text(["We bought a sedan"])

        console.go("Ask")
        console.ask("physician")

        expect(console.card("doctor")).to_contain_text("near in meaning")


def test_health_has_the_llms_queue_and_spend(console, tmp_path):
    with chat_api() as api, serving(tmp_path, llm=api.settings(daily_tokens=100)) as server:
        console.url, team = server.url, Team(server.http)
        write_both(team)
        judged(team)
        remember(team["alice"], "The web app uses npm")
        console.sign_in(team.app, "Health")

        card = console.main.get_by_role("region", name="LLM")
        expect(card).to_contain_text("Tokens today100 of 100")
        expect(card).to_contain_text("Memories to judge1")
        expect(console.main.locator(".banner")).to_contain_text("used up")
