"""Builds a workspace from steps, and remembers every record that it ever held."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice

import httpx

from tests.support.events import stream, subscribe
from tests.support.team import ok
from tests.support.tools import as_response

#: Every record of a case mentions this, so one query matches them all.
TOPIC = "Harbour Plan"
_OPENING = f"The {TOPIC} 港口计划 concerns"


@dataclass(frozen=True)
class Note:
    label: str
    id: str
    owner: str
    session: str | None
    text: str
    #: An entity that only this record, and what was made from it, mention.
    entity: str
    type: str = "message"
    #: A memory's versions are notes with one id, all but the last `overridden`.
    state: str = "current"
    #: The id of what superseded, retracted or absorbed it.
    successor: str | None = None
    #: Who wrote it, if it is a correction.
    author: str | None = None
    #: A document's. Each of a case has one section.
    name: str | None = None
    #: The peer in whose profile it is, for as long as it holds.
    subject: str | None = None
    pinned: bool = False

    @property
    def is_document(self):
        return self.type == "document"

    @property
    def is_message(self):
        return self.type == "message"

    @property
    def is_memory(self):
        return self.type == "memory"

    @property
    def holds(self):
        return self.state == "current"


class World:
    """Each public method is a step that a case may take. `by` names a caller."""

    def __init__(self, team):
        self.team = team
        self.notes = {}
        self.sessions = {}  # a case's name for each, to its id: a clone's is random
        self.keys = {"admin": team.admin, "app": team.app}
        self.rights = {"admin": {}, "app": {}}
        #: For each peer, the ids of the memories that it has at some time been allowed to read.
        self.once_readable = defaultdict(set)

    def caller(self, description):
        """From `KEY [as PEER] [in SESSION]`. A key that no step made is that peer's own."""
        key, *words = description.split()
        options = dict(zip(words[::2], words[1::2], strict=True))
        if key not in self.keys:
            self.key(key, peer=key)
        client = self.keys[key]
        if peer := options.pop("as", None):
            client = client.naming(peer)
        audience = self.sessions[options.pop("in")] if "in" in options else None
        assert not options
        return Asker(client, audience, bool(self.rights[key].get("require_audience")))

    def key(self, name, **rights):
        self.keys[name], self.rights[name] = self.team.key(**rights), rights

    def subscribe(self, peer, *entities):
        subscribe(self.team.app.naming(peer), *entities)

    def session(self, name, members, **metadata):
        self.team.session(name, *members, **metadata)
        self.sessions[name] = name

    def describe(self, session, **metadata):
        ok(self.team.app.v3("PUT", self._path(session), {"metadata": metadata}))

    def join(self, session, peer):
        ok(self.team.app.v3("POST", self._path(session, "/peers"), {peer: {}}))

    def leave(self, session, peer):
        ok(self.caller(peer).client.v3("DELETE", self._path(session, "/peers"), [peer]))

    def delete_session(self, session):
        ok(self.team.app.v3("DELETE", self._path(session)))
        for note in self.notes.values():
            if not note.is_message and note.session == self.sessions[session]:
                self._change(note.label, session=None)

    def group(self, name, members):
        self.team.group(name, *members)

    def delete_group(self, name):
        ok(self.team.app.v1("DELETE", f"/groups/{name}"))

    def limit(self, peer, **limits):
        ok(self.team.app.v1("PUT", f"/peers/{peer}/access", limits))

    def say(self, label, owner, session, by="app", opening=_OPENING, **rule):
        entity, session = f"Zq{label}qz", self.sessions[session]
        text = f"{opening} {entity}."
        client = self.caller(by).client
        id_ = client.say(session, text, by=owner, entities=[TOPIC, entity], **rule)
        self.notes[label] = Note(label, id_, owner, session, text, entity)

    def state(self, label, owner, session, **rule):
        """A message that is an item of its owner's profile."""
        self.say(label, owner, session, opening=f"I love the {TOPIC} of", **rule)
        self._change(label, subject=owner)

    def put(self, label, by, replacing=None, **access):
        """A document that replaces none is named for its entity, so that the name is a trace."""
        asker, entity = self.caller(by), f"Zq{label}qz"
        name = self.notes[replacing].name if replacing else f"文档/{entity} 1.md"
        text = f"The {TOPIC} 港口计划 concerns {entity}."
        client = asker.client.heard_in(asker.audience) if asker.audience else asker.client
        made = ok(client.v1("PUT", f"/documents/{name}", {"text": text, **access}))
        assert made["outcome"] == ("replaced" if replacing else "created")
        self.notes[label] = Note(
            label, made["id"], client.peer, made["session"], text, entity, "document", name=name
        )

    def settings(self, **changed):
        ok(self.team.app.v1("PATCH", "/settings", changed))

    def remember(self, label, by, **fields):
        self._remember(label, by, f"{TOPIC} {label}", "new", fields)

    def override(self, label, old, by, **fields):
        self._remember(label, by, self.notes[old].text.split(" -> ")[0], "override", fields)
        self._change(old, state="overridden")

    def supersede(self, label, old, by, **fields):
        self._correct(label, old, by, "supersede", fields | {"supersedes": self.notes[old].id})
        self._change(old, state="superseded")

    def retract(self, label, old, by, **fields):
        self._correct(label, old, by, "new", fields | {"retracts": self.notes[old].id})
        self._change(old, state="retracted")
        self._change(label, state="note")

    def consolidate(self, label, episode, by):
        client, note = self.caller(by).client, self.notes[episode]
        ok(client.v1("POST", "/recall", {"query": note.text, "kind": "episode", "limit": 1}))
        (made,) = ok(client.v1("POST", "/maintain/consolidate", {"min_uses": 1}))["items"]
        self.notes[label] = replace(note, label=label, id=made["id"])

    def compress(self, label, episodes, by):
        entity, first = f"Zq{label}qz", self.notes[episodes[0]]
        text = f"{TOPIC} {label} -> {entity}"
        plan = {"ids": [self.notes[each].id for each in episodes], "summary": text}
        id_ = ok(self.caller(by).client.v1("POST", "/maintain/compress", plan))["id"]
        self.notes[label] = replace(first, label=label, id=id_, text=text, entity=entity)
        for episode in episodes:
            self._change(episode, state="folded", successor=id_)

    def restored(self, label):
        """Notes that the step before has unfolded it."""
        self._change(label, state="current", successor=None)

    def share(self, label, by="app", **rule):
        ok(self.caller(by).client.v1("PUT", f"/records/{self.notes[label].id}/access", rule))

    def edit(self, label, by, **metadata):
        note = self.notes[label]
        body = {"metadata": {"entities": [TOPIC, note.entity], **metadata}}
        ok(self.caller(by).client.v3("PUT", f"/sessions/{note.session}/messages/{note.id}", body))

    def erase(self, label, by="app"):
        ok(self.caller(by).client.v1("DELETE", f"/records/{self.notes[label].id}"))
        if (erased := self.notes[label]).state == "folded":
            for note in self.notes.values():
                if note.successor == erased.successor:
                    self.restored(note.label)

    def clone(self, session, name, copies, by="app"):
        """`copies` gives the label of each record that must be copied, and of its copy."""
        client = self.caller(by).client
        self.sessions[name] = ok(client.v3("POST", self._path(session, "/clone")))["id"]
        made = ok(client.v3("POST", self._path(name, "/messages/list")))["items"]
        for (source, label), message in zip(copies.items(), made, strict=True):
            note = self.notes[source]
            assert message["content"] == note.text
            self.notes[label] = replace(
                note, label=label, id=message["id"], session=self.sessions[name]
            )

    def _remember(self, label, by, subject, outcome, fields):
        """Every part of the memory holds its entity, so that a leak of any part is a trace."""
        asker, entity = self.caller(by), f"Zq{label}qz"
        text = f"{subject} -> {entity}"
        body = dict.fromkeys(("detail", "source", "verify_cmd"), entity) | fields
        body |= {"summary": text, "entities": [TOPIC, entity], "tags": [entity]}
        client = asker.client.heard_in(asker.audience) if asker.audience else asker.client
        made = ok(client.v1("POST", "/memories", body))
        assert made["outcome"] == outcome
        session = fields.get("session", asker.audience)
        self.notes[label] = Note(label, made["id"], client.peer, session, text, entity, "memory")
        stored = ok(client.v1("GET", f"/records/{made['id']}"))
        is_item = stored["kind"] != "episode" and not stored["guard_trigger"]
        self._change(label, subject=stored["about"] if is_item else None, pinned=stored["pinned"])

    def _correct(self, label, old, by, outcome, fields):
        self._remember(label, by, f"{TOPIC} {label}", outcome, fields)
        self._change(label, owner=self.notes[old].owner, author=self.notes[label].owner)
        self._change(old, successor=self.notes[label].id)

    def _change(self, label, **fields):
        self.notes[label] = replace(self.notes[label], **fields)

    def _path(self, session, rest=""):
        return f"/sessions/{self.sessions[session]}{rest}"


@dataclass(frozen=True)
class Asker:
    client: object
    audience: str | None = None
    requires_audience: bool = False

    @property
    def is_manager(self):
        return not (self.client.peer or self.audience or self.requires_audience)

    def send(self, probe, *, with_audience=True):
        client = self.client
        if self.audience and with_audience:
            client = client.heard_in(self.audience)
        method, path = probe.route.split()
        if method == "TOOL":
            return as_response(client, path.partition("/")[0], probe.body)
        url = path.replace(":path}", "}").format(workspace=client.workspace, **probe.path)
        if url.endswith("/stream") and (inbox := client.v1("GET", "/inbox")).is_success:
            with stream(client) as events:  # it never ends, so as many as the inbox has
                return httpx.Response(200, json=list(islice(events, len(inbox.json()["events"]))))
        return client.request(method, url, probe.body, params=probe.params)
