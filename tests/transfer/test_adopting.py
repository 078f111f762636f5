"""An adopted workspace is whole in Sinan, untouched in Honcho, and goes on in both."""

import pytest

from sinan.honcho.purge_marks import synced_workspaces
from tests.support.honcho_gateway import REAL
from tests.support.honcho_view import drain, eventually, status
from tests.support.team import Team, ok, serving
from tests.transfer.reading import changes, messages, texts

QUIET = {"reasoning": {"enabled": False}}


def only(items, *fields):
    return [{field: item[field] for field in fields} for item in items]


def test_profiles_members_and_messages_are_copied(legacy, adopt):
    legacy.send("PUT", "", {"metadata": {"plan": "pro"}, "configuration": QUIET})
    carol = {"id": "carol", "metadata": {"队": "甲"}, "configuration": {"observe_me": False}}
    legacy.send("POST", "/peers", carol)
    legacy.session("t", {"carol": {}}, metadata={"topic": "tea"}, configuration=QUIET)
    legacy.say("s", *map(str, range(100)))
    legacy.say("s", "", "乌龙茶 is ready", by="bob", mood=[1, None])

    team = adopt()

    fields = ("id", "peer_id", "content", "metadata")
    assert only(messages(team["bob"]), *fields) == only(legacy.messages(), *fields)
    assert messages(team.app)[-1]["created_at"][:26] == legacy.messages()[-1]["created_at"][:26]
    for kind in ("/peers", "/sessions"):
        ours, fields = ok(team.app.v3("POST", f"{kind}/list"))["items"], carol.keys()
        assert sorted(only(ours, *fields), key=str) == sorted(
            only(legacy.list(kind), *fields), key=str
        )
    (workspace,) = ok(team.app.request("POST", "/v3/workspaces/list"))["items"]
    assert (workspace["metadata"], workspace["configuration"]) == ({"plan": "pro"}, QUIET)
    assert ok(team.app.v3("GET", "/sessions/s/peers/bob/config"))["observe_others"] is True
    assert team["bob"].search("乌龙")[0] == "乌龙茶 is ready"
    assert team["carol"].search("乌龙") == []


def test_honcho_keeps_what_it_derived_and_gets_only_a_tag(legacy, adopt, gateway):
    legacy.send("PUT", "", {"metadata": {"plan": "pro"}})
    legacy.say("s", *(f"MARKOLD{number}" for number in range(20)))
    legacy.dream("bob", "alice", "MARKOLD19")

    def summaries():
        return legacy.get("/sessions/s/summaries") if REAL else None

    if REAL:
        eventually(lambda: "MARKOLD" in str(summaries()))
        eventually(lambda: not legacy.get("/queue/status")["in_progress_work_units"])
    before = legacy.derived(), summaries(), legacy.messages()

    team = adopt()
    other = Team(team.http)
    other.app.say("s", "so that the forwarder looks at everything", by="dan")
    drain(other)

    assert (legacy.derived(), summaries(), legacy.messages()) == before
    assert changes(gateway, legacy.workspace) == ["PUT"]
    assert legacy.workspaces()[0]["metadata"] == {"plan": "pro", "managed_by": "sinan"}
    assert status(team)["pending"]["honcho"] == 0
    assert "MARKOLD19" in team["bob"].v3("GET", "/peers/bob/card?target=alice").text
    assert "MARKOLD19" in team["bob"].v3("POST", "/conclusions/list", {}).text


def test_a_server_started_later_does_not_take_it_for_lost(legacy, run_import, gateway, tmp_path):
    legacy.say("s", "old")
    assert run_import(folder=tmp_path).exit_code == 0

    with serving(tmp_path, honcho={"url": gateway.url}) as server:
        team = Team(server.http, legacy.workspace)
        team["alice"].say("s", "new")
        drain(team)
        with server.database.read() as db:
            assert list(synced_workspaces(db)) == [legacy.workspace]

    assert changes(gateway, legacy.workspace) == ["PUT", "POST /sessions/s/messages"]
    assert (legacy.sessions(), legacy.texts()) == (["s"], ["old", "new"])


def test_deleting_an_adopted_message_purges_it(legacy, adopt):
    gone, _ = legacy.say("s", "MARKGONE", "kept")
    legacy.dream("bob", "alice", "MARKGONE")
    team = adopt()

    ok(team["alice"].v1("DELETE", f"/records/{gone}"))
    drain(team)

    assert legacy.texts() == ["kept"]
    assert "MARKGONE" not in legacy.derived()


def test_a_second_run_adds_nothing_and_undoes_nothing(legacy, adopt, run_import):
    legacy.say("s", "once")
    team = adopt()
    ok(team.app.v3("DELETE", "/sessions/s/peers", ["bob"]))
    team["alice"].say("s", "through Sinan")
    drain(team)

    again = run_import()

    assert (again.exit_code, "already adopted" in again.output) == (0, True)
    assert texts(team.app) == ["once", "through Sinan"]
    assert team["bob"].search("once") == []


def test_a_second_run_reports_what_was_written_past_sinan(legacy, adopt, run_import):
    legacy.say("s", "once")
    adopt()
    legacy.say("s", "late", "later")
    legacy.session("unknown", {"alice": {}})

    again = run_import()

    assert again.exit_code == 1
    assert "past Sinan, in: s, unknown" in again.output


def test_an_outsiders_words_go_under_a_name_that_cannot_be_guessed(legacy, adopt):
    team = adopt()
    note = team.app.say("s", "hello", by="eve", visibility="private")

    ok(
        team["eve"].v3(
            "PUT", f"/sessions/s/messages/{note}", {"metadata": {"visibility": "session"}}
        )
    )
    drain(team)

    (message,) = legacy.messages()
    assert message["peer_id"].startswith("eve-")
    assert legacy.workspace[-12:] not in message["peer_id"]


def test_an_id_that_the_store_already_holds_is_replaced(standin, legacy, run_import, server):
    taken = Team(server.http).app.say("s", "another workspace's", by="dan")
    _, free = legacy.say("s", "first", "second")
    standin.workspaces[legacy.workspace].sessions["s"].messages[0]["id"] = taken

    assert "1 message(s) got a new id" in run_import().output

    first, second = messages(Team(server.http, legacy.workspace).app)
    assert (first["content"], second["id"]) == ("first", free)
    assert first["id"] != taken


@pytest.mark.parametrize(
    ("metadata", "kept"),
    [
        ({"log": "x" * 70_000}, {"log": "x" * 70_000}),
        ({"entities": ["e"] * 101}, {"imported_metadata": {"entities": ["e"] * 101}}),
    ],
    ids=["size", "entities"],
)
def test_metadata_past_sinans_limits_is_kept_whole(legacy, adopt, metadata, kept):
    legacy.say("s", "big", **metadata)

    assert messages(adopt()["bob"])[0]["metadata"] == kept


def test_text_past_sinans_limit_is_kept_whole(standin, legacy, adopt):
    legacy.say("s", "tea " * 10_000)

    assert texts(adopt()["bob"]) == ["tea " * 10_000]
