"""The workspace that a recorded store holds: a memory in each state, reached in each way.

Each case is about one bird and shares no other subject with the rest, so a search for the bird
finds that case whatever the scores are. A record's label is its bird and a number.
"""

from collections import Counter

from tests.memory.agents import PROVEN, SHARED, fetch, maintain, recall, remember
from tests.support.events import inbox, subscribe
from tests.support.team import ok

OPEN = SHARED | {"editable_by": "readers"}
GUARD = {"guard_trigger": "restart the gateway", "guard_action": "Drain it first"}
# Sent under an Idempotency-Key, for the tests to send again.
RETRIED = {
    "/memories": {"summary": "dunlin timeout -> 60", **SHARED, **PROVEN},
    "/sessions/room/messages": {"messages": [{"peer_id": "alice", "content": "the ferry is paid"}]},
}


def month(number):
    return f"2024-{number:02}-01T00:00:00Z"


def send_once(client, path, body):
    send = client.v1 if path == "/memories" else client.v3
    return ok(send("POST", path, body, headers={"Idempotency-Key": "once"}))


class Workspace:
    def __init__(self, team):
        self.team, self.app = team, team.app
        self.alice, self.bob = team["alice"], team["bob"]
        self.ids, self.claims, self.retried = {}, {}, {}
        self._written = Counter()

    def write(self, summary, outcome="new", by="alice", client=None, **fields):
        """Each bird's first write occurs in January 2024, and each later one two months on."""
        bird = summary.split()[0]
        fields.setdefault("occurred_at", month(1 + 2 * self._written[bird]))
        self._written[bird] += 1
        written = remember(client or self.team[by], summary, **fields)
        assert written["outcome"] == outcome, (summary, written)
        self.claims.setdefault(bird, {})[summary] = fields.get("scope")
        return self.label(bird, written["id"])

    def label(self, bird, id_):
        if id_ not in self.ids.values():
            self.ids[f"{bird}{1 + sum(name.startswith(bird) for name in self.ids)}"] = id_
        return id_

    def served(self, id_, *peers):
        for peer in peers or ["bob"]:
            fetch(self.team[peer], {"id": id_})
        return id_

    def share(self, id_, visibility, **readers):
        ok(self.alice.v1("PUT", f"/records/{id_}/access", {"visibility": visibility, **readers}))

    def erase(self, id_):
        ok(self.alice.v1("DELETE", f"/records/{id_}"))

    def furnish(self, let_a_year_pass, receiver):
        self.people()
        self.write("kite colour -> red", importance=0.2, **SHARED)
        self.write("linnet song -> short", importance=0.2, **SHARED)
        let_a_year_pass()
        self.forgetting()
        self.messages()
        self.overrides()
        self.cursor = inbox(self.bob)["cursor"]
        self.bob.context("zebra", conversation="standup")  # told of the corrections so far
        self.supersessions()
        self.retractions()
        self.merges()
        self.summaries()
        self.placements()
        handed_over = {"transfer_to": "carol"}
        for peer, fields in {"erin": handed_over, "finn": handed_over, "ivan": {}}.items():
            ok(self.app.v1("POST", f"/peers/{peer}/erase", {"dry_run": False, **fields}))
        subscribe(self.team["dora"], "lighthouse", webhook_url=f"http://{receiver}/503")
        self.write("skua perch -> lighthouse", **SHARED)

    def people(self):
        self.team.session("room", "alice", "bob", "carol")
        self.team.session("lobby", "alice", "bob", "gus")
        self.team.session("pair", "alice", "carol", closed=True)
        self.team.session("gone", "alice", "bob")
        self.team.group("hr", "carol")
        self.team.group("temps", "bob")
        ok(self.app.v1("PUT", "/peers/gus/access", {"guest": True}))
        ok(self.app.v1("PUT", "/entities/Gateway", {"aliases": ["网关"]}))
        ok(self.app.v1("PATCH", "/settings", {"digest_limit": 9}))
        subscribe(self.bob, "Gateway", "ferry")
        subscribe(self.team["carol"].heard_in("pair"), "ferry")

    def forgetting(self):
        forgotten = maintain(self.alice, "forget", dry_run=False)["forgotten"]
        assert len(forgotten) == 2
        maintain(self.alice, "undemote", ids=[self.ids["linnet1"]])

    def messages(self):
        said = [
            self.alice.say("room", "the ferry leaves at nine", at=month(1), mood="calm"),
            self.bob.say("room", "the ferry is full", visibility="workspace"),
            self.alice.say("room", "the ferry pays me well", allowed_groups=["hr"]),
            self.alice.say("room", "the ferry code is secret"),
            self.alice.say("pair", "the ferry needs a captain"),
            self.team["gus"].say("lobby", "渡轮 is how we say ferry"),
            self.app.say("room", "the ferry is my last job", by="erin"),
        ]
        path = "/sessions/room/messages"
        self.retried[path] = send_once(self.alice, path, RETRIED[path])
        for id_ in said:
            self.label("ferry", id_)
        clone = ok(self.app.v3("POST", "/sessions/room/clone"))["id"]
        self.team["bob"].say(clone, "the ferry turned back")
        second = ok(self.app.v3("POST", f"/sessions/{clone}/clone"))["id"]
        ok(self.app.v3("POST", f"/sessions/{second}/peers", {"gus": {}}))
        self.ids |= {"clone1": clone, "clone2": second}
        for message in ok(self.app.v3("POST", f"/sessions/{second}/messages/list", {}))["items"]:
            self.label("copy", message["id"])
        self.erase(said[3])
        ok(self.app.v3("DELETE", "/sessions/room/peers", ["carol"]))

    def overrides(self):
        prod = {"scope": "env=prod", **SHARED}
        carried = {"tags": ["net"], "entities": ["Gateway"], "importance": 0.9, **GUARD}
        self.served(self.write("heron port -> 1111", detail="as installed", **carried, **prod))
        self.write("heron port -> 3333", "override", occurred_at=month(5), **prod)
        self.write("heron port -> 2222", "none", occurred_at=month(3), **prod)  # version 0
        self.served(self.write("heron port -> 4444", "override", source="runbook", **prod))
        self.write("heron port -> 4444", "none", tags=["checked"], **prod)
        self.write("heron port -> 5555", scope="env=dev", **SHARED)
        for reader in (self.alice, self.bob, self.bob):
            recall(reader, "heron port")

        self.write("ibis budget -> 10", tags=["money"])
        self.share(self.write("ibis budget -> 20", "override"), "workspace")
        self.write("ibis budget -> 30", "override", **SHARED)

        self.served(self.write("jay salary -> 70", **SHARED), "bob", "carol")
        narrowed = self.write("jay salary -> 80", "override", **SHARED)
        self.share(narrowed, "private", allowed_groups=["hr"])

        self.write("朱鹮 端口 -> 80", **SHARED)
        self.write("朱鹮 端口 -> 443", "override", **SHARED)

    def supersessions(self):
        first = self.served(self.write("kestrel vendor -> acme", tags=["buy"], **GUARD, **SHARED))
        self.write("kestrel vendor -> bolt", "supersede", supersedes=first)
        second = self.write("kestrel vendor -> core", "override", **SHARED)
        self.write("kestrel vendor -> dyne", "supersede", supersedes=second)

        several = [
            self.served(self.write("lark office -> oslo", **SHARED)),
            self.write("lark depot -> bergen", **SHARED),
            self.write("lark annex -> bodo"),
        ]
        self.write("lark campus -> malmo", "supersede", supersedes=several, **SHARED)

        first = self.served(self.write("magpie deadline -> monday", **OPEN), "carol")
        self.write("magpie deadline -> friday", "supersede", by="bob", supersedes=first)

        first = self.served(self.write("nightjar lead -> ann", **SHARED))
        self.write("nightjar lead -> ben", "supersede", supersedes=first, visibility="private")

        first = self.served(self.write("oriole region -> east", **SHARED))
        hidden = self.write(
            "oriole region -> west", "supersede", supersedes=first, allowed_groups=["hr"]
        )
        self.write("oriole region -> north", "supersede", supersedes=hidden, **SHARED)

        first = self.served(self.write("petrel quota -> 100", **SHARED))
        self.erase(self.write("petrel quota -> 200", "supersede", supersedes=first))

        first = self.write("quail branch -> trunk", **OPEN)
        self.write("quail branch -> stable", "supersede", by="erin", supersedes=first)

        first = self.write("quetzal perch -> low", **OPEN)
        self.write("quetzal perch -> high", "supersede", by="ivan", supersedes=first)

        first = self.write("stork shift -> early", by="finn", **SHARED)
        self.write("stork shift -> late", "supersede", by="finn", supersedes=first)

    def retractions(self):
        wrong = self.served(self.write("raven licence -> gpl", **SHARED))
        self.write("raven was mistaken for another", retracts=wrong)

        wrong = self.served(self.write("robin cache -> redis", **SHARED))
        self.write("robin cache -> redis", retracts=wrong)

        wrong = self.served(self.write("rook grade -> senior", **SHARED))
        self.write("rook lied to us", retracts=wrong, visibility="private")

        old = self.write("sparrow editor -> vim", **SHARED)
        wrong = self.write("sparrow shell -> fish", **SHARED)
        self.write("sparrow editor -> helix", "supersede", supersedes=old, retracts=wrong)

    def merge(self, survivor, duplicate):
        merged = maintain(self.alice, "merge", ids=[duplicate], into=survivor, dry_run=False)
        assert merged["folded"], merged
        return survivor

    def merged(self, bird, attribute, synonym):
        """Returns the survivor. Bob was served only the duplicate."""
        survivor = self.write(f"{bird} {attribute} -> 12", **SHARED)
        duplicate = self.write(f"{bird} {synonym} -> 12", tags=["twice"], **SHARED)
        return self.merge(survivor, self.served(duplicate))

    def merges(self):
        self.merged("swift", "floor", "storey")
        self.merged("tern", "gate", "door")
        self.write("tern gate -> 14", "override", **SHARED)
        self.share(self.merged("vireo", "desk", "seat"), "private")
        self.erase(self.merged("wren", "locker", "cabinet"))
        survivor = self.merged("willet", "lane", "track")
        self.write("willet lane -> 14", "supersede", supersedes=survivor)
        survivor = self.merged("avocet", "berth", "mooring")
        self.merge(self.write("avocet dock -> 12", **SHARED), survivor)
        self.merged("bittern", "shelf", "rack")
        self.write("bittern rack -> 14", "supersede", supersedes=self.ids["bittern2"])

        # The second is turned away for want of evidence, and folded when it comes with some.
        self.write("dunlin timeout -> 30", **SHARED, **PROVEN)
        self.served(self.write("dunlin timeout -> 60", **SHARED))
        self.retried["/memories"] = send_once(self.alice, "/memories", RETRIED["/memories"])
        assert self.retried["/memories"]["outcome"] == "override"

    def compressed(self, bird):
        episodes = [
            self.write(f"{bird} {event}", kind="episode", **SHARED)
            for event in ("stalled during backup", "crashed after rollout", "froze under load")
        ]
        self.served(episodes[0])
        plan = {"ids": episodes, "summary": f"{bird} is unreliable", "dry_run": False}
        self.claims[bird][plan["summary"]] = None
        return self.label(bird, maintain(self.alice, "compress", **plan)["id"])

    def summaries(self):
        self.compressed("egret")
        self.compressed("falcon")
        self.share(self.ids["falcon2"], "private", allowed_peers=["carol"])
        self.erase(self.compressed("finch"))

        for summary in ("gannet passed inspection", "harrier won funding"):
            self.write(summary, kind="episode", **SHARED)
            for _ in range(3):
                recall(self.alice, summary)
        made = maintain(self.alice, "consolidate", dry_run=False)["items"]
        gannet, harrier = (
            self.label(each["episode"]["text"].split()[0], each["id"]) for each in made
        )
        self.served(gannet)
        self.write("harrier lost funding", "supersede", supersedes=harrier)

    def placements(self):
        self.write("martin bonus -> 5", client=self.alice.heard_in("pair"))
        self.write("osprey agenda -> hiring", session="room", visibility="session")
        self.write("plover badge -> blue", allowed_peers=["gus", "stranger"], kind="procedure")
        self.served(self.write("puffin venue -> pier", session="gone", visibility="session"))
        self.served(self.write("pipit rota -> weekly", allowed_groups=["temps"]))
        ok(self.app.v3("DELETE", "/sessions/gone"))
        ok(self.app.v1("DELETE", "/groups/temps"))
        self.team.group("temps", "bob")
        self.write("shrike replicas -> 3", **SHARED)
        self.write("shrike replicas -> 5", by="bob", confidence="low", **SHARED)
