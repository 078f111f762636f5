"""The steps of a random history. Each says what the model expects, before its request is sent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

from tests.access.model import (
    Caller,
    Circle,
    Draft,
    Grant,
    Link,
    Model,
    Peer,
    Record,
    Refused,
    Rule,
    Version,
    require,
    subject_of,
)
from tests.support.team import ok

PEERS = ["ann", "bob", "cat", "dan"]
#: Every text names it, so one query finds all that a reader may have.
TOPIC = "OPS-1"
#: Of every guard.
TRIGGER = "walrus"


@dataclass
class Step:
    kind: str
    caller: Caller
    #: The method, the path below the workspace with its API's version first, and any body.
    request: tuple
    #: Given a successful response, it checks that and changes the model. It returns the record
    #: that the step was about, if any.
    then: Callable | None = None
    refusal: int | None = None


def draw(world, make):
    """`make` yields the verb, the caller and the request, and then asks the model. Unless that
    refuses, it yields the kind of step and its `then`. It may give up at any point."""
    stages = make(world)
    if (asked := next(stages, None)) is None:
        return None
    verb, caller, *request = asked
    try:
        planned = next(stages, None)
    except Refused as refused:
        kind = f"{verb} refused: {refused.why}"
        return None if caller.read_only else Step(kind, caller, request, refusal=refused.status)
    if planned and caller.read_only:  # only where nothing else stands in the way
        return Step(f"{verb} refused: read-only", caller, request, refusal=403)
    return planned and Step(planned[0], caller, request, planned[1])


class World:
    """A workspace on the server, and the model of it."""

    def __init__(self, team, random):
        self.team, self.random, self.model, self.numbers = team, random, Model(), count()
        self.peers = [Peer(name) for name in PEERS]
        self._keys, self.joined = {}, []
        ann, bob, cat, dan = self.peers
        self.sessions = [
            Circle("hall", {ann, bob, cat}),
            Circle("den", {bob, cat, dan}),
            Circle("pair", {ann, bob}, closed=True),
        ]
        self.groups = [Circle("ops", {cat, dan})]
        for session in self.sessions:
            team.session(session.name, *names(session.members), closed=session.closed)
        team.group("ops", "cat", "dan")

    def client(self, caller):
        peer, client = caller.peer, self.team.app
        if caller.operator:
            client = client.naming(peer.name)
        elif peer or caller.read_only:
            if (peer, caller.read_only) not in self._keys:
                made = self.team.key(peer=peer and peer.name, read_only=caller.read_only)
                self._keys[peer, caller.read_only] = made
            client = self._keys[peer, caller.read_only]
        return client.heard_in(caller.audience.name) if caller.audience else client

    def note_joined(self):
        latest = [record.latest for record in self.model.memories]
        ends = [end.record for each in latest for other in each.joined() for end in (each, other)]
        self.joined = [record for record in dict.fromkeys(ends) if not record.erased]

    def chance(self, share):
        return self.random.random() < share

    def some(self, items, most):
        return self.random.sample(items, self.random.randint(0, most))

    def caller(self, record=None, *, or_nobody=False):
        """Often the record's owner, or another of its readers."""
        peer = self.random.choice(self.peers)
        if record and self.chance(0.8):
            readers = [each for each in self.peers if record.latest.admits(each)]
            peer = record.owner if self.chance(0.4) else self.random.choice(readers)
        if or_nobody and self.chance(0.15):
            peer = None
        own = [each for each in self.sessions if peer in each.members or self.chance(0.2)]
        audience = self.random.choice(own) if own and self.chance(0.35) else None
        operator = bool(peer) and self.chance(0.08)
        return Caller(peer, audience, not operator and self.chance(0.06), operator)

    def memory(self):
        """Often one that is joined to another, so that steps build on each other."""
        record = self.random.choice(self.model.memories)
        if self.chance(0.5):
            record = self.random.choice(self.joined or [record])
        return record

    def grant(self, session):
        visibility = self.random.choice(["private", "workspace", "session"])
        if visibility == "session" and (session is None or session.deleted):
            visibility = "private"
        grant = Grant(visibility, session if visibility == "session" else None)
        if self.chance(0.7 if visibility == "private" else 0.15):
            peers, groups = self.some(self.peers, 2), self.some(self.groups, 1)
            return replace(grant, peers=frozenset(peers), groups=frozenset(groups))
        return grant

    def text(self, subject=None):
        number = next(self.numbers)
        return f"{subject or f'{TOPIC} part{number}a item{number}b'} -> value{number}c"

    def draft(self, grant, subject=None, *, stating=0.5):
        number = next(self.numbers)
        parts = {"tag": f"tag{number}d", "guard": f"act{number}e"}
        stated = {name: value for name, value in parts.items() if self.chance(stating)}
        editable_by = self.random.choice(["readers"] * 5 + [None] * 3 + ["owner"])
        return Draft(self.text(subject), grant, editable_by=editable_by, **stated)

    def add(self, record, id_):
        record.id = id_
        self.model.records.append(record)
        return record


