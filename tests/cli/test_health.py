import json
import re
import sqlite3
from contextlib import closing

import httpx
import pytest

from sinan.inference.cache import extra_installed
from sinan.store.sqlite import SqliteDatabase
from tests.events.test_webhooks import Endpoint, hooks
from tests.judging.standin import chat_api, rightly
from tests.models.standin import KEY, embeddings_api
from tests.support.events import subscribe
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.honcho_view import eventually, status
from tests.support.http_thread import in_background
from tests.support.stores import sqlite_only
from tests.support.team import Team, serving


@pytest.fixture
def doctor(sinan, tmp_path):
    """The last finding of each check. Every problem has a fix, and a failure exits 7."""

    def run(*flags, **more):
        result = sinan("doctor", "--json", "--data-dir", tmp_path, *flags, **more)
        report = json.loads(result.stdout)
        findings = report["findings"]
        failed = any(each["result"] == "failed" for each in findings)
        assert (result.exit_code, report["ok"]) == ((7, False) if failed else (0, True))
        assert all(each["fix"] for each in findings if each["result"] in ("warning", "failed"))
        return {each["check"]: f"{each['result']}: {each['detail']}" for each in findings}

    return run


@pytest.fixture
def store(tmp_path):
    with closing(SqliteDatabase(tmp_path)) as database:
        return database.path


def test_status_shows_counts(sinan, team):
    sinan("remember", "lunch -> noon", by=team["alice"])

    result = sinan("status", by=team.app)

    assert result.exit_code == 0
    assert re.search(r"(?ms)\Ahealth +ok$.*^counts.memories +1$", result.stdout)


def test_a_server_that_cannot_forward_is_unhealthy(sinan, doctor, tmp_path, nowhere):
    with serving(tmp_path, honcho={"url": nowhere}) as server:
        team = Team(server.http)
        result, found = sinan("status", "--json", by=team.app), doctor(by=team.app)

    assert result.exit_code == 7
    assert found["server"] == f"failed: {json.loads(result.stdout)['health']}"
    assert found["database"].startswith("ok")


def test_a_failed_webhook_is_a_warning(doctor, tmp_path):
    with (
        in_background(Endpoint()) as endpoint,
        serving(tmp_path, webhooks=hooks(endpoint, attempts=1)) as server,
    ):
        team = Team(server.http)
        team.session("room", "alice", "bob")
        subscribe(team["bob"], "Heron", webhook_url=f"http://{endpoint.host}/hook")
        team["alice"].say("room", "Heron ships")
        endpoint.take(500)
        eventually(lambda: status(team)["failed_deliveries"])

        assert doctor(by=team.app)["server"].startswith("warning: Webhooks did not take 1 event")


def test_before_the_first_start_nothing_fails_and_nothing_is_made(sinan, doctor, tmp_path):
    results = [finding.split(":")[0] for finding in doctor().values()]

    assert results == ["ok", "warning", "skipped", "skipped", "skipped", "warning"]
    assert "Fix: `sinan serve` makes one" in sinan("doctor", "--data-dir", tmp_path).stdout
    assert list(tmp_path.iterdir()) == []


def test_settings_that_are_wrong_or_unsafe_are_named(doctor):
    assert "Did you mean SINAN_HONCHO__URL?" in doctor(SINAN_HONCHO_URL="x")["settings"]
    assert "in the clear" in doctor(SINAN_HOST="0.0.0.0")["settings"]
    assert "could be guessed" in doctor(SINAN_ADMIN_KEY="admin")["settings"]


@sqlite_only
def test_a_sound_store_is_left_as_it_was(doctor, store):
    before = set(store.parent.iterdir()), store.read_bytes()

    assert "is sound" in doctor()["database"]
    assert (set(store.parent.iterdir()), store.read_bytes()) == before


@sqlite_only
def test_what_is_wrong_with_a_store_is_named(doctor, store):
    store.chmod(0o644)
    assert "lets other users in" in doctor()["database"]
    store.chmod(0o600)
    assert "cannot write" in doctor("--data-dir", store / "below")["database"]

    with closing(sqlite3.connect(store)) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    assert doctor()["database"].startswith("failed: The store has format 9999")

    store.write_bytes(store.read_bytes()[:-4096] + b"\xff" * 4096)
    assert re.match("failed: .*(damaged|malformed)", doctor()["database"])
    store.write_text("not a database at all")
    assert "cannot be read as a store" in doctor()["database"]


def test_an_embedder_is_tried(doctor):
    with embeddings_api() as api:
        shell = {"SINAN_MODELS__ENABLED": "true", "SINAN_MODELS__EMBEDDER_URL": api.url}
        shell["SINAN_MODELS__ENTAILMENT"] = "false"
        assert "256 dimensions" in doctor(SINAN_MODELS__EMBEDDER_API_KEY=KEY, **shell)["models"]
        assert re.match("failed: .* answered 401", doctor(**shell)["models"])


def test_an_llm_is_given_the_test_questions(doctor):
    with chat_api() as api:
        shell = {f"SINAN_LLM__{name.upper()}": value for name, value in api.settings().items()}
        assert re.match("ok: .* passes", doctor(**shell)["llm"])
        assert re.match("failed: .* 401", doctor(**shell | {"SINAN_LLM__API_KEY": "no"})["llm"])
        api.on_example = lambda asked, _: rightly(asked, True)
        assert re.match("failed: .* 3 of 7 test questions wrong", doctor(**shell)["llm"])
        assert "needs llm.model" in doctor(SINAN_LLM__URL=api.url)["settings"]


def test_a_local_model_is_looked_for_and_never_fetched(doctor, tmp_path):
    shell = {"SINAN_MODELS__ENABLED": "true", "SINAN_MODELS__CACHE_DIR": str(tmp_path)}

    absent = doctor(**shell)["models"]
    mistyped = doctor(SINAN_MODELS__ENTAILER=str(tmp_path / "none"), **shell)["models"]

    if extra_installed():
        assert re.match("warning: .* is not yet in", absent)
        assert re.match("failed: .* no such folder", mistyped)
    else:
        assert absent == "failed: models.enabled is true, but no models are installed."
    assert list(tmp_path.iterdir()) == []


def test_honcho_is_asked_what_it_can_do_and_is_given_nothing(doctor, nowhere):
    with (
        httpx.Client(base_url="http://standin", transport=StandIn()) as honcho,
        gateway_to(honcho) as gateway,
    ):
        shell = {"SINAN_HONCHO__URL": gateway.url}
        assert doctor(SINAN_HONCHO__API_KEY="k", **shell)["honcho"].startswith("ok")
        assert [each.path.split("?")[0] for each in gateway.requests] == [
            "/openapi.json",
            "/v3/workspaces/list",
        ]
        assert "asks for no key" in doctor(**shell)["honcho"]
        gateway.fault = lambda *_: (200, {"paths": {}})
        assert re.match("failed: .*too old", doctor(**shell)["honcho"])
        assert "does not answer as Sinan" in doctor("--url", gateway.url)["server"]

    down = doctor(SINAN_HONCHO__URL=nowhere.replace("//", "//user:hunter2@"))["honcho"]
    assert ("Cannot connect" in down, "hunter2" in down) == (True, False)


def test_the_key_is_tried(doctor, team):
    assert doctor(by=team.app)["server"] == f"ok: Workspace {team.workspace} is healthy."
    assert doctor(by=team["bob"])["server"] == "ok: It accepts this peer key."
    assert doctor("--key", "lost", by=team.app)["server"].startswith("failed: This key is not")
