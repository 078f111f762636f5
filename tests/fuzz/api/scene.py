"""A workspace with something of every kind, and the real values that a request can be given."""

from tests.support.team import Team, ok

FACTS = [
    "billing port -> 8080",
    "billing port -> 9090",
    "Heron ships in March",
    "Heron ships in March, as planned",
    "苍鹭项目的预算是三十万",
]
QUESTIONS = [*FACTS, "What did Bob say about Heron last week?", "苍鹭的预算"]
PEERS = ["alice", "bob", "gus"]
SESSIONS = ["room", "pair"]
FILTERS = [
    None,
    {"metadata": {"topic": "harbour"}},
    {"OR": [{"created_at": {"gte": "2020-01-01"}}, {"metadata": {"n": {"gt": 1}}}]},
]


class Scene:
    def __init__(self, http):
        team = self.team = Team(http)
        alice, bob = team["alice"], team["bob"]
        team.session("room", *PEERS, topic="harbour")
        team.session("pair", "alice", "bob", closed=True)
        team.group("hr", "alice")
        ok(team.app.v1("PUT", "/peers/gus/access", {"guest": True}))
        ok(team.app.v1("PUT", "/entities/Heron", {"aliases": ["苍鹭"]}))
        subscription = ok(alice.v1("POST", "/subscriptions", {"entities": ["Heron"]}))["id"]
        messages = [
            alice.say("room", "Heron ships in March.", topic="harbour", n=2),
            alice.say("room", "Heron costs 30k.", allowed_peers=["bob"]),
            bob.say("pair", "苍鹭项目下周上线"),
        ]
        statement = alice.say("pair", "I live in Oslo.")
        shared = {"visibility": "workspace", "editable_by": "readers"}
        drafts = [{"summary": fact, **shared} for fact in FACTS] + [
            {"summary": f"Heron's {job} failed overnight", "kind": "episode"}
            for job in ("backup", "build", "deploy")
        ]
        drafts.append({"summary": "Keeps bees", "about": "alice", "pinned": True, **shared})
        ok(alice.v1("POST", "/memories/batch", {"memories": drafts}))
        memories = [each["id"] for each in ok(alice.v1("GET", "/memories"))["items"]]
        ok(bob.v1("POST", "/memories", {"summary": "Heron ships in May", **shared}))
        for name in ("Heron", "苍鹭"):
            plan = {"text": "# Plan\n\nHeron ships.", "visibility": "session", "session": "room"}
            ok(alice.v1("PUT", f"/documents/{name}", plan))

        ok(team.app.v3("POST", "/sessions", {"id": "room", "scopes": ["work"]}))

        self.callers = [alice, team.app, team.app.naming("alice"), bob.heard_in("pair"), team.admin]
        #: By the name of a parameter or a field.
        self.values = {
            name: values
            for names, values in {
                "workspace": [team.workspace],
                "peer peer_id owner target observer observed observer_id observed_id sender_id "
                "peer_target peer_perspective allowed_peers members speaks_for require_audience "
                "peers transfer_to about": PEERS,
                "session session_id session_ids sessions audience": SESSIONS,
                "group allowed_groups": ["hr"],
                "name entity entities": ["Heron", "苍鹭"],
                "message message_id": messages[:2],
                "record": [*memories, *messages],
                "memory id ids into supersedes retracts replaces": memories,
                "item": [f"{statement}:0", memories[0]],
                "key": [team.key(peer="gus").key_id],
                "subscription": [subscription],
                "query search_query claim summary content text": QUESTIONS,
                "scope": ["env=prod", {"env": "prod", "region": "eu"}, "work", "work"],
                "filters": FILTERS,
                "after Last-Event-ID": [ok(alice.v1("GET", "/inbox?limit=1"))["cursor"]],
                "metadata configuration": ["{}", '{"visibility": "private"}'],  # in a form
                "created_at": ["2026-03-01T09:30:00Z"],
                "webhook_url": [None],
            }.items()
            for name in names.split()
        }

    def empty(self):
        """Only a workspace with no session can be deleted."""
        for session in SESSIONS:
            ok(self.team.app.v3("DELETE", f"/sessions/{session}"))

    def conclude(self):
        """For a server with an upstream."""
        pair = {"observer_id": "alice", "observed_id": "bob"}
        body = {"conclusions": [{"content": "Bob starts early", "session_id": "room", **pair}]}
        made = ok(self.team.app.v3("POST", "/conclusions", body))
        self.values |= {"conclusion": [made[0]["id"]], "filters": [*FILTERS, *[pair] * 4]}

    def grounded(self, value, random, name=None):
        """Random ids find nothing, so most that the generator made up are swapped for real ones."""
        if isinstance(value, list):
            return [self.grounded(item, random, name) for item in value]
        swappable = isinstance(value, str) or name in ("filters", "scope")
        if swappable and name in self.values and random.random() < 0.85:
            return random.choice(self.values[name])
        if isinstance(value, dict):
            return {key: self.grounded(item, random, key) for key, item in value.items()}
        return value
