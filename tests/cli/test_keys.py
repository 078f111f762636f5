import json

import pytest

from sinan.cli.server import running
from sinan.config import Settings
from sinan.errors import SetupError
from tests.support.stores import store_settings
from tests.support.team import Client, Team, ok, serving


def test_a_key_is_made_listed_and_revoked(sinan, team):
    rights = ["--speaks-for", "alice", "--expires-at", "2999-01-01", "--default-scope", "env=prod"]
    made = sinan(
        "keys", "create", "relay", "--name", "laptop", *rights, by=team.app, SINAN_PEER="bob"
    )
    relay = Client(team.http, team.workspace, made.stdout.rstrip("\n"))
    me = ok(relay.request("GET", "/v1/me"))
    assert (me["peer"], me["expires_at"]) == ("relay", "2999-01-01T00:00:00Z")
    assert me["defaults"]["scope"] == "env=prod"

    _, own, listed = sinan("keys", "list", by=team.app).stdout.splitlines()
    assert own.endswith("workspace key")
    assert listed.split()[:3] == [me["id"], "relay", "laptop"]
    assert listed.endswith("speaks for alice")

    assert sinan("keys", "revoke", me["id"], by=team.app).exit_code == 0
    assert relay.request("GET", "/v1/me").status_code == 401
    assert sinan("keys", "revoke", me["id"], by=team.app).exit_code == 4
    assert "An id is made of" in sinan("keys", "revoke", "..", by=team.app).stderr


def test_a_read_only_key_reads_changes_nothing_and_is_listed_as_such(sinan, team):
    made = sinan("keys", "create", "auditor", "--read-only", by=team.app)
    auditor = Client(team.http, team.workspace, made.stdout.rstrip("\n"))

    assert sinan("recall", "lunch", by=auditor).exit_code == 0
    assert sinan("remember", "lunch -> noon", by=auditor).exit_code == 6
    _, own, listed = sinan("keys", "list", by=team.app).stdout.splitlines()
    assert ("read-only" in own, listed.endswith("read-only")) == (False, True)


def test_a_workspace_key_is_made_only_when_asked_for(sinan, team):
    for arguments in ([], [""], ["--peer", "bob"], ["bob", "--workspace-key"]):
        assert sinan("keys", "create", *arguments, by=team.app).exit_code != 0
    assert ok(team.app.v1("GET", "/keys"))["total"] == 1

    made = json.loads(sinan("keys", "create", "--workspace-key", "--json", by=team.app).stdout)
    ok(Client(team.http, team.workspace, made["key"]).v1("GET", "/status"))


def test_the_list_has_every_page(sinan, team):
    ids = [team.app.key_id, *(team.key().key_id for _ in range(100))]

    listed = json.loads(sinan("keys", "list", "--json", by=team.app).stdout)

    assert [key["id"] for key in listed] == ids


def test_resetting_the_admin_key_ends_the_old_one_while_serving(sinan, tmp_path):
    with serving(tmp_path) as server:
        team = Team(server.http)
        assert sinan("keys", "reset-admin", "--data-dir", tmp_path, stdin="n\n").exit_code == 1
        ok(team.admin.v1("GET", "/status"))

        reset = sinan("keys", "reset-admin", "--data-dir", tmp_path, "--yes")

        assert team.admin.v1("GET", "/status").status_code == 401
        ok(Client(server.http, team.workspace, reset.stdout.rstrip("\n")).v1("GET", "/status"))
        ok(team.app.v1("GET", "/status"))


def test_a_server_that_starts_with_a_reset_admin_key_does_not_revive_it(sinan, tmp_path, caplog):
    with serving(tmp_path) as server:
        team = Team(server.http)
    new = sinan("keys", "reset-admin", "--data-dir", tmp_path, "--yes").stdout.rstrip("\n")

    with serving(tmp_path) as server:
        assert team.admin.on(server).v1("GET", "/status").status_code == 401
        ok(Client(server.http, team.workspace, new).v1("GET", "/status"))
    assert "admin_key (SINAN_ADMIN_KEY) is ignored" in caplog.text


def test_a_workspaces_key_is_refused_as_the_admin_key(sinan, tmp_path):
    with serving(tmp_path) as server:
        key = Team(server.http).app.key
    settings = Settings(data_dir=tmp_path, port=0, admin_key=key, **store_settings(tmp_path))

    with pytest.raises(SetupError, match="a key of a workspace"), running(settings):
        pass


def test_resetting_in_the_wrong_place_makes_no_store(sinan, tmp_path):
    result = sinan("keys", "reset-admin", "--data-dir", tmp_path, "--yes")

    assert (result.exit_code, list(tmp_path.iterdir())) == (4, [])
    assert "There is no store" in sinan("doctor", "--data-dir", tmp_path).stdout
