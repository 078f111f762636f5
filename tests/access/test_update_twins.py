"""A hidden memory neither raises nor closes the question of whether a readable one is current.

Each of `DIFFERENCES` makes a memory that the caller reads in both stores. In one of them, hidden
memories come before it, after it or between it and its update.
"""

import re
from itertools import count

import pytest

from tests.access.seeds import seeds
from tests.access.test_link_twins import Links
from tests.access.test_memory_twins import WORKSPACE, compare
from tests.access.test_twins import BOB, CALLERS, IN_PAIR

#: By the month in which it became true.
WORDINGS = {
    1: "The {} limit is 100 requests per minute.",
    2: "Bumped the {} limit to 300 requests per minute after the complaint.",
    3: "The {} limit is now 500 requests per minute, says finance.",
    4: "Cut the {} limit to 50 requests per minute for the audit.",
}
#: What only a hidden memory states.
MARK = {"tags": ["pelican"]}
IN_MARCH = "2024-03-15T00:00:00Z"

SEEDS = seeds(1)
pytestmark = pytest.mark.usefixtures("clocks")


@pytest.mark.parametrize(
    ("caller", "surface", "seed"),
    [
        pytest.param(*asker, seed, marks=[pytest.mark.slow] * (asker != (BOB, "v1")))
        for asker in [*((caller, "v1") for caller in CALLERS), (BOB, "mcp"), (IN_PAIR, "mcp")]
        for seed in SEEDS
    ],
)
def test_hidden_memories_change_no_mark_no_offer_and_no_evidence(stores, caller, surface, seed):
    said = compare(stores, Updates, caller, seed, surface)
    signs = ['"updated_by":"<', '"evidence":[{', '"state":"expired"', ", MAY BE OUT", ", OUTDATED"]
    if caller.startswith("bob"):
        signs += ['"may_replace":[{', '"updated":["<']
    assert [sign for sign in signs if sign not in said] == []
    assert not re.search(r"\bpelican\b", said)


class Updates(Links):
    def run(self):
        self.numbers, self.hidden = count(), []
        made = {}
        for difference in self.random.sample(DIFFERENCES, len(DIFFERENCES)):
            number = next(self.numbers)
            subject = f"kettle{number} ladder{number}x"
            made[difference(self, subject)] = subject
        for id_, subject in made.items():
            self.read_one(id_, subject)
        self.read()
        for id_, subject in made.items():
            self.write(id_, subject)
        self.read()
        return self.answers

    def read(self):
        for path in ("/inbox", "/memories?size=100", "/records?include_past=true&size=100"):
            self.ask("GET", path)
        self.ask("POST", "/recall", {"query": "limit", "limit": 100, "as_of": IN_MARCH})

    def read_one(self, id_, subject):
        self.ask("GET", f"/records/{id_}")
        self.ask("POST", "/context", {"query": f"What is the {subject} limit?", "limit": 3})
        self.ask("POST", "/recall", {"query": subject, "limit": self.random.choice([1, 5])})
        self.ask("POST", "/verify", {"claim": WORDINGS[1].format(subject)})

    def write(self, id_, subject):
        body = {"summary": WORDINGS[4].format(subject), "occurred_at": "2024-04-01T00:00:00Z"}
        own = self.ask("POST", "/memories", body).get("id", id_)
        absent = self.apart.choice(self.hidden) if self.hidden else "m" * 21
        memory, named = self.random.choice([(own, [id_, absent]), (absent, [id_]), (own, [])])
        self.ask("POST", f"/memories/{memory}/settle", {"replaces": named})
        if named:
            self.ask("POST", f"/memories/{own}/settle", {"replaces": [id_]})

    def tell(self, peer, subject, month, fields=WORKSPACE):
        at = f"2024-0{month}-01T00:00:00Z"
        body = {"summary": WORDINGS[month].format(subject), "occurred_at": at}
        return self.post(peer, "/memories", body | fields)["id"]

    def hide(self, subject, month, *, replacing=(), **fields):
        """In one store only. Whoever writes it is no owner of a readable memory."""
        owner, rule = self.secret()
        if not self.with_hidden:
            return None
        self.hidden.append(made := self.tell(owner, subject, month, rule | fields | MARK))
        if replacing:
            self.settle(owner, made, *replacing)
        return made

    def settle(self, peer, later, *replaced):
        self.post(peer, f"/memories/{later}/settle", {"replaces": replaced})

    def a_later_memory(self, subject):
        old = self.tell("dana", subject, 1)
        self.hide(subject, 2)
        return old

    def an_earlier_memory(self, subject):
        self.hide(subject, 1)
        return self.tell("dana", subject, 2)

    def a_teammates_update(self, subject):
        old = self.served(self.tell("dana", subject, 1))
        self.hide(subject, 2, replacing=[old])
        return old

    def an_update_that_binds_nobody_else(self, subject):
        old = self.served(self.tell("dana", subject, 1, WORKSPACE | {"editable_by": "readers"}))
        self.hide(subject, 2, replacing=[old])
        return old

    def a_nearer_memory_between_the_two(self, subject):
        old = self.tell("dana", subject, 1)
        self.hide(subject, 2, replacing=[old])
        self.tell("erin", subject, 3)
        return old

    def an_update_of_the_update(self, subject):
        old, new = self.served(self.tell("dana", subject, 1)), self.tell("erin", subject, 2)
        self.settle("erin", new, old)
        self.hide(subject, 3, replacing=[new])
        return old

    def many_that_make_its_words_common(self, subject):
        owner, rule = self.secret()
        if self.with_hidden:
            notes = [{"summary": f"{subject} pelican note{n} -> {n}"} | rule for n in range(45)]
            self.post(owner, "/memories/batch", {"memories": notes})
        old = self.tell("dana", subject, 1)
        self.tell("erin", subject, 2)
        return old

    def a_quarantined_peers_update(self, subject):
        rogue, old = self.rogue(), self.tell("dana", subject, 1)
        if self.with_hidden:
            self.settle(rogue, self.tell(rogue, subject, 2, WORKSPACE | MARK), old)
        self.world.limit(rogue, quarantined=True)
        return old

    def one_that_has_expired_and_one_that_will(self, subject):
        self.hide(subject, 1, expires_at="2024-03-20")
        self.hide(subject, 3, expires_at="2999-01-01")
        return self.tell("dana", subject, 2, WORKSPACE | {"expires_at": "2024-03-25"})


DIFFERENCES = [
    Updates.a_later_memory,
    Updates.an_earlier_memory,
    Updates.a_teammates_update,
    Updates.an_update_that_binds_nobody_else,
    Updates.a_nearer_memory_between_the_two,
    Updates.an_update_of_the_update,
    Updates.many_that_make_its_words_common,
    Updates.a_quarantined_peers_update,
    Updates.one_that_has_expired_and_one_that_will,
]
