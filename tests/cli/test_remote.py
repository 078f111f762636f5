import json
import subprocess
import sys

import pytest

from tests.support.honcho_gateway import gateway_to
from tests.support.team import ADMIN_KEY, ok


def test_a_key_is_told_what_it_is(team):
    relay = team.key(peer="relay", speaks_for=["alice"])
    clients = team.admin, team.app, team.app.naming("bob"), relay
    answers = [ok(client.request("GET", "/v1/me")) for client in clients]

    assert [(me["kind"], me["workspace"], me["peer"], me["speaks_for"]) for me in answers] == [
        ("admin", None, None, []),
        ("workspace", team.workspace, None, []),
        ("workspace", team.workspace, None, []),
        ("peer", team.workspace, "relay", ["alice"]),
    ]


def test_the_admin_key_stands_in_for_a_key_and_needs_a_workspace(sinan, server, team):
    shell = {"SINAN_URL": server.url, "SINAN_ADMIN_KEY": ADMIN_KEY}

    assert "--workspace" in sinan("status", **shell).stderr
    assert sinan("status", SINAN_WORKSPACE=team.workspace, **shell).exit_code == 0
    shadowed = sinan("status", SINAN_KEY=team["bob"].key, **shell)
    assert shadowed.exit_code == 6
    assert "unset that to use SINAN_ADMIN_KEY" in shadowed.stderr
    # What a failed `export SINAN_KEY=$(sinan keys create ...)` leaves must not stop the next try.
    assert sinan("status", "--workspace", team.workspace, SINAN_KEY="", **shell).exit_code == 0


def test_the_peer_and_the_audience_narrow_the_answer(sinan, team):
    team.session("room", "alice", "bob")
    team["alice"].say("room", "The vault code is 4417.", visibility="private")

    def told(*flags, **variables):
        result = sinan("recall", "vault code", *flags, "--json", by=team.app, **variables)
        return [hit["text"] for hit in json.loads(result.stdout)["hits"]]

    assert told("--peer", "alice") == told(SINAN_PEER="alice") == ["The vault code is 4417."]
    assert told() == told("--peer", "bob") == []
    assert told(SINAN_PEER="alice", SINAN_AUDIENCE="room") == []


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--key", "unknown"], 6, "This key is not known here"),
        (["--key", "two words"], 1, "--key (SINAN_KEY) must be"),
        (["--workspace", "a/../b"], 1, "--workspace (SINAN_WORKSPACE) must be"),
        (["--audience", ""], 1, "--audience (SINAN_AUDIENCE) is empty"),
        (["--peer", "alice"], 6, "This key belongs to bob, and may name no other peer with --peer"),
        (["--url", "localhost"], 1, "--url (SINAN_URL) must be"),
        (["--url", "http://[::1"], 1, "--url (SINAN_URL) must be"),
        (["--url", "http://127.0.0.1:port"], 1, "--url (SINAN_URL) must be"),
        (["--key", ADMIN_KEY, "--workspace", "absent"], 4, "Workspace absent not found"),
        (["--limit", "500"], 1, "limit: Input should be less than or equal to 100"),
        (["--scope", "\udcff"], 1, "An argument is not valid UTF-8"),
    ],
)
def test_a_mistake_is_one_line_that_names_it(sinan, team, flags, code, cause):
    result = sinan("recall", "tea", *flags, by=team["bob"])

    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (code, "", 1)
    assert result.stderr.startswith(f"sinan: {cause}")


@pytest.mark.parametrize("command", [["recall", "tea"], ["mcp"]], ids=["recall", "mcp"])
@pytest.mark.parametrize("variable", ["SINAN_KEY", "SINAN_PEER", "SINAN_AUDIENCE"])
def test_an_empty_variable_is_refused_and_never_widens_the_answer(sinan, team, command, variable):
    shell = {"SINAN_ADMIN_KEY": ADMIN_KEY, "SINAN_WORKSPACE": team.workspace, variable: ""}

    result = sinan(*command, by=team.app, **shell)

    assert (result.exit_code, result.stdout) == (1, "")
    assert f"({variable}) is empty" in result.stderr


def test_a_flag_beats_an_empty_variable(sinan, team):
    flags = ["--key", team.app.key, "--peer", "bob"]

    assert sinan("recall", "tea", *flags, by=team.app, SINAN_KEY="", SINAN_PEER="").exit_code == 0


@pytest.mark.parametrize("path", ["/v1", "/mcp"])
def test_an_address_that_goes_on_past_the_server_is_named(sinan, server, team, path):
    result = sinan("recall", "tea", "--url", server.url + path, by=team["bob"])

    assert result.exit_code == 1
    assert "with no /v1, /v3 or /mcp after it" in result.stderr


def test_a_secret_given_for_an_id_is_sent_nowhere(sinan, team):
    result = sinan("keys", "revoke", team["bob"].key, SINAN_KEY=team.app.key)

    assert result.exit_code == 1
    assert "Give its id, from `sinan keys list`" in result.stderr


def test_no_key_and_no_server_are_told_apart(sinan, nowhere):
    keyless, unreached = sinan("recall", "tea"), sinan("recall", "tea", SINAN_KEY="a-secret")

    assert (keyless.exit_code, unreached.exit_code) == (6, 3)
    assert f"Cannot reach Sinan at {nowhere}" in unreached.stderr
    assert "a-secret" not in unreached.stderr


@pytest.mark.parametrize(
    ("answer", "code"),
    [((200, b"<html>"), 1), ((200, {}), 1), ((302, b""), 1), ((502, b"Bad Gateway"), 3)],
)
def test_an_answer_that_is_not_sinans_is_a_plain_error(sinan, answer, code):
    with gateway_to(None) as other:
        other.fault = lambda *_: answer
        result = sinan("recall", "tea", "--url", other.url, "--key", "k")

    assert (result.exit_code, len(other.requests)) == (code, 1)
    assert "not Sinan" in result.stderr


def test_a_key_for_this_machine_goes_through_no_proxy(sinan, team, nowhere):
    proxy = {"HTTP_PROXY": nowhere, "http_proxy": nowhere, "NO_PROXY": "", "no_proxy": ""}

    assert sinan("status", by=team.app, **proxy).exit_code == 0


def test_help_needs_none_of_the_heavy_packages():
    code = "import sys, sinan.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"fastapi", "httpx", "mcp", "numpy", "pydantic", "sqlalchemy"}.isdisjoint(loaded)
