"""Every way of reading records. The access cases and the twin stores both run all of them.

To add one, write a function that yields a `Probe` for each request worth making, and name its
route with `@surface`. A probe's `check` is given the answer and the notes in the probe's scope
that the caller may read, and asserts that the answer shows exactly those. That hidden notes leave
no trace is checked for it.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from tests.access.world import Note

V1 = "/v1/workspaces/{workspace}"
V3 = "/v3/workspaces/{workspace}"
#: In place of a method, for an MCP tool.
TOOL = "TOOL"
SURFACES = {}


@dataclass(frozen=True)
class Scene:
    notes: list[Note]
    sessions: list[str]
    queries: list[str]
    limit: int = 100
    tokens: int = 20_000

    @property
    def owners(self):
        return sorted({note.owner for note in self.notes})

    @property
    def subjects(self):
        return sorted({note.subject for note in self.notes if note.subject})

    @property
    def records(self):
        """Those that an id leads to."""
        return [note for note in self.notes if note.state != "overridden"]

    @property
    def memories(self):
        return [note for note in self.records if note.is_memory]

    @property
    def documents(self):
        return [note for note in self.notes if note.is_document]


@dataclass(frozen=True)
class Probe:
    #: None for a route that shows no record to anyone.
    check: Callable | None
    body: object = None
    path: dict = field(default_factory=dict)
    params: dict | None = None
    scope: Callable = lambda note: note.holds
    #: The one record that it asks for, by id.
    about: Note | None = None
    #: Only for the record's owner or a workspace key.
    manages: bool = False
    #: It would change a record that it found, so it is sent only for hidden ones.
    changes: bool = False
    #: A key that names no peer is refused.
    needs_peer: bool = False
    #: It stores a memory, which is erased again afterwards.
    remembers: bool = False
    #: It may name, by its id alone, a memory that the caller could once read.
    withdraws: bool = False
    route: str = ""


def surface(route):
    return lambda make: SURFACES.setdefault(route, make)


def probes(scene):
    found = [replace(one, route=route) for route, make in SURFACES.items() for one in make(scene)]
    return [_messages_only(one) if V3 in one.route else one for one in found]


def _messages_only(probe):
    """To /v3 a memory is never there, whoever asks."""
    return replace(probe, scope=lambda note: note.is_message and probe.scope(note))


def messages(found, notes):
    assert sorted((m["id"], m["content"]) for m in found) == sorted((n.id, n.text) for n in notes)


def page(found, notes):
    assert [m["id"] for m in found["items"]] == [note.id for note in notes]
    assert found["total"] == len(notes)


def in_session(session, check, **rest):
    return Probe(check, path={"session": session}, scope=lambda n: n.session == session, **rest)


def by_id(note, check, **rest):
    path = {"record": note.id, "message": note.id, "session": note.session or "room"}
    rest = {"scope": lambda other: other == note} | rest
    return Probe(check, path=path, about=note, **rest)


@surface(f"POST {V3}/search")
def workspace_search(scene):
    for query in scene.queries:
        yield Probe(messages, {"query": query, "limit": scene.limit})
    body = {"query": "unmatched", "limit": scene.limit}
    yield Probe(messages, body | {"filters": {"created_at": {"gte": "2000-01-01T00:00:00Z"}}})


@surface(f"POST {V3}/sessions/{{session}}/search")
def session_search(scene):
    for session in scene.sessions:
        yield in_session(session, messages, body={"query": scene.queries[0], "limit": scene.limit})


@surface(f"POST {V3}/peers/{{peer}}/search")
def peer_search(scene):
    body = {"query": scene.queries[-1], "limit": scene.limit}
    for peer in scene.owners:
        yield Probe(messages, body, {"peer": peer}, scope=lambda n, peer=peer: n.owner == peer)


@surface(f"POST {V3}/sessions/{{session}}/messages/list")
def message_list(scene):
    for session in scene.sessions:
        yield in_session(session, page, params={"size": scene.limit})


@surface(f"GET {V3}/sessions/{{session}}/context")
def session_context(scene):
    # Naming a perspective must unlock nothing.
    params = {"tokens": scene.tokens, "peer_target": "bob", "peer_perspective": "alice"}
    for session in scene.sessions:
        yield in_session(session, lambda got, n: messages(got["messages"], n), params=params)


@surface(f"GET {V3}/sessions/{{session}}/messages/{{message}}")
def one_message(scene):
    for note in scene.records:
        yield by_id(note, lambda found, notes: messages([found], notes))


@surface(f"GET {V1}/records/{{record}}")
def one_record(scene):
    def check(found, notes):
        (note,) = notes
        assert (found["id"], found["text"], found["owner_peer"]) == (note.id, note.text, note.owner)
        assert note.entity in found["entities"]
        assert found["type"] == note.type

    for note in scene.records:
        yield by_id(note, check)


@surface(f"GET {V1}/records/{{record}}/readers")
def readers(scene):
    def check(found, notes):
        assert {"peer": notes[0].owner, "reason": "owner"} in found["items"]

    for note in scene.records:
        yield by_id(note, check, manages=True)


@surface(f"GET {V1}/records/{{record}}/access")
def decision(scene):
    def check(found, notes):
        assert found == {"allowed": True, "reason": "owner"}

    for note in scene.records:
        yield by_id(note, check, manages=True, params={"peer": note.owner})


@surface(f"GET {V1}/entities")
def entities(scene):
    def check(found, notes):
        counts = {item["name"]: item["count"] for item in found["items"]}
        assert Counter(note.entity for note in notes).items() <= counts.items()
        assert max(counts.values(), default=0) == len(notes)
        assert found["total"] == len(counts)

    yield Probe(check, params={"size": scene.limit})


@surface(f"POST {V1}/route")
def route(scene):
    def check(found, notes):
        said_in = [note.session for note in notes if note.is_message]
        authors = [note.author or note.owner for note in notes]
        for leads, places in (("sessions", said_in), ("peers", authors)):
            counts = {lead["id"]: lead["records"] for lead in found[leads]}
            assert counts == Counter(places)

    for query in scene.queries:
        yield Probe(check, {"query": query})


@surface(f"POST {V1}/context")
def context(scene):
    def check(found, notes):
        # A clone's text is given once.
        assert {block["text"] for block in found["blocks"]} == {note.text for note in notes}
        assert all(note.entity in found["text"] for note in notes)

    for query in scene.queries:
        yield Probe(check, {"query": query, "tokens": scene.tokens})
    for note in scene.memories:
        # Too unlike it for the digest, and near enough for the low-confidence line.
        yield Probe(None, {"query": f"{note.entity} walrus pelican quartz meadow violin"})

    def brought_along(found, notes):
        unasked = [b for b in found["blocks"] if b["in_profile"] or b["type"] == "memory"]
        assert {block["text"] for block in unasked} == {note.text for note in notes}

    for peer in scene.subjects:
        body = {"query": "walrus", "tokens": scene.tokens, "about": peer}
        yield Probe(
            brought_along,
            body,
            scope=lambda n, p=peer: n.holds and (n.subject == p or (n.pinned and not n.subject)),
        )


def _change(scene, **rest):
    """A write by id reads too: its refusal must not tell hidden from missing."""
    return [by_id(note, None, changes=True, **rest) for note in scene.records]


surface(f"DELETE {V1}/records/{{record}}")(partial(_change, manages=True))
surface(f"PUT {V1}/records/{{record}}/access")(
    partial(_change, manages=True, body={"visibility": "workspace"})
)
surface(f"PUT {V3}/sessions/{{session}}/messages/{{message}}")(
    partial(_change, body={"metadata": {"visibility": "workspace"}})
)


@surface(f"POST {V3}/peers/list")
@surface(f"POST {V3}/sessions/list")
def directory(scene):
    yield Probe(None)
