"""Links of every kind, and a quarantine, mean the same after an export and an import."""

from sinan.repository.links import JUDGED, Inherited, LinkKind
from tests.files.moving import export, imported, saved
from tests.files.test_round_trip import rounded
from tests.memory.agents import PROVEN, SHARED, ago, maintain, remember, settle
from tests.support.team import Team, ok

EDITABLE = SHARED | {"editable_by": "readers"}


def link_up(team):
    """Returns the memories that are left to restore."""
    alice, bob = team["alice"], team["bob"]
    team.session("side", "bob", "carol")

    def corrected(subject, by, how="supersedes", **fields):
        old = remember(alice, f"{subject} port -> 1", occurred_at=ago(30), **EDITABLE, **fields)
        return old, remember(by, f"{subject} port -> 2", occurred_at=ago(20), **{how: old["id"]})

    plain, _ = corrected("plain", bob, tags=["net"], entities=["Pier"], scope="env=prod")
    corrected("chat", bob.heard_in("side"))
    corrected("rogue", team["rogue"])
    corrected("operator", team.app.naming("alice"))
    erased, successor = corrected("erased", alice)
    ok(alice.v1("DELETE", f"/records/{successor['id']}"))
    undone = [corrected("undone", alice)[0]]
    undone.append(corrected("untrue", alice, "retracts")[0])
    wrong = remember(alice, "wrong port -> 1", **SHARED)
    remember(alice, "That port was a typo", retracts=wrong["id"])
    guard = {"guard_trigger": "open a port", "guard_action": "Ask first"}
    undone.append(remember(alice, "guarded port -> 1", **guard, **SHARED))
    remember(alice, "guarded port -> 2", **SHARED)
    for each in undone:
        ok(alice.v1("POST", f"/memories/{each['id']}/restore"))

    survivor = remember(alice, "The web port is 80", **SHARED)
    copy = remember(alice, "The web port is 80", tags=["web"], **PROVEN)
    ok(alice.v1("PUT", f"/records/{copy['id']}/access", SHARED))
    maintain(alice, "merge", ids=[copy["id"]], into=survivor["id"], dry_run=False)
    episodes = [remember(alice, f"Port {n} flapped", kind="episode", **SHARED) for n in "abc"]
    maintain(alice, "compress", ids=[each["id"] for each in episodes], summary="Each port flaps")

    def followed(subject):
        old = remember(alice, f"The {subject} port is 1", occurred_at=ago(30), **SHARED)
        later = f"Moved the {subject} port to 2"
        return old, remember(bob, later, occurred_at=ago(20), **SHARED)

    followed("doubted")
    updated, update = followed("updated")
    settle(bob, update, updated)
    settle(bob, followed("standing")[1])
    expired = remember(alice, "past port -> 1", occurred_at=ago(30), expires_at=ago(15), **SHARED)
    remember(alice, "leased port -> 1", expires_at=ago(-5), **SHARED)
    ok(team.app.v1("PUT", "/peers/rogue/access", {"quarantined": True}))
    return [plain, erased, wrong, copy, episodes[0], *undone[2:], updated, expired]


def answers(team, times):
    found = []
    for peer in ("alice", "carol", "rogue"):
        client = team.admin.naming(peer)
        found.append(ok(client.v1("GET", "/memories?include_retired=true&include_demoted=true")))
        for as_of in times:
            body = {"query": "port", "limit": 100, "reinforce": False, "as_of": as_of}
            hits = ok(client.v1("POST", "/recall", body))["hits"]
            found.append(sorted((hit["id"], hit["text"], hit["updated_by"]) for hit in hits))
    return rounded(found)


def test_every_kind_of_link_gives_the_same_answers(team, elsewhere, tmp_path):
    restorable, times = link_up(team), [ago(25), ago(10), None, ago(-9)]
    lines = export(team)
    links = [link for line in lines for link in line.get("links", [])]
    assert {link["kind"] for link in links} == set(LinkKind) - set(JUDGED)  # see tests/judging
    assert {field for link in links for field in link.get("fields", [])} == set(Inherited)

    imported(elsewhere, saved(tmp_path / "export.jsonl", lines))
    copy = Team(elsewhere.http, team.workspace)
    assert export(copy)[1:] == lines[1:]
    assert answers(copy, times) == answers(team, times)
    listed = {m["text"]: m for m in maintain(copy["carol"], "list", size=100)["items"]}
    marks = [listed[f"The {each} port is 1"]["updated_by"] for each in ("doubted", "updated")]
    assert marks == [listed[f"Moved the {each} port to 2"]["id"] for each in ("doubted", "updated")]
    assert listed["The standing port is 1"]["updated_by"] is None
    assert listed["past port -> 1"]["state"] == "expired"

    def carry_on(each):
        ok(each.app.v1("PUT", "/peers/rogue/access", {"quarantined": False}))
        restored = [
            ok(each["alice"].v1("POST", f"/memories/{m['id']}/restore")) for m in restorable
        ]
        listed = maintain(each["carol"], "list")["items"]
        fields = ("id", "state", "successor", "tags", "updated_by", "expires_at")
        return restored, [[m[name] for name in fields] for m in listed]

    assert carry_on(copy) == carry_on(team)
