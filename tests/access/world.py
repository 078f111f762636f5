"""Builds a workspace from steps, and remembers every record that it ever held."""

from dataclasses import dataclass, replace

from tests.support.team import ok

#: Every record of a case mentions this, so one query matches them all.
TOPIC = "Harbour Plan"


@dataclass(frozen=True)
class Note:
    label: str
    id: str
    owner: str
    session: str
    text: str
    #: An entity that only this record and its clones mention.
    entity: str


class World:
    """Each public method is a step that a case may take. `by` names a caller."""

    def __init__(self, team):
        self.team = team
        self.notes = {}
        self.sessions = {}  # a case's name for each, to its id: a clone's is random
        self.keys = {"admin": team.admin, "app": team.app}
        self.rights = {"admin": {}, "app": {}}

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

    def group(self, name, members):
        self.team.group(name, *members)

    def delete_group(self, name):
        ok(self.team.app.v1("DELETE", f"/groups/{name}"))

    def limit(self, peer, **limits):
        ok(self.team.app.v1("PUT", f"/peers/{peer}/access", limits))

    def say(self, label, owner, session, by="app", **rule):
        entity, session = f"Zq{label}qz", self.sessions[session]
        text = f"The {TOPIC} 港口计划 concerns {entity}."
        client = self.caller(by).client
        id_ = client.say(session, text, by=owner, entities=[TOPIC, entity], **rule)
        self.notes[label] = Note(label, id_, owner, session, text, entity)

    def share(self, label, by="app", **rule):
        ok(self.caller(by).client.v1("PUT", f"/records/{self.notes[label].id}/access", rule))

    def edit(self, label, by, **metadata):
        note = self.notes[label]
        body = {"metadata": {"entities": [TOPIC, note.entity], **metadata}}
        ok(self.caller(by).client.v3("PUT", f"/sessions/{note.session}/messages/{note.id}", body))

    def erase(self, label, by="app"):
        ok(self.caller(by).client.v1("DELETE", f"/records/{self.notes[label].id}"))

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
        url = path.format(workspace=client.workspace, **probe.path)
        return client.request(method, url, probe.body, params=probe.params)
