"""Two stores that differ only in memories hidden from a caller answer its reads and writes alike.

Both follow one seeded script, and one of them also takes its hidden steps.
"""

import json
import re
from random import Random
from uuid import uuid4

import pytest

from tests.access.mcp_surfaces import ThroughTools
from tests.access.seeds import seeds
from tests.access.test_twins import APP, APP_IN_PAIR, BOB, CALLERS, IN_PAIR, SESSIONS, sinan_headers
from tests.access.world import World
from tests.support.team import Team, ok

SUBJECTS = ["Heron deploy port", "Heron budget", "苍鹭项目负责人"]
VALUES = ["8080", "9090", "OPS-42"]
PRIVATE, WORKSPACE = {"visibility": "private"}, {"visibility": "workspace"}
IN_SESSION = {name: {"visibility": "session", "session": name} for name in SESSIONS}
#: An owner, a rule, and who reads it, stated here and not taken from the policy.
KINDS = [
    ("alice", WORKSPACE, CALLERS),
    ("alice", IN_SESSION["room"], CALLERS),
    ("bob", IN_SESSION["room"], CALLERS),
    ("alice", PRIVATE, ()),
    ("carol", {"allowed_peers": ["alice", "stranger"]}, ()),
    ("bob", PRIVATE, (BOB,)),
    ("alice", {"allowed_groups": ["ops"]}, (BOB, IN_PAIR)),
    ("bob", IN_SESSION["pair"], (BOB, APP, IN_PAIR, APP_IN_PAIR)),
    ("carol", IN_SESSION["far"], (APP,)),
]
LOOKING = ["list", "stats", "status", "duplicates", "override-audit", "compress", "prune"]
ID = re.compile(r"(?<![\w-])[\w-]{21}(?![\w-])", re.ASCII)
CLOCK = re.compile(r"(?!2024)\d{4}-\d\d-\d\d([T ][\d:.]+)?")


pytestmark = pytest.mark.usefixtures("clocks")


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(
    ("caller", "surface"),
    [*((caller, "v1") for caller in CALLERS), (BOB, "mcp"), (IN_PAIR, "mcp")],
)
def test_hidden_memories_change_no_outcome_and_no_answer(stores, caller, surface, seed):
    said = compare(stores, Script, caller, seed, surface)
    assert '"support":{' in said
    if caller.startswith("bob"):
        assert all(f'"type":"{type_}"' in said for type_ in ("matched", "disputed"))


def fact(random):
    return f"{random.choice(SUBJECTS)} -> {random.choice(VALUES)}"


def draft(random):
    extras = [{"scope": "env=prod"}, {"verify_result": "pass"}, {"kind": "episode"}]
    extras += [{"confidence": "low"}, {"guard_trigger": "budget", "guard_action": "ask first"}]
    at = f"2024-03-{random.randint(10, 28)}T10:00:00Z"
    body = {"summary": fact(random), "occurred_at": at, "editable_by": "readers"}
    return body | random.choice(extras + [{}] * 4)


def compare(stores, twin, caller, seed, surface="v1"):
    """Runs the twin in both stores, and returns the text of all that the caller was told."""
    name = f"twin{uuid4().hex}"
    left, right = (
        twin(World(Team(store.http, name)), caller, with_hidden, seed, surface).run()
        for store, with_hidden in zip(stores, (True, False), strict=True)
    )
    for with_hidden, without in zip(left, right, strict=True):
        assert with_hidden == without
    return str(left)


class Twin:
    """One store. `random` draws the same in both, and `apart` need not."""

    def __init__(self, world, caller, with_hidden, seed, surface):
        self.world, self.caller, self.with_hidden = world, caller, with_hidden
        self.random, self.apart = Random(f"{caller} {seed}"), Random(f"hidden {caller} {seed}")
        self.labels, self.answers = {}, []
        for session, members in SESSIONS.items():
            world.session(session, members, closed=session == "pair")
        world.group("ops", ["bob"])
        world.subscribe("bob", "Heron", "苍鹭项目")
        asker = world.caller(caller)
        self.client = asker.client.heard_in(asker.audience) if asker.audience else asker.client
        if surface == "mcp":
            self.client = ThroughTools(self.client)

    def post(self, peer, path, body):
        return ok(self.world.team[peer].v1("POST", path, body))

    def ask(self, method, path, body=None):
        """Keeps the answer, with a label for each id and ETag, in the order of their appearance."""
        answer = self.client.v1(method, path, body)
        assert answer.status_code in (200, 204, 403, 404, 409, 422), answer.text
        found = answer.json() if answer.content else {}
        if path == "/maintain/status":
            found.pop("peers", None)  # a workspace key's stated exception
        if "[WITHDRAWN]" in found.get("text", ""):
            found.pop("tokens", None)  # it counts a random id
        headers = sinan_headers(answer)
        if etag := answer.headers.get("etag"):
            headers["etag"] = self.label(etag)
        text = json.dumps([found, headers], ensure_ascii=False, separators=(",", ":"))
        text = CLOCK.sub("", ID.sub(lambda id_: self.label(id_[0]), text))
        self.answers.append((method, ID.sub("id", path), answer.status_code, text))
        return found

    def label(self, value):
        return self.labels.setdefault(value, f"<{len(self.labels)}>")


