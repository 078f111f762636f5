"""Two stores in which hidden memories are joined to readable ones give a caller the same answers.

Each of `DIFFERENCES` makes a memory that the caller reads in both stores. In one of them, a hidden
record has corrected it, absorbed it, or passed something on to it.
"""

from itertools import count

import pytest

from tests.access.seeds import seeds
from tests.access.test_memory_twins import KINDS, PRIVATE, WORKSPACE, Twin, compare
from tests.access.test_twins import APP, BOB, CALLERS, IN_ROOM
from tests.support.team import ok

NOUNS = ["kettle", "ladder", "harbour", "meadow", "lantern", "saddle", "anchor", "barrel"]
#: What only a hidden memory states.
NAMES = {"tags": ["pelican"], "entities": ["Quartz Project"], "verify_cmd": "make walrus"}
MARKS = NAMES | {"guard_trigger": "violin", "guard_action": "ask the pelican"}
MARKED = "pelican Quartz Project violin"

SEEDS = seeds(1)
pytestmark = pytest.mark.usefixtures("clocks")


@pytest.mark.parametrize(
    ("caller", "seed"),
    [
        pytest.param(caller, seed, marks=[pytest.mark.slow] * ((caller, seed) != (BOB, SEEDS[0])))
        for caller in CALLERS
        for seed in SEEDS
    ],
)
def test_hidden_ends_of_links_change_no_outcome_and_no_answer(stores, caller, seed):
    said = compare(stores, Links, caller, seed)
    assert '"state":"withdrawn"' in said
    if caller.startswith("bob"):
        assert all(sign in said for sign in ('"type":"withdrawn"', "[WITHDRAWN]", '"supersede"'))


