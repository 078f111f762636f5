"""Writes on top of what the first release could not store, and finishes what a release began."""

from datetime import datetime, timedelta

import httpx
import pytest

from sinan import Sinan
from tests.judging.standin import chat_api, judged
from tests.learning.scene import ROME, memory_with, sent, tell
from tests.memory.agents import SHARED, current, fetch, recalled, remember, settle, verdict
from tests.people.profiles import memories, profile
from tests.released import additions, unfinished
from tests.released.store import LATER, clock_at, imported, opened
from tests.support.events import heard
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.honcho_view import View, drain, eventually, status
from tests.support.marks import slow
from tests.support.team import Team, ok


@pytest.fixture(scope="module", params=LATER, ids=str)
def release(request):
    return request.param


@pytest.fixture(scope="module", params=[opened, *slow(imported)])
def store(release, request, tmp_path_factory):
    """Each test writes to cases of its own."""
    with request.param(release, tmp_path_factory.mktemp("released")) as server:
        yield server


# An export has no keys, webhooks or other workspaces.
not_imported = pytest.mark.parametrize("store", [opened], indirect=True)


@pytest.fixture
def alice(store):
    return store.clients["alice"]


@pytest.fixture
def bob(store):
    return store.clients["bob"]


@pytest.fixture
def app(store):
    return store.clients["app"]


@pytest.fixture
def old(release):
    return lambda label: {"id": release.held["ids"][label]}


def test_an_open_question_is_settled(alice, bob, old):
    earlier, later = old("dipper1"), old("dipper2")
    assert fetch(alice, earlier)["updated_by"] == later["id"]

    assert settle(alice, later, earlier)["superseded"] == [earlier["id"]]

    assert heard(bob, limit=1000)[-1] == ("corrected", fetch(alice, later)["text"])
    assert fetch(bob, earlier)["state"] == "superseded"


def test_the_writer_overrules_the_llm(alice, old):
    claim = fetch(alice, old("merlin1"))["text"]
    assert verdict(alice, claim) == "contradicted"

    settle(alice, old("merlin2"))

    assert verdict(alice, claim) == "substantiated"


def test_an_expired_memory_is_restored(alice, bob, old):
    assert recalled(bob, "gull") == []

    ok(alice.v1("POST", f"/memories/{old('gull1')['id']}/restore", {}))

    assert recalled(bob, "gull") == ["gull permit -> valid"]


def test_a_new_value_stays_pinned(alice, bob):
    remember(alice, "hoopoe rule -> never at night", **SHARED)

    assert "hoopoe rule -> never at night" in bob.context("zebra")["text"]


def test_a_document_is_replaced_and_keeps_its_readers(alice, store):
    def put(text):
        return ok(alice.v1("PUT", "/documents/pelican.md", {"text": text}))["outcome"]

    assert put(additions.HANDBOOK) == "unchanged"
    assert put("The pelican dock is shut.") == "replaced"

    found = recalled(store.clients["anna"], "pelican", types=["document"])
    assert found == ["The pelican dock is shut."]


def test_a_quarantine_is_lifted(app, bob):
    assert recalled(bob, "buzzard") == []

    ok(app.v1("PUT", "/peers/quinn/access", {"quarantined": False}))

    assert recalled(bob, "buzzard") == ["buzzard password -> none"]


def test_credentials_are_still_redacted(alice):
    written = remember(alice, "wryneck is at postgres://app:made-up-too@db.example.com/app")

    assert "[redacted]" in fetch(alice, written)["text"]


def test_erasing_a_message_erases_what_was_learned_from_it(store):
    anna = store.clients["anna"]
    (source,) = memory_with(anna, "Berlin")["sources"]

    ok(anna.v1("DELETE", f"/records/{source}"))

    assert [text for text in profile(anna) if "Berlin" in text or "ribeye" in text] == []
    assert "anna eats no meat" in profile(anna)


def test_erasing_a_person_erases_what_others_remember_about_them(app, bob):
    assert memories(bob)["kiwi diet -> vegan"] == "carol"

    ok(app.v1("POST", "/peers/carol/erase", {"dry_run": False}))

    assert "kiwi diet" not in app.v1("GET", "/export").text