class Script(Twin):
    def run(self):
        self.known, self.hidden = [], []
        for peer, region in (("bob", "eu"), ("alice", "us")):  # a dispute, whatever the seed
            body = {"summary": f"Heron region -> {region}", "occurred_at": "2024-03-01T00:00:00Z"}
            self.post(peer, "/memories", body | WORKSPACE)
        for turn in range(4):
            self.others_write(turn)
            if self.with_hidden:
                self.others_write_in_secret()
            self.write()
            self.read()
            if turn % 2:
                self.maintain()
        return self.answers

    def others_write(self, turn):
        for owner, rule, _ in self.random.sample([k for k in KINDS if self.caller in k[2]], 2):
            self.known.append(self.post(owner, "/memories", draft(self.random) | rule)["id"])
        # In one store, this has an earlier version.
        first = {"summary": f"Heron stage {turn} -> 1", "occurred_at": "2024-01-01T00:00:00Z"}
        if self.with_hidden:
            self.post("carol", "/memories", first)
        second = {"summary": f"Heron stage {turn} -> 2", "occurred_at": "2024-02-01T00:00:00Z"}
        self.known.append(self.post("carol", "/memories", second)["id"])
        ok(self.world.team.app.v1("PUT", f"/records/{self.known[-1]}/access", WORKSPACE))
        # This is withdrawn in both, for different reasons, and in one the successor is gone.
        old = self.post("carol", "/memories", draft(self.random) | WORKSPACE)["id"]
        how = self.random.choice(["supersedes", "retracts"])
        new = self.post("carol", "/memories", draft(self.apart) | PRIVATE | {how: old})["id"]
        if not self.with_hidden:
            ok(self.world.team.app.v1("DELETE", f"/records/{new}"))

    def others_write_in_secret(self):
        for owner, rule, readers in KINDS:
            if self.caller not in readers:
                body = {"memories": [draft(self.apart) | rule for _ in range(4)]}
                self.hidden.append(self.post(owner, "/memories/batch", body)["items"][0]["id"])
        self.post("alice", "/recall", {"query": fact(self.apart)})

    def write(self):
        random = self.random
        for rule in ({}, {}, IN_SESSION["room"], WORKSPACE):
            if made := self.ask("POST", "/memories", draft(random) | rule).get("id"):
                self.known.append(made)
        self.ask("POST", "/memories/batch", {"memories": [draft(random), draft(random)]})
        for target in (random.choice(self.known), self.absent()):
            how = random.choice(["supersedes", "retracts"])
            self.ask("POST", "/memories", draft(random) | {how: target})

    def read(self):
        random = self.random
        past = [{"as_of": "2024-01-15T00:00:00Z"}, {"as_of": "2024-03-20T00:00:00Z"}]
        for options in ({}, random.choice([*past, {"scope": "env=dev"}])):
            self.ask("POST", "/recall", {"query": fact(random), "limit": 3} | options)
            self.ask("POST", "/verify", {"claim": fact(random)} | options)
        for value in (1, 2):
            self.ask("POST", "/verify", {"claim": f"Heron stage 0 -> {value}"})
        for query in (fact(random), "port walrus pelican quartz meadow violin"):
            self.ask("POST", "/context", {"query": query})
        self.ask("GET", "/inbox")
        self.ask("POST", "/route", {"query": fact(random)})
        for id_ in (random.choice(self.known), self.absent()):
            self.ask("POST", "/maintain/history", {"id": id_})
            self.ask("GET", f"/records/{id_}")
            self.ask("GET", f"/records/{id_}/chain")

    def maintain(self):
        self.ask("GET", "/memories")
        self.ask("GET", "/entities")
        for path in ("/records?include_past=true", "/knowledge", "/disputes", "/questions"):
            self.ask("GET", path)
        for action in LOOKING:
            self.ask("POST", f"/maintain/{action}")
        self.ask("POST", "/maintain/consolidate", {"min_uses": 1})
        self.ask("POST", "/maintain/merge", {"ids": self.known[-8:], "dry_run": False})
        self.ask("POST", "/maintain/forget", {"dry_run": False})
        self.ask("POST", "/maintain/undemote", {"ids": self.known[-2:]})
        self.ask("POST", "/maintain/delete", {"id": self.known.pop()})

    def absent(self):
        return self.apart.choice(self.hidden) if self.hidden else "m" * 21
