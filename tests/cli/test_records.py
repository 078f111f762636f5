import json
import re

import pytest

from tests.support.team import ok

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def remember(client, summary, **fields):
    return ok(client.v1("POST", "/memories", {"summary": summary, **fields}))["id"]


def reads(client, id_):
    return client.v1("GET", f"/records/{id_}").is_success


@pytest.fixture
def corrected(team):
    """The ids of a shared memory of Alice's, and of the one that superseded it."""
    old = remember(team["alice"], "door code -> 1234", visibility="workspace")
    return old, remember(team["alice"], "door code -> 5678", supersedes=old)


def test_show_gives_the_rule_and_every_version_and_correction(sinan, team):
    team.group("ops", "bob")
    rule = {"allowed_peers": ["eve"], "allowed_groups": ["ops"]}
    remember(team["alice"], "port -> 1", **rule)
    old = remember(team["alice"], "port -> 2", **rule)
    new = remember(team["alice"], "port -> 3", supersedes=old)

    facts, chain = sinan("show", new, by=team["bob"]).stdout.split("\n\n")

    assert re.search(r"(?m)^access +private \+ eve \+ @ops$", facts)
    assert [row.split()[:3] for row in chain.splitlines()[1:]] == [
        [old, "1", "overridden"],
        [old, "2", "superseded"],
        [new, "1", "current"],
    ]
    assert sinan("show", new, by=team["stranger"]).exit_code == 4


def test_a_message_is_shown_shared_and_erased(sinan, team):
    team.session("room", "alice", "bob")
    said = team["alice"].say("room", "I am leaving.")
    assert re.search(r"(?m)^text +I am leaving\.$", sinan("show", said, by=team["bob"]).stdout)
    assert sinan("erase", said, "--yes", by=team["bob"]).exit_code == 6

    shared = sinan("share", said, "--visibility", "private", "--allow-peer", "hr", by=team["alice"])
    assert shared.output == f"{said}: private + hr\n"
    assert (reads(team["bob"], said), reads(team["hr"], said)) == (False, True)

    assert sinan("erase", said, stdin="n\n", by=team.app).exit_code == 1
    assert reads(team["alice"], said)
    assert sinan("erase", said, stdin="y\n", by=team.app).exit_code == 0
    assert not reads(team["alice"], said)


@pytest.mark.parametrize("change", [("erase", "--yes"), ("share", "--visibility", "private")])
@pytest.mark.parametrize("lineage", [True, False])
def test_the_lineage_is_covered_or_said_to_stay(sinan, team, corrected, change, lineage):
    old, new = corrected

    result = sinan(*change, new, *["--lineage"] * lineage, by=team["alice"])

    assert not reads(team["bob"], new)
    assert reads(team["bob"], old) is not lineage
    assert bool(re.search(f"Still readable.*: {old}\n", result.stderr)) is not lineage


def test_json_has_what_stays_and_the_warnings(sinan, team, corrected):
    old, new = corrected
    erased = sinan("erase", new, "--yes", "--json", by=team["alice"])
    assert json.loads(erased.stdout) == {"deleted": new, "still_readable": [old]}

    def shared_with_a_hidden_scope(*flags):
        scoped = remember(team["alice"], "tea -> green", scope="cup=mine")
        heir = remember(team["alice"], "tea -> black", supersedes=scoped)
        return sinan("share", heir, "--visibility", "workspace", *flags, by=team["alice"])

    assert shared_with_a_hidden_scope().stderr.startswith("scope_dropped")
    (warning,) = json.loads(shared_with_a_hidden_scope("--json").stdout)["warnings"]
    assert warning.startswith("scope_dropped")


@pytest.mark.parametrize(
    "change", [("erase", "--yes"), ("share", "--visibility", "workspace"), ("restore",)]
)
def test_a_stale_tag_changes_nothing_and_has_its_own_exit_code(sinan, team, change):
    def shown():
        return json.loads(sinan("show", id_, "--json", by=team["al"]).stdout)

    id_ = remember(team["al"], "port -> 1")
    stale = shown()["etag"]
    remember(team["al"], "port -> 2")
    before = shown()

    refused = sinan(*change, id_, "--if-match", stale, by=team["al"])

    assert (refused.exit_code, "--if-match" in refused.stderr) == (8, True)
    assert sinan(*change, id_, "--if-match", "", by=team["al"]).exit_code == 2
    assert shown() == before
    assert sinan(*change, id_, "--if-match", before["etag"], by=team["al"]).exit_code == 0


