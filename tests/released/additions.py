"""The cases of a recorded workspace that the first release could not have."""

import json

from sinan import Sinan
from tests.judging.standin import Raw, judged, replaces
from tests.learning.scene import (
    AGAIN,
    BERLIN,
    MUNICH,
    STEAK,
    VEGETARIAN,
    extract,
    switch,
    teach,
    tell,
)
from tests.memory.agents import PROVEN, SHARED, settle
from tests.people.profiles import item_with
from tests.released.surface import sinan
from tests.released.workspace import Workspace
from tests.support.events import subscribe
from tests.support.honcho_view import drain, eventually, status
from tests.support.team import ok

# The first is after the store is written, and before any test reads it.
PAST, FUTURE = "2026-01-01T00:00:00Z", "2999-01-01T00:00:00Z"
TOPICS = {
    "condor": "upload ceiling",
    "curlew": "guest roster",
    "eagle": "mail batch",
    "merlin": "retry window",
    "noddy": "print queue",
    "dipper": "photo album",
    "siskin": "fuel ration",
}
USER = "uma@example.com"
HANDBOOK = (
    "# Pelican\n\nThe pelican dock opens at six.\n\n## 鹈鹕\n\nThe pelican crane lifts ten tons."
)
SENT, WITHDRAWN = "the tide is high", "the tide table is wrong"
PARKED, UNSENT = "the tide <|endoftext|> turns", "I live in Munich. The tide is out."
CARD, CONCLUSION = ["Works at the quay"], "Bob watches the water"
HISTORY = {
    "type": "entity",
    "name": "Turnstone",
    "entityType": "boat",
    "observations": ["is green"],
}


