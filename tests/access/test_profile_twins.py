"""Hidden statements, pins and memories about a peer change no profile, context or outcome."""

import pytest

from tests.access.seeds import seeds
from tests.access.test_memory_twins import KINDS, Twin, compare
from tests.access.test_twins import BOB, CALLERS, IN_PAIR, SESSIONS
from tests.support.team import ok

# Few, so that a hidden item often has the very words of one that the caller may read.
STATEMENTS = ["I live in Oslo.", "I'm vegetarian. I love jazz.", "I love jazz.", "我住在柏林。"]
FACTS = ["User lives in Oslo", "User lives in Rome", "I love jazz.", "Never deploy on Friday"]
REQUESTS = ["Book a restaurant", "Where does the user live?", "Any jazz on Friday?"]
PEOPLE = ["alice", "bob", "carol"]

pytestmark = pytest.mark.usefixtures("clocks")


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize(
    "caller", [pytest.param(c, marks=[pytest.mark.slow] * (c != IN_PAIR)) for c in CALLERS]
)
def test_hidden_records_change_no_profile_and_no_mending(stores, caller, seed):
    said = compare(stores, People, caller, seed)
    assert all(each in said for each in ('"in_profile":true', ", pinned", '"record_id":'))
    if caller == BOB:
        assert "'DELETE', '/peers/bob/profile/id:0', 204" in said


class People(Twin):
    def run(self):
        self.days, self.hidden = iter(range(1, 29)), []
        rule = {"summary": "Always sign commits", "occurred_at": "2024-01-01T00:00:00Z"}
        self.post("carol", "/memories", rule | {"pinned": True, "visibility": "workspace"})
        for _ in range(3):
            for owner, rule, readers in KINDS:
                if self.caller in readers:
                    self.tell(self.random, owner, rule, f"2024-03-{next(self.days):02}T10:00:00Z")
                elif self.with_hidden:
                    at = f"2024-03-{self.apart.randint(1, 28):02}T11:00:00Z"
                    self.hidden += self.tell(self.apart, owner, rule, at)
            self.write()
            self.read()
            self.mend()
        self.read()
        return self.answers

    def tell(self, random, owner, rule, at):
        """A statement and a memory under one rule. Returns the paths of the two items."""
        session = rule.get("session") or next(s for s, ps in SESSIONS.items() if owner in ps)
        metadata = {"visibility": "private"} | {k: v for k, v in rule.items() if k != "session"}
        message = self.world.team[owner].say(session, random.choice(STATEMENTS), at=at, **metadata)
        draft = self.draft(random) | {"occurred_at": at}
        memory = self.post(owner, "/memories", draft | rule)["id"]
        about = ok(self.world.team[owner].v1("GET", f"/records/{memory}"))["about"] or owner
        return [f"/peers/{owner}/profile/{message}:0", f"/peers/{about}/profile/{memory}"]

    def draft(self, random):
        stated = {"about": random.choice([*PEOPLE, "", None]), "pinned": random.random() < 0.3}
        return {"summary": random.choice(FACTS)} | stated

    def write(self):
        for _ in range(3):
            at = {"occurred_at": f"2024-04-{self.random.randint(10, 28)}T10:00:00Z"}
            self.ask("POST", "/memories", self.draft(self.random) | at)

    def read(self):
        # Corrections go first, with room to spare: their random ids differ in size.
        self.ask("POST", "/context", {"query": REQUESTS[0], "tokens": 8000})
        for about in (*PEOPLE, None):
            request = {"query": self.random.choice(REQUESTS), "about": about}
            self.ask("POST", "/context", request | {"tokens": self.random.choice([200, 2000])})
            self.ask("POST", "/recall", request)
            self.ask("POST", "/verify", {"claim": FACTS[0], "about": about})
        for peer in PEOPLE:
            self.ask("GET", f"/peers/{peer}/profile?size=2&page=2")

    def mend(self):
        for method, body in (("DELETE", None), ("PUT", {"text": "Home is Bergen"})):
            for peer in PEOPLE:
                items = self.ask("GET", f"/peers/{peer}/profile")["items"]
                for type_ in ("message", "memory"):
                    for item in [each for each in items if each["type"] == type_][:1]:
                        self.ask(method, f"/peers/{peer}/profile/{item['id']}", body)
            absent = self.apart.choice(self.hidden or ["/peers/bob/profile/missing"])
            refused = self.client.v1(method, absent, body)
            self.answers.append(
                (refused.status_code, refused.text.replace(absent.split("/")[2], ""))
            )