def test_remember_can_require_the_version_that_was_read(sinan, team):
    def correct(*flags):
        return sinan("remember", "port -> 3", "--supersedes", id_, *flags, by=team["al"]).exit_code

    id_ = remember(team["al"], "port -> 1")
    remember(team["al"], "port -> 2")

    assert [correct("--if-version", seen) for seen in (id_, f"{id_}=1", f"{id_}=2")] == [2, 8, 0]
    assert correct() == 1  # any other conflict keeps its code
    ok(team.app.v1("PATCH", "/settings", {"memory_enabled": False}))
    assert correct("--if-version", f"{id_}=2") == 1


def test_a_replacement_and_an_override_are_undone(sinan, team, corrected):
    old, new = corrected
    restored = sinan("restore", old, by=team["alice"]).stdout
    assert restored == f"restored: {old}, version 1, was superseded\nsuperseded: {new}\n"
    both = sinan("restore", new, "--keep-successor", "--json", by=team["alice"]).stdout
    assert json.loads(both)["superseded"] == []

    id_, *_ = [remember(team["alice"], f"port -> {port}") for port in (1, 2, 3)]
    sinan("restore", id_, "--version", 1, by=team["alice"])
    assert ok(team["alice"].v1("GET", f"/records/{id_}"))["text"] == "port -> 1"


def test_a_peer_is_quarantined_and_brought_back(sinan, team, corrected):
    _, id_ = corrected
    ok(team.app.v1("PUT", "/peers/alice/access", {"guest": True}))
    assert sinan("quarantine", "alice", by=team["bob"]).exit_code == 6
    assert sinan("quarantine", "alcie", by=team.app).exit_code == 4

    assert "--lift" in sinan("quarantine", "alice", by=team.app, SINAN_PEER="bob").stderr
    assert not reads(team["bob"], id_)

    lifted = json.loads(sinan("quarantine", "alice", "--lift", "--json", by=team.app).stdout)
    assert (lifted["quarantined"], lifted["guest"]) == (False, True)
    assert reads(team["bob"], id_)


@pytest.mark.parametrize("author", ["bob", "the operator"])
def test_the_author_is_printed_where_it_is_not_the_owner(sinan, team, author):
    old = remember(team["alice"], "tea time -> 4", visibility="workspace", editable_by="readers")
    assert "written by" not in sinan("recall", "tea time", by=team["eve"]).stdout
    writer = team["bob"] if author == "bob" else team.app.naming("alice")
    new = remember(writer, "tea time -> 5", supersedes=old)

    for command in (
        ["recall", "tea time"],
        ["verify", "tea time -> 5"],
        ["show", new],
        ["watch", "--no-follow"],
        ["remember", "tea time -> 6"],
    ):
        assert f"alice (written by {author})" in sinan(*command, by=team["eve"]).stdout, command
    explained = sinan("context", "tea time", "--explain", by=team["eve"]).stdout
    assert re.search(rf"-> 5 \(may be outdated by \S+\) \(written by {author}; ", explained)
    assert explained.count("written by") == 1


def test_an_erased_author_is_not_taken_for_the_owner(sinan, team):
    old = remember(team["alice"], "tea time -> 4", visibility="workspace", editable_by="readers")
    remember(team["bob"], "tea time -> 5", supersedes=old)
    ok(team.app.v1("POST", "/peers/bob/erase", {"transfer_to": "alice", "dry_run": False}))

    found = sinan("recall", "tea time", by=team["alice"]).stdout

    assert "alice (written by a peer since erased)" in found


def test_a_credential_is_warned_of_or_refused(sinan, team):
    warned = sinan("remember", f"deploy token -> {TOKEN}", by=team["al"])
    assert sinan("subscribe", TOKEN, by=team["al"]).stderr.startswith("secret: ")
    keyed = sinan("keys", "create", "bo", "--default-scope", f"token={TOKEN}", by=team.app)
    assert keyed.stderr.startswith("secret: ")
    ok(team.app.v1("PATCH", "/settings", {"secrets": "refuse"}))
    refused = sinan("remember", f"release token -> {TOKEN}", by=team["al"])

    assert (warned.exit_code, warned.stderr.count("secret: ")) == (0, 1)
    assert (refused.exit_code, refused.stderr.startswith("sinan: secret: ")) == (1, True)