class FullWorkspace(Workspace):
    """It is written by three servers in turn: one alone, one with Honcho and an LLM, and one that
    has lost those."""

    def furnish(self, let_a_year_pass, receiver):
        super().furnish(let_a_year_pass, receiver)
        before = set(self.ids)
        self.directory()
        self.edits()
        self.questions()
        self.lifetimes()
        self.documents()
        self.profiles()
        self.stopped_webhook(receiver)
        self.added = [label for label in self.ids if label not in before]

    def directory(self):
        app, described = self.app, {"metadata": {"floor": 2}}
        quiet = {"configuration": {"summary": {"enabled": False}}}
        ok(app.v3("PUT", "", described | quiet))
        ok(app.v3("PUT", "/peers/gus", described | {"configuration": {"observe_me": False}}))
        ok(app.v1("PUT", "/peers/tess/access", {"expires_at": PAST}))
        ok(app.v1("PUT", "/peers/vera/access", {"expires_at": FUTURE}))
        self.viewer = self.team.key(
            peer="bob", name="Wall display", read_only=True, expires_at=FUTURE
        )
        self.team.key(require_audience="bot", name="助手")
        founder = self.team.key(
            peer="alice", create_sessions=True, speaks_for=["vera"], defaults={"scope": "env=dev"}
        )
        members = {"alice": {}, "bob": {"observe_others": True}}
        ok(founder.v3("POST", "/sessions", {"id": "quay", "peers": members, **described, **quiet}))
        self.team.session("jetty", "tess", "vera", "carol")
        app.say("jetty", "I am off", by="vera")  # so it is forwarded under another name
        ok(app.v3("DELETE", "/sessions/jetty/peers", ["vera"]))
        ok(app.v3("POST", "/scopes", {"id": "work", **described}))
        ok(app.v3("POST", "/scopes/work/sessions", {"session_ids": ["quay", "lobby"]}))
        message = {
            "peer_id": "alice",
            "content": SENT,
            "metadata": {"entities": ["Quay"]},
            "configuration": {"reasoning": {"enabled": False}},
        }
        (sent,) = ok(self.alice.v3("POST", "/sessions/quay/messages", {"messages": [message]}))
        self.label("tide", sent["id"])

    def edits(self):
        first, operator = self.write("albatross range -> short", **SHARED), self.app.naming("alice")
        self.served(first)
        self.served(
            self.write("albatross range -> long", "supersede", client=operator, supersedes=first)
        )

        self.served(self.write("buzzard password -> none", by="quinn", **SHARED))
        ok(self.app.v1("PUT", "/peers/quinn/access", {"quarantined": True}))

        wrong = self.served(self.write("loon depth -> 9", **SHARED))
        self.write("loon was measured badly", retracts=wrong)
        ok(self.alice.v1("POST", f"/memories/{wrong}/restore", {}))

        first = self.write("ostrich pace -> slow", scope="env=prod", **SHARED)
        self.write("ostrich pace -> fast", "supersede", supersedes=first)

        checked = PROVEN | {"verify_expect": "ok", "verify_artifact": "checks.log"}
        survivor = self.write("shoebill tank -> 12", **SHARED)
        duplicate = self.write("shoebill tank -> 12", **checked)
        self.share(duplicate, "workspace")
        self.merge(survivor, duplicate)
        ok(self.app.v1("PUT", "/entities/Cistern", {"aliases": ["tank"]}))

        # Bob was served only the one that is erased.
        first = self.served(self.write("cuckoo clock -> slow", **SHARED))
        self.write("cuckoo clock -> fast", "supersede", supersedes=first)
        self.erase(first)

        # A summary that is limited to named peers and groups.
        self.compressed("puffbird")
        self.share(self.ids["puffbird1"], "private", allowed_peers=["bob"], allowed_groups=["hr"])
        self.served(self.ids["puffbird4"])

        ok(self.app.v1("PATCH", "/settings", {"secrets": "redact"}))
        self.write("toucan database is at postgres://app:made-up-word@db.example.com/app", **SHARED)

    def pair(self, bird, by="alice"):
        """Two memories, of which Sinan cannot tell whether the later replaces the earlier."""
        earlier = self.served(self.write(f"{bird} {TOPICS[bird]} allows 100", **SHARED))
        later = f"{bird} {TOPICS[bird]} got bumped, 300 now"
        return earlier, self.write(later, by=by, **SHARED)

    def questions(self):
        """The LLM answers for the merlin and the noddy, and nobody does for the dipper."""
        earlier, later = self.pair("condor")
        assert settle(self.alice, {"id": later}, {"id": earlier})["superseded"]
        earlier, later = self.pair("curlew", by="carol")
        assert settle(self.team["carol"], {"id": later}, {"id": earlier})["updated"]
        settle(self.alice, {"id": self.pair("eagle")[1]})
        for bird in ("merlin", "noddy", "dipper"):
            self.pair(bird)

    def lifetimes(self):
        self.write("gull permit -> valid", expires_at=PAST, **SHARED)
        self.write("grebe lease -> signed", expires_at=FUTURE, **SHARED)
        self.write("hoopoe rule -> never on Fridays", pinned=True, **SHARED)
        self.write("kiwi diet -> vegan", about="carol", allowed_peers=["bob"])

    def documents(self):
        def put(client, name, text, **rule):
            stored = ok(client.v1("PUT", f"/documents/{name}", {"text": text, **rule}))
            self.label("pelican", stored["id"])

        put(self.alice, "pelican.md", "The pelican dock opens at noon.", **SHARED)
        put(self.alice, "pelican.md", HANDBOOK)
        put(self.bob, "pelican.md", "Bob's own pelican notes.", allowed_groups=["hr"])
        put(self.alice.heard_in("pair"), "手册/pelican.txt", "The pelican rota is weekly.")

    def profiles(self):
        self.team.session("chat", "bot", "anna", closed=True)
        anna = self.team["anna"]
        anna.say("chat", f"Thanks! {STEAK}")
        ok(anna.v1("DELETE", item_with(anna, "ribeye")))
        anna.say("chat", "I work as a pilot.")
        with Sinan(str(self.team.http.base_url), self.app.key) as client:
            client.add("I am allergic to peanuts.", reply="Noted.", user=USER)
            client.remember("Uma prefers window seats", user=USER)

    def stopped_webhook(self, receiver):
        subscribe(self.team["hana"], "breakwater", webhook_url=f"http://{receiver}/410")
        self.write("wagtail nest -> breakwater", **SHARED)
        eventually(lambda: status(self.team)["disabled_webhooks"])

    def with_honcho_and_an_llm(self):
        switch(self.team, learning=True)
        for text in (
            MUNICH,
            f"Big news! {BERLIN}",
            VEGETARIAN,
            AGAIN,
            "The answer to this is garbled.",
        ):
            tell(self.team, text)
        self.withdrawn = self.team["carol"].say("jetty", WITHDRAWN)
        self.alice.say("quay", PARKED)
        drain(self.team)
        ok(self.app.v3("PUT", "/peers/alice/card?target=bob", {"peer_card": CARD}))
        drawn = {"observer_id": "gus", "observed_id": "bob", "session_id": "quay"}
        ok(self.app.v3("POST", "/conclusions", {"conclusions": [drawn | {"content": CONCLUSION}]}))
        drain(self.team)
        judged(self.team)

    def without_them(self):
        """Leaves work for both: a purge, a message to forward and learn from, and a pair."""
        ok(self.team["carol"].v1("DELETE", f"/records/{self.withdrawn}"))
        self.bob.say("quay", UNSENT)
        self.pair("siskin")


def import_histories(data_dir, **variables):
    log = {"role": "user", "name": "yuri", "content": "The dredger is back", "session": "log"}
    for name, line in {"memory.jsonl": HISTORY, "log.jsonl": log}.items():
        (file := data_dir / name).write_text(json.dumps(line) + "\n")
        owner = ["--peer", "alice"] if line is HISTORY else []
        where = ["--data-dir", data_dir, "--workspace", "harbour"]
        result = sinan("import", file, *where, *owner, **variables)
        assert result.exit_code == 0, result.output


def instruct(llm):
    def on_pair(asked):
        bird, other = (asked[which]["text"].split()[0] for which in ("earlier", "later"))
        answers = {
            "merlin": replaces(asked),
            "siskin": replaces(asked),
            "noddy": {"answer": "both"},
        }
        return answers[bird] if bird == other and bird in answers else {"answer": "unsure"}

    teach(llm).on_pair = on_pair
    llm.on_messages = lambda asked: Raw(400) if "garbled" in str(asked) else extract(asked)
    return llm