def names(peers):
    return sorted(each.name for each in peers)


def fields_of(grant):
    named = {"allowed_peers": names(grant.peers), "allowed_groups": names(grant.groups)}
    return {"visibility": grant.visibility} | named


def body_of(draft):
    body = {"summary": draft.text, "kind": draft.kind, "editable_by": draft.editable_by}
    body["about"] = ""  # the model has no profiles: see test_profile_twins
    if draft.grant:
        body |= fields_of(draft.grant) | {
            "session": draft.grant.session and draft.grant.session.name
        }
    if draft.tag:
        body |= {"tags": [draft.tag], "entities": [f"Z{draft.tag}"]}
    if draft.guard:
        body |= {"guard_trigger": TRIGGER, "guard_action": draft.guard}
    return body


def role_of(caller, record):
    if caller.peer is None or (caller.operator and caller.owns(record)):
        return "a workspace key"
    if caller.owns(record):
        return "its owner"
    return "a guest" if caller.peer.guest else "a teammate"


def stateable(grant):
    """None if it names what has been deleted."""
    circles = [*grant.groups, *filter(None, [grant.session])]
    gone = any(each.deleted for each in circles) or not all(peer.name for peer in grant.peers)
    return None if gone else grant


def still_readable(response):
    return set(filter(None, response.headers.get("Sinan-Still-Readable", "").split(", ")))


APP = Caller(None)


def say(world):
    session, peer, text = (
        world.random.choice(world.sessions),
        world.random.choice(world.peers),
        world.text(),
    )
    caller, grant = Caller(peer, read_only=world.chance(0.05)), world.grant(session)
    body = {"messages": [{"peer_id": peer.name, "content": text, "metadata": fields_of(grant)}]}
    yield "say", caller, "POST", f"v3/sessions/{session.name}/messages", body
    require(peer in session.members, 403, "not a member")
    record = Record("message", peer, [Version(text, Rule(grant), peer, session)])
    yield f"say, {grant.visibility}", lambda answer: world.add(record, answer.json()[0]["id"])


def remember(world):
    """Under a new subject or a known one, and often under the rule of a known memory."""
    like = world.memory() if world.model.memories and world.chance(0.7) else None
    caller = world.caller(like)
    grant = world.grant(world.random.choice(world.sessions)) if world.chance(0.7) else None
    if like and world.chance(0.8):
        grant = stateable(like.latest.rule.grant)
    is_fact = like and {version.kind for version in like.versions} == {"semantic"}
    subject = subject_of(like.latest) if is_fact and world.chance(0.7) else None
    draft = world.draft(grant, subject, stating=0.3 if subject else 0.8)
    yield "remember", caller, "POST", "v1/memories", body_of(draft)
    new, rivals = world.model.plan_memory(caller, draft)

    def then(answer):
        made = answer.json()
        assert {near["id"] for near in made["neighbours"]} <= {
            r.id for r in world.model.shown(caller)
        }
        if not rivals:
            assert (made["outcome"], made["version"]) == ("new", 1)
            return world.add(Record("memory", caller.peer, [new]), made["id"])
        (record,) = rivals
        number = len(record.history(caller)) + 1
        assert (made["outcome"], made["id"], made["version"]) == ("override", record.id, number)
        new.record = record
        record.versions.append(new)
        return record

    if len(rivals) == 1:
        yield "override" + ", inheriting" * bool(new.tags_from and new.guard_from), then
    elif subject and not rivals:
        yield "remember beside a memory that it may not override", then
    elif not rivals:
        where = (
            " under an audience"
            if caller.audience and not grant
            else f", {new.rule.grant.visibility}"
        )
        yield "remember as a guest" if caller.peer.guest else f"remember{where}", then


def remember_episodes(world):
    caller, grant = (
        Caller(world.random.choice(world.peers)),
        world.grant(world.random.choice(world.sessions)),
    )
    drafts = [replace(world.draft(grant), kind="episode") for _ in range(3)]
    drafts[1:] = [replace(draft, guard=None) for draft in drafts[1:]]
    yield "remember", caller, "POST", "v1/memories/batch", {"memories": [*map(body_of, drafts)]}
    planned = [world.model.plan_memory(caller, draft)[0] for draft in drafts]

    def then(answer):
        for new, made in zip(planned, answer.json()["items"], strict=True):
            record = world.add(Record("memory", caller.peer, [new]), made["id"])
        return record

    yield "remember episodes", then


