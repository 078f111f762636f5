"""Random histories, after each step of which the server must show what `model.py` says it should.

SINAN_TEST_EXAMPLES sets how many histories are tried.
"""

import os
import random
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.access.model import Circle, Peer, Record, Rule, is_shared, is_shown, may_read
from tests.memory.agents import remember
from tests.support.team import Team, ok

EXAMPLES = int(os.environ.get("SINAN_TEST_EXAMPLES", "3"))
PEERS, SESSIONS, GROUPS = ["ann", "bob", "cat", "dan"], ["hall", "den", "pair"], ["ops", "hr"]
VISIBILITIES = ["session", "private", "workspace"]
# Every text names it, so one query finds all that a reader may have.
TOPIC = "OPS-1"
MOST_MEMORIES = 20  # that a context can hold

peers, sessions, groups = map(st.sampled_from, (PEERS, SESSIONS, GROUPS))
crowds = st.lists(peers, unique=True)
rules = st.tuples(
    st.sampled_from(VISIBILITIES),
    st.lists(peers, unique=True, max_size=2),
    st.lists(groups, unique=True, max_size=1),
)
picks = st.integers(0, 100)
actors = st.sampled_from(["owner", "app", "owner", *PEERS])


def fields_of(rule):
    return {
        "visibility": rule.visibility,
        "allowed_peers": [peer.name for peer in rule.peers],
        "allowed_groups": [group.name for group in rule.groups],
    }


