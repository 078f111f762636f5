"""Which store a client uses, and what each kind of key may do."""

import pytest

from sinan import Sinan, errors
from tests.support.team import ADMIN_KEY, Team, ok


def owners(client):
    return [memory["owner_peer"] for memory in ok(client.v1("GET", "/memories"))["items"]]


def test_a_peer_key_acts_as_its_peer_and_has_no_users(server, team):
    with Sinan(server.url, team["alice"].key) as memory:
        memory.remember("billing port -> 8080")
        with pytest.raises(errors.Forbidden, match="Users need a workspace key"):
            memory.context("Hello", user="anna")

    assert owners(team["alice"]) == ["alice"]


@pytest.mark.parametrize("workspace", [None, "made-by-the-client"])
def test_the_admin_key_makes_its_workspace(server, workspace):
    with Sinan(server.url, ADMIN_KEY, workspace=workspace) as memory:
        assert memory.documents() == []
        memory.add("I live in Quuxville.", user="anna")

    assert "I live in Quuxville." in Team(server.http, workspace or "local").app.search("Quuxville")


def test_a_read_only_key_reads_a_user_who_has_a_chat(server, team, remote):
    remote.add("I live in Oslo.", user="anna")

    with Sinan(server.url, team.key(read_only=True).key) as reader:
        assert "Oslo" in reader.context("Where do I live?", user="anna")
        assert "Oslo" in reader.call_tool("memory_profile", {}, user="anna")
        with pytest.raises(errors.Forbidden, match="read-only"):
            reader.add("I live in Rome.", user="anna")
        with pytest.raises(errors.Forbidden, match="read-only"):
            reader.context("Where do I live?", user="ben")


def test_a_key_that_requires_an_audience_serves_users_and_erases_none(server, team):
    with Sinan(server.url, team.key(require_audience="bot").key) as memory:
        memory.add("I live in Oslo.", user="anna")
        with pytest.raises(errors.Forbidden):
            memory.forget_user("anna")

        assert "Oslo" in memory.context("Where do I live?", user="anna")


def test_the_variables_of_the_commands_apply_unless_a_folder_is_given(
    server, team, monkeypatch, local_folder
):
    for name, value in {"URL": f"{server.url}/", "KEY": team.app.key, "PEER": "bob"}.items():
        monkeypatch.setenv(f"SINAN_{name}", value)

    with Sinan() as remote, Sinan(data_dir=local_folder) as local:
        remote.remember("billing port -> 8080")
        local.remember("billing host -> db1")

    assert owners(team["bob"]) == ["bob"]


def test_the_admin_keys_variable_alone_leaves_the_client_local(monkeypatch, local_folder):
    with Sinan(data_dir=local_folder) as local:
        stored = local.remember("admin test -> local")
    monkeypatch.setenv("SINAN_ADMIN_KEY", ADMIN_KEY)
    monkeypatch.setenv("SINAN_DATA_DIR", str(local_folder))

    with Sinan() as memory:
        assert memory._connection.transport.where == "the local store"  # before it sends anything
        assert memory.verify("admin test -> local").support.id == stored.id


def test_a_client_with_an_audience_has_no_users(server, team):
    with (
        Sinan(server.url, team.app.key, audience="room") as memory,
        pytest.raises(errors.Invalid, match="unset audience"),
    ):
        memory.context("Hello", user="anna")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"url": "localhost:1", "key": "k"}, "url .* must be an address"),
        ({"url": "", "key": "k"}, "url .* must be an address"),
        ({"url": "http://127.0.0.1:1"}, "needs a key"),
        ({"key": ""}, "key .* must be printable"),
        ({"key": "top secret"}, r"^key \(SINAN_KEY\) must be printable ASCII with no spaces.$"),
        ({"key": "k", "data_dir": "folder"}, "data_dir is for the local store"),
        ({"data_dir": ""}, "data_dir is empty"),
        ({"peer": "anna@example.com"}, "peer .* must be 1 to 512"),
        ({"audience": ""}, "audience .* must be 1 to 512"),
        ({"retries": -1}, "retries must be"),
        ({"timeout": None}, "timeout must be"),
    ],
)
def test_a_bad_option_is_named(arguments, cause):
    with pytest.raises(errors.SinanError, match=cause):
        Sinan(**arguments)


def test_an_unknown_key_and_a_wrong_path_are_told_apart(server):
    with Sinan(server.url, "unknown") as memory, pytest.raises(errors.Unauthenticated):
        memory.documents()
    with (
        Sinan(f"{server.url}/mcp", ADMIN_KEY) as memory,
        pytest.raises(errors.SinanError, match="with no /v1, /v3 or /mcp after it"),
    ):
        memory.documents()


def test_a_store_that_cannot_be_opened_says_why(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with (
        Sinan(data_dir=tmp_path / "file") as memory,
        pytest.raises(errors.SetupError, match="Cannot open the store"),
    ):
        memory.documents()

    monkeypatch.setenv("SINAN_DATABASE_URL", "postgresql://127.0.0.1:1/sinan")
    with pytest.raises(errors.SetupError, match="name its server"):
        Sinan(data_dir=tmp_path)