def correct(world):
    editable = [r for r in world.model.memories if r.latest.editable_by == "readers"]
    widest = [r for r in editable if r.latest.rule == Rule(Grant("workspace"))][-3:]
    record = world.random.choice(widest) if widest and world.chance(0.4) else world.memory()
    caller, old = world.caller(record), record.latest
    verb, how = world.random.choice([("supersede", "superseded"), ("retract", "retracted")])
    stated = [stateable(old.rule.grant), world.grant(world.random.choice(world.sessions))]
    draft = world.draft(world.random.choice([None, None, *stated]), stating=0.3)
    yield "correct", caller, "POST", "v1/memories", body_of(draft) | {f"{verb}s": record.id}
    new, link = world.model.plan_correction(caller, draft, record, how)

    def then(answer):
        assert answer.json()[how] == [record.id]
        old.links.append(link)
        return world.add(new, answer.json()["id"])

    role = role_of(caller, record)
    if new.owner is not record.owner:
        role = "a teammate under an audience"
    elif role == "its owner" and new.latest.rule != old.rule:
        hides = any(old.admits(peer) and not new.latest.admits(peer) for peer in world.peers)
        role += ", for fewer readers" if hides else ", for more readers"
    yield f"{verb} as {role}", then


def merge(world):
    survivor = world.memory()
    caller, others = world.caller(survivor), [r for r in world.model.memories if r is not survivor]
    alike = [
        r for r in others if (r.owner, r.latest.rule) == (survivor.owner, survivor.latest.rule)
    ]
    if others:
        duplicate = world.random.choice(alike if alike and world.chance(0.8) else others)
        body = {"ids": [duplicate.id], "into": survivor.id, "dry_run": False}
        yield "merge", caller, "POST", "v1/maintain/merge", body
        folds = world.model.plan_merge(caller, duplicate, survivor)

        def then(answer):
            assert answer.json()["folded"] == [duplicate.id] * folds
            if folds:
                world.model.merge(duplicate, survivor)
            return survivor

        yield "merge" if folds else "merge, blocked", then


def compress(world):
    episodes = [record for record in world.model.memories if record.latest.kind == "episode"]
    if len(episodes) >= 3:
        start = -3 if world.chance(0.5) else world.random.randrange(len(episodes) - 2)
        group, text = episodes[start:][:3], world.text()
        caller, ids = world.caller(group[0]), [record.id for record in group]
        yield "compress", caller, "POST", "v1/maintain/compress", {"ids": ids, "summary": text}
        summary = world.model.plan_summary(caller, group, text)

        def then(answer):
            for record in group:
                record.latest.links.append(Link("compressed", summary.latest))
            return world.add(summary, answer.json()["id"])

        yield "compress", then


def restore(world):
    record, keeps = world.memory(), world.chance(0.3)
    caller = world.caller(record, or_nobody=True)
    yield "restore", caller, "POST", f"v1/memories/{record.id}/restore", {"keep_successor": keeps}
    planned, state = world.model.plan_restore(caller, record, keeps), record.state(caller)

    def then(answer):
        if state == "current":
            planned.record = record
            record.versions.append(planned)
        else:
            assert answer.json()["superseded"] == ([planned.id] if planned else [])
            world.model.reinstate(caller, record, planned)
        assert answer.json()["version"] == len(record.history(caller))
        return record

    what = "an earlier version" if state == "current" else f"what is {state}"
    yield "restore " + (what if caller.owns(record) else f"as {role_of(caller, record)}"), then


def _managed(world):
    record = world.memory() if world.chance(0.8) else world.random.choice(world.model.records)
    return record, world.caller(record, or_nobody=True), world.chance(0.4)


def _reach(world, caller, record, related, with_lineage):
    """What else a change of the record bears on."""
    memories = world.model.memories
    if with_lineage and related:
        return "a lineage" if all(map(caller.owns, related)) else "a lineage with a teammate's part"
    if any(other.links_to([record], "merged") for other in memories):
        return "a survivor"
    if any(source.record is record for other in memories for source in other.sources):
        return "a source"
    if record.sources:
        return "a summary"
    if len(record.versions) > 1:
        return "a memory with versions"
    return "one of a lineage" if related else f"a {record.type}"


def change_access(world):
    record, caller, with_lineage = _managed(world)
    old = record.latest.rule
    grant = world.grant(old.grant.session or record.latest.session)
    path = f"v1/records/{record.id}/access?lineage={with_lineage}"
    yield "share", caller, "PUT", path, fields_of(grant)
    related = world.model.plan_managing(caller, record)

    def then(answer):
        world.model.share(record, grant)
        staying = set()
        for other in related:
            if Rule(grant).includes(other.latest.rule):
                continue
            if with_lineage and caller.owns(other):
                world.model.narrow(other, grant)
            else:
                staying.add(other.id)
        assert still_readable(answer) == staying
        return record

    owner = record.owner
    loses = any(record.latest.admits(p) and not grant.admits(p, owner) for p in world.peers)
    direction = "narrow" if loses else "widen"
    if grant != old.grant:
        yield f"{direction} {_reach(world, caller, record, related, with_lineage)}", then