class Workspace(RuleBasedStateMachine):
    def __init__(self, http):
        super().__init__()
        self.team = Team(http)
        self.peers = {name: Peer(name) for name in PEERS}
        self.clients = {peer: self.team.key(peer=name) for name, peer in self.peers.items()}
        self.clients[None] = self.team.app
        self.sessions, self.groups = {}, {}
        self.records, self.erased = [], []
        self.numbers = count()

    @initialize(seed=st.integers(0, 2**16))
    def furnish(self, seed):
        """So that the very first step has something to expose."""
        self.chance = random.Random(seed)
        self.set_members("hall", PEERS[:3])
        self.set_members("pair", PEERS[:2])
        self.set_closed("pair", True)
        self.set_group("ops", PEERS[2:])
        self.say("hall", 0, ("session", [], []))
        self.say("hall", 1, ("workspace", [], []))
        self.say("pair", 0, ("private", ["bob"], []))
        self.keep("ann", None, ("private", [], ["ops"]))
        self.keep("bob", "pair", ("session", [], []))

    @rule(name=sessions, members=crowds)
    def set_members(self, name, members):
        if name not in self.sessions:
            self.team.session(name)
        ok(self.team.app.v3("PUT", f"/sessions/{name}/peers", {each: {} for each in members}))
        self.sessions.setdefault(name, Circle(name)).members = self._named(members)

    @rule(name=sessions, who=peers)
    def join_or_leave(self, name, who):
        if session := self.sessions.get(name):
            peer, path = self.peers[who], f"/sessions/{name}/peers"
            if peer in session.members:
                ok(self.clients[peer].v3("DELETE", path, [who]))
            else:
                assert self.clients[peer].v3("POST", path, {who: {}}).status_code == 403
                ok(self.team.app.v3("POST", path, {who: {}}))
            session.members ^= {peer}

    @rule(name=sessions, closed=st.booleans())
    def set_closed(self, name, closed):
        if session := self.sessions.get(name):
            ok(self.team.app.v3("PUT", f"/sessions/{name}", {"metadata": {"closed": closed}}))
            session.closed = closed

    @rule(name=sessions, successors=crowds)
    def delete_session_and_reuse_its_name(self, name, successors):
        if session := self.sessions.pop(name, None):
            ok(self.team.app.v3("DELETE", f"/sessions/{name}"))
            session.members.clear()
            self._erase(lambda record: record.type == "message" and record.session is session)
        self.set_members(name, successors)

    @rule(name=groups, members=crowds, afresh=st.booleans())
    def set_group(self, name, members, afresh=False):
        if afresh and name in self.groups:
            ok(self.team.app.v1("DELETE", f"/groups/{name}"))
            self.groups.pop(name).members.clear()
        self.team.group(name, *members)
        self.groups.setdefault(name, Circle(name)).members = self._named(members)

    @rule(who=peers)
    def toggle_guest(self, who):
        peer = self.peers[who]
        peer.guest = not peer.guest
        ok(self.team.app.v1("PUT", f"/peers/{who}/access", {"guest": peer.guest}))

    @rule(where=sessions, pick=picks, stated=rules)
    def say(self, where, pick, stated):
        session = self.sessions.get(where)
        if session and (members := sorted(session.members, key=lambda peer: peer.name)):
            peer, text, rule = members[pick % len(members)], self._text(), self._rule(stated)
            id_ = self.clients[peer].say(where, text, **fields_of(rule))
            self.records.append(Record(id_, "message", text, peer, session, rule))

    @precondition(lambda self: sum(r.type == "memory" for r in self.records) < MOST_MEMORIES)
    @rule(who=peers, where=st.none() | sessions, stated=st.none() | rules)
    def keep(self, who, where, stated):
        """With no rule stated, the session is given as the audience, and decides."""
        peer, text, session = self.peers[who], self._text(), self.sessions.get(where)
        if not (session and peer in session.members):
            session = None
        client, rule = self.clients[peer], Rule("session" if session else "private")
        if stated and (session or stated[0] != "session"):
            rule = self._rule(stated)
            written = remember(client, text, session=session and where, **fields_of(rule))
        else:
            written = remember(client.heard_in(where) if session else client, text)
        assert written["outcome"] == "new"
        assert {near["id"] for near in written["neighbours"]} <= self._shown(peer, None).keys()
        self.records.append(Record(written["id"], "memory", text, peer, session, rule))

    @precondition(lambda self: self.records)
    @rule(pick=picks, actor=actors, stated=rules)
    def change_access(self, pick, actor, stated):
        record, rule = self.records[pick % len(self.records)], self._rule(stated)
        if rule.visibility == "session" and record.session not in self.sessions.values():
            return
        if self._manage(record, actor, "PUT", "/access", fields_of(rule)):
            record.rule = rule

    @precondition(lambda self: self.records)
    @rule(pick=picks, actor=actors)
    def delete_record(self, pick, actor):
        doomed = self.records[pick % len(self.records)]
        if self._manage(doomed, actor, "DELETE", ""):
            self._erase(lambda record: record is doomed)

    @rule(who=peers, heir=st.none() | peers)
    def erase_person_and_reuse_the_name(self, who, heir):
        gone, heir = self.peers.pop(who), self.peers.get(heir)
        body = {"dry_run": False, "transfer_to": heir and heir.name}
        ok(self.team.app.v1("POST", f"/peers/{who}/erase", body))
        assert self.clients.pop(gone).v1("GET", "/records").status_code == 401
        others = self.peers.values()
        for record in self.records:
            if record.owner is gone and record.type == "memory" and is_shared(record, others):
                record.owner = heir or gone
        self._erase(lambda record: record.owner is gone)
        for circle in (*self.sessions.values(), *self.groups.values()):
            circle.members.discard(gone)
        self.peers[who] = namesake = Peer(who)
        self.clients[namesake] = self.team.key(peer=who)

    @invariant()
    def each_is_shown_what_the_model_says(self):
        """Everyone lists, and one of them reads in every other way too."""
        self._restock()
        audiences = [None, None, *self.sessions.values()]
        views = [(peer, self.chance.choice(audiences)) for peer in self.clients]
        for view in views:
            self._check_listing(*view)
        self._check_reads(*self.chance.choice(views))

    def _check_listing(self, peer, audience):
        listed = ok(self._client(peer, audience).v1("GET", "/records?size=100"))
        expected = self._shown(peer, audience)
        assert {item["id"]: item["text"] for item in listed["items"]} == expected, (peer, audience)
        assert listed["total"] == len(expected)

    def _check_reads(self, peer, audience):
        client, expected = self._client(peer, audience), self._shown(peer, audience)
        said = [r.text for r in self.records if r.type == "message" and r.id in expected]
        assert sorted(client.search(TOPIC, limit=100)) == sorted(said), (peer, audience)

        context = client.context(TOPIC, tokens=20_000, limit=MOST_MEMORIES)
        quoted = {block["id"]: block["text"] for block in context["blocks"] if block["text"]}
        assert quoted == expected, (peer, audience)

        for record in self.records + self.erased:
            assert (record.text in context["text"]) == (record.id in expected), (peer, audience)
        for record in self.records + self.erased[-2:]:
            status = client.v1("GET", f"/records/{record.id}").status_code
            assert status == (200 if record.id in expected else 404), (peer, audience, record)

    def _manage(self, record, actor, method, path, body=None):
        """Whether it was allowed, as it is for the owner and the workspace key alone."""
        peer = (self.peers | {"owner": record.owner, "app": None})[actor]
        answer = self.clients[peer].v1(method, f"/records/{record.id}{path}", body)
        if peer in (record.owner, None):
            ok(answer)
        else:
            assert answer.status_code == (403 if may_read(peer, record) else 404)
        return answer.is_success

    def _erase(self, is_doomed):
        self.erased += filter(is_doomed, self.records)
        self.records = [record for record in self.records if not is_doomed(record)]

    def _restock(self):
        """Hypothesis often draws no write in a whole history, which erasures would leave bare."""
        choose, some = self.chance.choice, self.chance.sample
        while len(self.records) < 6:
            named = some(PEERS, choose([0, 0, 1, 2])), some(GROUPS, choose([0, 0, 1]))
            stated, where = (choose(VISIBILITIES), *named), choose(SESSIONS)
            if choose([True, False]):
                self.say(where, choose(range(len(PEERS))), stated)
            else:
                self.keep(choose(PEERS), where, choose([None, stated, stated]))

    def _shown(self, peer, audience):
        return {r.id: r.text for r in self.records if is_shown(r, peer, audience)}

    def _client(self, peer, audience):
        return self.clients[peer].heard_in(audience.name) if audience else self.clients[peer]

    def _named(self, names):
        return {self.peers[name] for name in names}

    def _rule(self, stated):
        visibility, names, group_names = stated
        circles = tuple(self.groups[name] for name in group_names if name in self.groups)
        return Rule(visibility, tuple(self.peers[name] for name in names), circles)

    def _text(self):
        number = next(self.numbers)
        return f"{TOPIC} part{number}a item{number}b -> value{number}c"


@pytest.mark.slow
def test_any_history_shows_each_reader_what_the_model_does(server):
    run_state_machine_as_test(
        lambda: Workspace(server.http),
        # Histories are short as they are, and shrinking one would take minutes.
        settings=settings(max_examples=EXAMPLES, stateful_step_count=20, phases=[Phase.generate]),
    )