def test_the_python_client_finds_its_user_and_forgets_them(store, app):
    with Sinan(store.url, app.key) as client:
        known = {item.text for item in client.profile(user=additions.USER)}
        assert known == {"I am allergic to peanuts.", "Uma prefers window seats"}

        client.forget_user(additions.USER)

    assert "peanuts" not in app.v1("GET", "/export").text


@not_imported
def test_a_read_only_key_still_only_reads(store):
    viewer = store.clients["viewer"]

    assert recalled(viewer, "grebe") == ["grebe lease -> signed"]
    assert viewer.v1("POST", "/memories", {"summary": "grebe lease -> void"}).status_code == 403


@not_imported
def test_a_stopped_webhook_gets_its_event_when_it_is_retried(store, app):
    assert ok(app.v1("GET", "/status"))["disabled_webhooks"] == 1

    ok(store.clients["hana"].v1("POST", "/webhooks/retry"))

    while store.posted.get(timeout=60)["text"] != "wagtail nest -> breakwater":
        pass


@not_imported
def test_a_history_is_not_imported_twice(store, alice):
    ok(alice.v1("DELETE", f"/records/{memory_with(alice, 'is green')['id']}"))
    before = current(alice)

    additions.import_histories(store.folder)

    assert current(alice) == before
    assert store.clients["app"].search("dredger").count("The dredger is back") == 1


@not_imported
def test_unfinished_work_is_finished(store):
    app, alice, bob = (store.clients[f"{n} {unfinished.NAME}"] for n in ("app", "alice", "bob"))
    assert "doomed" not in app.v1("GET", "/export").text

    def pending():
        return ok(app.v1("GET", "/status"))["pending"]

    eventually(lambda: not any(pending().values()))
    remember(alice, "gateway port -> 443")

    assert sorted(heard(bob), key=str) == [
        ("corrected", "gateway port -> 443"),  # that he was served it was only in the journal
        ("matched", "the ferry is waiting"),
        ("withdrawn", None),
    ]
    asking = ok(alice.v1("GET", "/records?entity=Lighthouse"))["items"]
    assert [(each["allowed_peers"], each["allowed_groups"]) for each in asking] == [([], [])] * 3
    deleted = ok(app.v1("GET", "/audit?action=deleted"))["items"]
    assert len(deleted) == len({each["record"] for each in deleted}) == 8


@pytest.mark.slow
def test_the_llm_is_asked_only_what_was_waiting(release, old, tmp_path):
    with chat_api() as llm:
        settings = additions.instruct(llm).settings(learn_after_seconds=0)
        with opened(release, tmp_path, llm=settings) as server:
            judged(team := Team(server.http, "harbour"))

            assert sent(llm) == [additions.UNSENT]
            assert {later.split()[0] for _, later in llm.pairs()} <= {"siskin", "bob"}
            assert (
                verdict(team["bob"], fetch(team["bob"], old("siskin1"))["text"]) == "contradicted"
            )
            assert "bob lives in Munich" in current(team["bob"])

            tell(team, ROME)
            assert memory_with(team["anna"], "Berlin")["state"] == "superseded"


@pytest.mark.slow
def test_what_the_llm_cost_counts_for_the_rest_of_that_day(release, tmp_path):
    written = datetime.fromisoformat(release.lines("export")[0]["exported_at"])
    with clock_at(written + timedelta(hours=1)), opened(release, tmp_path) as server:
        assert ok(server.clients["app"].v1("GET", "/learning"))["tokens_today"] > 0


@pytest.mark.slow
def test_honcho_is_sent_what_was_waiting_and_purged_of_what_was_withdrawn(release, tmp_path):
    with httpx.Client(base_url="http://standin", transport=StandIn()) as honcho:
        for method, path, body in release.lines("honcho"):
            honcho.request(method, path, content=body)
        view = View(honcho, "harbour")
        before = view.texts()
        assert additions.SENT in before
        with (
            gateway_to(honcho) as gateway,
            opened(release, tmp_path, honcho={"url": gateway.url, "timeout_seconds": 1}) as server,
        ):
            drain(team := Team(server.http, "harbour"))
            assert [each["messages"] for each in status(team)["honcho"]["parked"]] == [1]
            card = ok(team.app.v3("GET", "/peers/alice/card?target=bob"))

        assert sorted([*view.texts(), additions.WITHDRAWN]) == sorted([*before, additions.UNSENT])
        assert not gateway.saw(additions.SENT)
        assert card["peer_card"] == additions.CARD