def erase(world):
    record, caller, with_lineage = _managed(world)
    yield "erase", caller, "DELETE", f"v1/records/{record.id}?lineage={with_lineage}"
    related = world.model.plan_managing(caller, record)

    def then(answer):
        world.model.erase([record, *(r for r in related if with_lineage and caller.owns(r))])
        assert still_readable(answer) == {other.id for other in related if not other.erased}

    yield f"erase {_reach(world, caller, record, related, with_lineage)}", then


def join_or_leave(world):
    session, peer = world.random.choice(world.sessions), world.random.choice(world.peers)
    path, caller = f"v3/sessions/{session.name}/peers", Caller(peer)
    if peer in session.members:
        yield "leave", caller, "DELETE", path, [peer.name]
        yield "leave", lambda _: session.members.remove(peer)
    else:
        caller = world.random.choice([caller, APP])
        yield "join", caller, "POST", path, {peer.name: {}}
        require(caller is APP, 403, "only for a workspace key")
        yield "join", lambda _: session.members.add(peer)


def open_or_close(world):
    session = world.random.choice(world.sessions)
    yield (
        "",
        APP,
        "PUT",
        f"v3/sessions/{session.name}",
        {"metadata": {"closed": not session.closed}},
    )
    yield "open or close a session", lambda _: setattr(session, "closed", not session.closed)


def set_group(world):
    (group,), members = world.groups, set(world.some(world.peers, 3))
    yield "", APP, "PUT", f"v1/groups/{group.name}", {"members": names(members)}
    yield "change a group", lambda _: setattr(group, "members", members)


def delete_circle_and_reuse_its_name(world):
    what, circles = world.random.choice([("session", world.sessions), ("group", world.groups)])
    old, members = world.random.choice(circles), set(world.random.sample(world.peers, 3))
    yield "", APP, "DELETE", f"{'v3' if what == 'session' else 'v1'}/{what}s/{old.name}"

    def then(_):
        old.members, old.deleted = set(), True
        said = [r for r in world.model.records if r.type == "message" and r.latest.session is old]
        world.model.erase(said)
        world.model.strike(old)
        circles[circles.index(old)] = Circle(old.name, members)
        getattr(world.team, what)(old.name, *names(members))

    yield f"delete a {what}", then


def limit_peer(world):
    """One peer at a time is a guest, and one is quarantined."""
    limit = world.random.choice(["guest", "quarantined"])
    correctors = [r.latest.author for r in world.model.memories if r.latest.author is not r.owner]
    peer = world.random.choice(world.peers + [peer for peer in correctors if peer.name] * 2)
    peer = next((each for each in world.peers if getattr(each, limit)), peer)
    on = not getattr(peer, limit)
    yield "", APP, "PUT", f"v1/peers/{peer.name}/access", {limit: on}
    if limit == "guest":
        kind = "make a guest" if on else "make a guest a member"
    elif on:
        kind = "quarantine a teammate who corrected" if peer in correctors else "quarantine"
    else:
        kind = "lift a quarantine"
    yield kind, lambda _: setattr(peer, limit, on)


def erase_person_and_reuse_the_name(world):
    gone, heir = world.random.sample(world.peers, 2)
    heir = heir if world.chance(0.5) else None
    body = {"dry_run": False, "transfer_to": heir and heir.name}
    yield "", APP, "POST", f"v1/peers/{gone.name}/erase", body

    def then(_):
        name, place = gone.name, world.peers.index(gone)
        for circle in world.sessions + world.groups:
            circle.members.discard(gone)
        world.model.erase_person(gone, heir, set(world.peers) - {gone})
        world.peers[place] = namesake = Peer(name)
        session = world.random.choice(world.sessions)
        ok(world.team.app.v3("POST", f"/sessions/{session.name}/peers", {name: {}}))
        session.members.add(namesake)

    if sum(record.owner is gone for record in world.model.memories) > 3:
        yield "erase a person" + " with an heir" * bool(heir), then


#: Those with many kinds are drawn more often.
STEPS = [
    *(say, remember_episodes, merge, compress, limit_peer, join_or_leave, open_or_close, set_group),
    *(delete_circle_and_reuse_its_name, erase_person_and_reuse_the_name),
    *(remember, restore, erase) * 2,
    *(correct, change_access) * 4,
]