class Links(Twin):
    def run(self):
        self.numbers = count()
        made = {}
        for difference in self.random.sample(DIFFERENCES, len(DIFFERENCES)):
            subject = self.subject()
            made[difference(self, subject)] = subject
        self.read(list(made.values()))
        for id_, subject in made.items():
            self.read_one(id_, subject)
            self.write(id_, subject)
        self.read(list(made.values())[:1])
        return self.answers

    def read(self, subjects):
        self.ask("GET", "/inbox")
        self.ask("POST", "/context", {"query": "Heron", "limit": 20, "tokens": 20_000})
        self.ask("POST", "/context", {"query": MARKED})
        for query in (MARKED, "Heron", self.random.choice(subjects)):
            self.ask("POST", "/recall", {"query": query, "limit": 100, "include_demoted": True})
        self.ask("POST", "/recall", {"query": "Heron", "limit": 100, "include_retired": True})
        self.ask("POST", "/recall", {"query": "Heron", "as_of": "2024-02-15T00:00:00Z"})
        for path in ("/records?include_past=true&size=100", "/entities", "/disputes", "/questions"):
            self.ask("GET", path)
        self.ask("GET", "/knowledge/Heron")
        for action in ("stats", "override-audit"):
            self.ask("POST", f"/maintain/{action}")

    def read_one(self, id_, subject):
        self.ask("GET", f"/records/{id_}/chain")
        self.ask("GET", f"/questions?later={id_}")
        self.ask("POST", "/verify", {"claim": f"{subject} -> {self.random.choice([1, 2])}"})

    def write(self, id_, subject):
        random, lineage = self.random, self.random.choice(["true", "false"])
        body = {"summary": f"{subject} -> 3", "occurred_at": "2024-04-01T00:00:00Z"}
        corrections = [{"supersedes": id_}, {"supersedes": id_}, {"retracts": id_}, WORKSPACE]
        writes = [
            ("POST", f"/memories/{id_}/restore"),
            ("POST", "/memories", body | random.choice(corrections)),
        ]
        random.shuffle(writes)
        if self.caller != APP:  # managing by id is the workspace key's stated exception
            if random.random() < 0.3:
                rule = {"visibility": "private", "allowed_peers": ["alice", "bob"]}
                writes.append(("PUT", f"/records/{id_}/access?lineage={lineage}", rule))
            writes.append(("DELETE", f"/records/{id_}?lineage={lineage}"))
        for request in writes:
            self.ask(*request)

    def subject(self):
        number = next(self.numbers)
        return f"Heron {NOUNS[number % 8]}{number} {NOUNS[number // 8]}{number}x"

    def secret(self):
        """An owner, and a rule that hides its memory from the caller."""
        return self.random.choice([kind[:2] for kind in KINDS if self.caller not in kind[2]])

    def keep(self, peer, subject, value, fields, audience=None):
        """The value is also the month in which it became true."""
        body = {"summary": f"{subject} -> {value}", "occurred_at": f"2024-0{value}-01T00:00:00Z"}
        client = self.world.team[peer].heard_in(audience) if audience else self.world.team[peer]
        return ok(client.v1("POST", "/memories", body | {"editable_by": "readers"} | fields))["id"]

    def share(self, id_, rule=WORKSPACE):
        ok(self.world.team.app.v1("PUT", f"/records/{id_}/access", rule))
        return id_

    def served(self, id_):
        self.ask("GET", f"/records/{id_}")
        return id_

    def correction(self, id_):
        return {self.random.choice(["supersedes", "retracts"]): id_}

    def correct_in_a_chat(self, subject, correction):
        """As a teammate, where the caller does not hear it. Returns who, where, and the id."""
        peer, chat = ("alice", "pair") if self.caller == IN_ROOM else ("carol", "far")
        if not self.with_hidden:
            return peer, chat, None
        made = self.keep(peer, subject, 2, correction | MARKS, audience=chat)
        return peer, chat, self.share(made, PRIVATE) if self.caller == APP else made

    def rogue(self):
        name = f"rogue{next(self.numbers)}"
        self.world.join("room", name)
        return name

    def an_earlier_version(self, subject):
        owner, rule = self.secret()
        if self.with_hidden:
            self.keep(owner, subject, 1, rule | MARKS)
        return self.share(self.keep(owner, subject, 2, rule))

    def a_predecessor(self, subject):
        (owner, rule), fields = self.secret(), WORKSPACE
        if self.with_hidden:
            old = self.keep(owner, subject, 1, rule | MARKS | {"scope": "env=pelican"})
            fields = fields | {"supersedes": old}
        return self.keep(owner, subject, 2, fields)

    def a_binding_correction(self, subject):
        """The stated exception: it is withdrawn in both, and neither may tell how, when or why."""
        owner, rule = self.secret()
        old, other = self.served(self.keep(owner, subject, 1, WORKSPACE)), self.subject()
        if self.with_hidden:
            self.keep(owner, subject, 3, rule | MARKS | {"supersedes": old})
        else:
            self.keep(owner, other, 2, rule | {"retracts": old})
        return old

    def a_correction_in_a_chat(self, subject):
        old = self.served(self.keep("bob", subject, 1, WORKSPACE))
        self.correct_in_a_chat(subject, self.correction(old))
        return old

    def a_link_in_the_middle_of_a_lineage(self, subject):
        old = self.served(self.keep("bob", subject, 1, WORKSPACE))
        peer, _, hidden = self.correct_in_a_chat(subject, {"supersedes": old})
        self.keep(peer, self.subject(), 3, WORKSPACE | {"supersedes": hidden})
        return old

    def the_correcting_version_of_a_readable_memory(self, subject):
        old, other = self.served(self.keep("bob", subject, 1, WORKSPACE)), self.subject()
        peer, chat, _ = self.correct_in_a_chat(other, {"supersedes": old})
        rule = PRIVATE if self.caller == APP else {"visibility": "session", "session": chat}
        self.share(self.keep(peer, other, 3, rule))
        return old

    def a_survivor(self, subject):
        (owner, rule), other = self.secret(), self.subject()
        duplicate = self.keep(owner, subject, 1, rule)
        if self.with_hidden:
            self.merge(owner, duplicate, self.keep(owner, other, 1, rule | MARKS))
        return self.share(duplicate)

    def a_duplicate(self, subject):
        (owner, rule), other = self.secret(), self.subject()
        survivor = self.keep(owner, subject, 1, rule)
        if self.with_hidden:
            self.merge(owner, self.keep(owner, other, 2, rule | NAMES), survivor)
        return self.share(survivor)

    def merge(self, owner, duplicate, survivor):
        body = {"ids": [duplicate], "into": survivor, "dry_run": False}
        assert self.post(owner, "/maintain/merge", body)["folded"]

    def a_summary(self, subject):
        owner, _ = self.secret()
        subjects, fields = [subject, self.subject(), self.subject()], {"kind": "episode"}
        ids = [self.keep(owner, each, 1, WORKSPACE | fields) for each in subjects]
        self.served(ids[0])
        if self.with_hidden:
            plan = {"ids": ids, "summary": f"{subject} {MARKED}"}
            self.share(self.post(owner, "/maintain/compress", plan)["id"], PRIVATE)
        return ids[0]

    def a_quarantined_peers_records(self, subject):
        """The caller has not been served the memory, or it would be told of the correction."""
        rogue, old = self.rogue(), self.keep("alice", subject, 1, WORKSPACE)
        correction = self.correction(old)
        if self.with_hidden:
            self.keep(rogue, subject, 2, correction | MARKS)
        self.world.limit(rogue, quarantined=True)
        self.served(old)
        if self.with_hidden:
            self.keep(rogue, subject, 3, WORKSPACE | MARKS)
            self.world.team[rogue].say("room", f"{subject} {MARKED}")
        return old

    def a_quarantined_peers_version(self, subject):
        rogue, old = self.rogue(), self.keep("alice", self.subject(), 1, WORKSPACE)
        if self.with_hidden:
            self.keep(rogue, subject, 1, MARKS | {"supersedes": old})
        latest = self.keep("alice", subject, 2, WORKSPACE)
        self.world.limit(rogue, quarantined=True)
        return latest


DIFFERENCES = [
    Links.an_earlier_version,
    Links.a_predecessor,
    Links.a_binding_correction,
    Links.a_correction_in_a_chat,
    Links.a_link_in_the_middle_of_a_lineage,
    Links.the_correcting_version_of_a_readable_memory,
    Links.a_survivor,
    Links.a_duplicate,
    Links.a_summary,
    Links.a_quarantined_peers_records,
    Links.a_quarantined_peers_version,
]
