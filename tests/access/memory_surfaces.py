"""The surfaces of the memory routes. Most have probes only in a scene that holds a memory."""

from collections import Counter
from datetime import UTC, datetime

from tests.access.surfaces import V1, Probe, by_id, surface
from tests.access.world import TOPIC

#: A rule that no memory of a case has, so a write under it changes none of them.
APART = {"allowed_peers": ["nobody"]}


def current(note):
    return note.is_memory and note.holds


def same(found, notes):
    assert sorted((m["id"], m["text"]) for m in found) == sorted((n.id, n.text) for n in notes)


def among(found, notes):
    assert {(m["id"], m["text"]) for m in found if m} <= {(n.id, n.text) for n in notes}


def state_of(note, readable):
    retired = note.state in ("superseded", "retracted")
    return "withdrawn" if retired and note.successor not in {n.id for n in readable} else note.state


def maintain(action):
    def register(make):
        return surface(f"POST {V1}/maintain/{action}")(lambda s: make(s) if s.memories else [])

    return register


def neighbours(found, notes):
    assert (found["outcome"], found["version"]) == ("new", 1)
    assert len(found["neighbours"]) == min(3, len(notes))
    among(found["neighbours"] + found["may_replace"], notes)


def rival_of(note):
    return {"summary": f"{note.text.split(' -> ')[0]} -> something else"} | APART


@surface(f"POST {V1}/memories")
def remember(scene):
    for note in scene.memories:
        yield Probe(neighbours, rival_of(note), scope=current, needs_peer=True, remembers=True)
        for field in ("supersedes", "retracts"):
            body = rival_of(note) | {field: note.id}
            yield by_id(note, None, body=body, changes=True, needs_peer=True, remembers=True)


@surface(f"POST {V1}/memories/batch")
def remember_batch(scene):
    def check(found, notes):
        neighbours(*found["items"], notes)

    for note in scene.memories[:1]:
        body = {"memories": [rival_of(note)]}
        yield Probe(check, body, scope=current, needs_peer=True, remembers=True)


@surface(f"GET {V1}/memories")
def memory_list(scene):
    def check(found, notes):
        same(found["items"], notes)
        assert found["total"] == len(notes)

    yield Probe(check, scope=current)


@surface(f"POST {V1}/recall")
def recall(scene):
    def check(found, notes):
        assert {hit["text"] for hit in found["hits"]} == {note.text for note in notes}
        assert found["eligible"] == len(notes)

    body = {"query": scene.queries[0], "limit": scene.limit, "reinforce": False}
    yield Probe(check, body)
    for peer in scene.subjects:
        yield Probe(
            check,
            body | {"about": peer},
            scope=lambda n, p=peer: n.holds and p == (n.owner if n.is_message else n.subject),
        )
    if scene.memories:
        body = body | {"include_demoted": True, "as_of": datetime.now(UTC).isoformat()}
        yield Probe(check, body, scope=lambda note: note.holds or note.state == "folded")
        yield Probe(None, body | {"as_of": "2024-01-15T00:00:00Z"})


@surface(f"POST {V1}/verify")
def verify(scene):
    def verdict_on(claim):
        def check(found, notes):
            states = {state_of(n, notes) for n in notes if n.is_memory and n.text == claim}
            assert (found["verdict"] == "substantiated") == ("current" in states)
            if "current" not in states and states & {"overridden", "superseded"}:
                assert found["verdict"] == "contradicted"
            lists = ("contradicting", "newer_related", "superseded_matches", "mentioned_in")
            among(found["evidence"], notes)
            among([found["support"], found["closest"]], notes)
            among([each for name in lists for each in found[name]], notes)

        return check

    yield Probe(verdict_on(None), {"claim": scene.queries[0]}, scope=lambda note: True)
    for note in scene.notes:
        if note.is_memory:
            yield Probe(verdict_on(note.text), {"claim": note.text}, scope=lambda note: True)


@maintain("list")
def every_state(scene):
    def check(found, notes):
        states = {each["id"]: each["state"] for each in found["items"]}
        assert states == {note.id: state_of(note, notes) for note in notes}

    yield Probe(check, {}, scope=lambda note: note in scene.memories)


@maintain("history")
def history(scene):
    def check(found, notes):
        assert [(m["version"], m["text"]) for m in found["items"]] == [
            (version, note.text) for version, note in enumerate(notes, 1)
        ]

    for note in scene.memories:
        yield by_id(note, check, body={"id": note.id}, scope=lambda n, id_=note.id: n.id == id_)


def counted(found, notes):
    assert found["total"] == sum(note.holds for note in notes)
    assert Counter(found["by_state"]) == Counter(state_of(note, notes) for note in notes)


@maintain("stats")
def stats(scene):
    yield Probe(counted, scope=lambda note: note.is_memory)


@maintain("status")
def status(scene):
    yield Probe(lambda got, notes: counted(got["memories"], notes), scope=lambda n: n.is_memory)


@maintain("override-audit")
def override_audit(scene):
    def check(found, notes):
        replaced = [n for n in notes if state_of(n, notes) in ("overridden", "superseded")]
        same([each["old"] for each in found["items"]], replaced)
        among([each["new"] for each in found["items"]], notes)

    yield Probe(check, {"below": 1}, scope=lambda note: note.is_memory)


@maintain("duplicates")
def duplicates(scene):
    def check(found, notes):
        copies = Counter(note.text for note in notes)
        repeated = [note for note in notes if copies[note.text] > 1]
        same([each for group in found["groups"] for each in group["members"]], repeated)
        assert found["examined"] == len(notes)

    yield Probe(check, scope=current)


@maintain("compress")
def compress(scene):
    yield Probe(None, {}, needs_peer=True)
    yield from _changes(scene, lambda id_: {"ids": [id_], "summary": TOPIC}, needs_peer=True)


@maintain("consolidate")
def consolidate(scene):
    yield Probe(None, {"min_uses": 1, "dry_run": True}, needs_peer=True)


@maintain("forget")
def forget(scene):
    yield Probe(None, {}, needs_peer=True)


@maintain("prune")
def prune(scene):
    yield Probe(None)


def _changes(scene, body_for, **rest):
    return [by_id(n, None, body=body_for(n.id), changes=True, **rest) for n in scene.memories]


maintain("merge")(lambda s: _changes(s, lambda id_: {"ids": [id_]}, needs_peer=True))
maintain("undemote")(lambda s: _changes(s, lambda id_: {"ids": [id_]}, needs_peer=True))
maintain("delete")(lambda s: _changes(s, lambda id_: {"id": id_}, manages=True))
