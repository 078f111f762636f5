"""Keeps a small store as this release writes it: `python -m tests.store.released.make`.

A released store is never made again, since it stands for those that users have.
"""

import json
import lzma
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.memory.agents import PROVEN, SHARED, fetch, remember
from tests.support.events import inbox, subscribe
from tests.support.team import Team, ok, serving


def furnish(team):
    """Returns what only a client would have: keys, ids and a cursor."""
    alice, bob, carol, gus = (team[peer] for peer in ("alice", "bob", "carol", "gus"))
    team.session("room", "alice", "bob", "gus")
    team.session("pair", "alice", "carol", closed=True)
    team.group("hr", "carol")
    ok(team.app.v1("PUT", "/peers/gus/access", {"guest": True}))
    ok(team.app.v1("PUT", "/entities/Heron", {"aliases": ["苍鹭"]}))
    subscribe(bob, "Heron")

    first = alice.say("room", "Heron ships in March.", at="2024-01-02T03:04:05Z", mood="calm")
    cursor = inbox(bob)["cursor"]
    alice.say("room", "苍鹭的截止日期是三月。")
    alice.say("room", "Heron pays me 90k.", allowed_groups=["hr"])
    alice.say("pair", "Heron needs a new lead.")
    deleted = alice.say("room", "Heron's password is hunter2.")
    ok(alice.v1("DELETE", f"/records/{deleted}"))

    remember(alice, "Heron port -> 7070", visibility="private")
    fetch(bob, port := remember(alice, "Heron port -> 8080", scope="env=prod", **SHARED))
    remember(alice, "Heron port -> 9090", scope="env=prod", **SHARED, **PROVEN)
    vendor = remember(carol, "Heron vendor -> Acme", allowed_peers=["gus"])
    remember(carol, "Heron buys from nobody now", supersedes=vendor["id"])

    dave = team.key(peer="dave")
    ok(team.app.v1("DELETE", f"/keys/{dave.key_id}"))
    ok(team.app.v3("POST", "/peers", {"id": "erin"}))
    team.app.say("room", "Heron is my last project.", by="erin")
    ok(team.app.v1("POST", "/peers/erin/erase", {"dry_run": False}))
    keys = {client.peer: client.key for client in (alice, bob, carol, gus, dave)}
    ids = {"first": first, "deleted": deleted, "port": port["id"], "vendor": vendor["id"]}
    return {"keys": keys | {"app": team.app.key}, "ids": ids, "cursor": cursor}


def main():
    kept = Path(__file__).with_name(version("sinan-memory"))
    kept.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        with serving(Path(folder), database_url=None) as server:
            held = furnish(Team(server.http, "harbour"))
        (kept / "sinan.db.xz").write_bytes(lzma.compress(Path(folder, "sinan.db").read_bytes()))
    (kept / "client.json").write_text(json.dumps(held, indent=2) + "\n")


if __name__ == "__main__":
    main()
