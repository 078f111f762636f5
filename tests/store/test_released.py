"""The stores in `released/`, each made by a release, must open whole in every later one."""

import json
import lzma
from pathlib import Path

import pytest

from tests.memory.agents import PROVEN, SHARED, current, fetch, history, remember, verdict
from tests.support.events import heard
from tests.support.stores import sqlite_only
from tests.support.team import Client, ok, serving

pytestmark = sqlite_only

RELEASED = Path(__file__).with_name("released")
# The stores only get older.
LONGEST_RETENTION = {"events": {"retention_days": 3650}, "audit": {"served_days": 36_500}}
SHIPS, DEADLINE = "Heron ships in March.", "苍鹭的截止日期是三月。"
PAY, LEAD = "Heron pays me 90k.", "Heron needs a new lead."


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_released_store_opens_whole_and_takes_new_writes(release, tmp_path):
    packed = (RELEASED / release / "sinan.db.xz").read_bytes()
    (tmp_path / "sinan.db").write_bytes(lzma.decompress(packed))
    held = json.loads((RELEASED / release / "client.json").read_text())
    records = {name: {"id": id_} for name, id_ in held["ids"].items()}

    with serving(tmp_path, **LONGEST_RETENTION) as server:
        app, alice, bob, carol, gus, dave = (
            Client(server.http, "harbour", held["keys"][name], name)
            for name in ("app", "alice", "bob", "carol", "gus", "dave")
        )
        assert dave.v1("GET", "/records").status_code == 401
        assert set(alice.search("Heron")) == {SHIPS, DEADLINE, PAY, LEAD}
        assert set(bob.search("Heron")) == {SHIPS, DEADLINE}
        assert set(carol.search("Heron")) == {PAY, LEAD}
        assert set(alice.heard_in("pair").search("Heron")) == {PAY, LEAD}
        assert bob.search("截止日期")[0] == DEADLINE
        first = ok(bob.v3("GET", f"/sessions/room/messages/{records['first']['id']}"))
        assert (first["created_at"], first["metadata"]) == (
            "2024-01-02T03:04:05Z",
            {"mood": "calm"},
        )
        assert alice.v1("GET", f"/records/{records['deleted']['id']}").status_code == 404

        assert current(alice) == ["Heron port -> 7070", "Heron port -> 9090"]
        assert current(bob) == ["Heron port -> 9090"]
        assert current(gus) == ["Heron buys from nobody now"]
        assert history(bob, records["port"]) == ["Heron port -> 8080", "Heron port -> 9090"]
        port = fetch(bob, records["port"])
        assert (port["version"], port["scope"], port["verify_result"]) == (2, "env=prod", "pass")
        assert fetch(carol, records["vendor"])["state"] == "superseded"
        assert verdict(bob, "Heron port -> 8080", scope="env=prod") == "contradicted"

        assert heard(bob)[0] == ("matched", SHIPS)
        missed = heard(bob, after=held["cursor"])
        assert (missed[0], missed[-1]) == (
            ("matched", DEADLINE),
            ("corrected", "Heron port -> 9090"),
        )
        actions = {entry["action"] for entry in ok(app.v1("GET", "/audit?size=100"))["items"]}
        assert actions >= {"deleted", "key_revoked", "peer_erased"}
        served = ok(app.v1("GET", "/audit?action=served&peer=bob"))["items"]
        assert served[0]["record"] == records["first"]["id"]

        alice.say("room", "Heron has shipped.")
        assert heard(bob)[-1] == ("matched", "Heron has shipped.")
        assert bob.search("Heron shipped")[0] == "Heron has shipped."
        moved = remember(alice, "Heron port -> 1234", scope="env=prod", **SHARED, **PROVEN)
        assert (moved["id"], moved["version"]) == (port["id"], 3)
        assert heard(bob)[-1] == ("corrected", "Heron port -> 1234")
