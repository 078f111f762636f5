"""Reads the cases in `routes.yaml`, makes what they act on, and runs them."""

import re
import uuid
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import yaml

from tests.access.surfaces import V1, V3
from tests.memory.agents import age, maintain, recall, remember
from tests.support.contents import contents
from tests.support.events import subscribe
from tests.support.team import Team, ok
from tests.support.tools import as_response

TABLE = yaml.safe_load(Path(__file__).with_name("routes.yaml").read_text(encoding="utf-8"))
_NAME = re.compile(r"\{(\w+)[^}]*\}")


def spread(listed):
    return [listed] if isinstance(listed, str) else [x for each in listed for x in spread(each)]


def in_full(route):
    return route.replace(" V1", f" {V1}").replace(" V3", f" {V3}")


@dataclass(frozen=True)
class Case:
    route: str
    may: list = ()
    hidden: list = ()
    status: int = 200
    idle: bool = False
    tool: str | None = None
    given: str | None = None
    body: object = None
    form: dict | None = None
    #: What stands for a parameter of the path, if not the thing of its own name.
    path: dict = field(default_factory=dict)

    @property
    def acting(self):
        return [] if self.idle else spread(self.may)

    def check(self, caller, answer):
        refusal = 404 if caller in spread(self.hidden) else 403
        expected = self.status if caller in spread(self.may) else refusal
        assert (200 if answer.is_success else answer.status_code) == expected, (caller, answer.text)

    def prepared(self, fill):
        """A function that sends it for a client, by its route or else by its tool."""
        method, path = self.route.split()
        named = {name: fill(self.path.get(name, f"{{{name}}}")) for name in _NAME.findall(path)}
        url, body = _NAME.sub(lambda match: named[match[1]], path), fill(self.body)

        def send(client, by_tool=False):
            if by_tool:
                key = "name" if "/documents/" in path else "id"
                ids = {n if n == "peer" else key: v for n, v in named.items() if n != "workspace"}
                action = {"action": path.rpartition("/")[2]} if "/maintain/" in path else {}
                action |= {"forget": True} if "/profile/" in path and not body else {}
                return as_response(client, self.tool, ids | action | (body or {}))
            if self.form:
                files = {"file": ("note.txt", b"hello", "text/plain")}
                return client.request(method, url, data=self.form, files=files)
            return client.request(method, url, body)

        return send


def cases(section):
    found = []
    for route, rows in TABLE[section].items():
        for row in rows if isinstance(rows, list) else [rows]:
            path = {name: row[name] for name in _NAME.findall(route) if name in row}
            rest = {name: value for name, value in row.items() if name not in path}
            rest.setdefault("idle", section.endswith("reads"))
            found.append(Case(in_full(route), path=path, **rest))
    return found


class Callers:
    """A workspace with the keys of `routes.yaml`. `settle` waits for its server's workers."""

    def __init__(self, server, settle=lambda team: None):
        self.server, self.team = server, (team := Team(server.http))
        self.settle = lambda: settle(team)
        self.keys = {name: team.key(**rights) for name, rights in TABLE["keys"].items()}
        self.keys |= {"admin": team.admin, "app": team.app}
        for peer, limits in TABLE["limits"].items():
            ok(team.app.v1("PUT", f"/peers/{peer}/access", limits))
        team.session("lobby", "alice")

    def client(self, caller, things):
        key, _, audience = caller.partition(" in ")
        key, _, peer = key.partition(" as ")
        client = self.keys[key].naming(peer) if peer else self.keys[key]
        if audience:
            client = client.heard_in(things.session if audience == "room" else audience)
        return client

    def check(self, case, by_tool=False):
        """Tries all the callers that must change nothing, and then the first that must."""
        things = Things(self)
        send = case.prepared(things.fill)
        if case.given:
            getattr(things, case.given)()
        clients = {caller: self.client(caller, things) for caller in spread(TABLE["callers"])}
        self.settle()
        before = contents(self.server)
        for caller in clients:
            if caller not in case.acting:
                case.check(caller, send(clients[caller], by_tool))
        assert contents(self.server) ^ before == set()
        for caller in case.acting[:1]:
            case.check(caller, send(clients[caller], by_tool))
            assert contents(self.server) != before

    def check_the_rest(self, case, by_tool=False):
        """The other callers that may act, each on new things."""
        for caller in case.acting[1:]:
            things = Things(self)
            case.check(caller, case.prepared(things.fill)(self.client(caller, things), by_tool))


def _word():
    return f"w{uuid.uuid4().hex[:12]}"


class Things:
    """What a case acts on. Each is made when it is first named."""

    peer = "alice"

    def __init__(self, callers):
        self._callers, self._team, self._alice = callers, callers.team, callers.keys["alice"]
        self.workspace, self.new = callers.team.workspace, _word()

    def fill(self, value):
        if isinstance(value, dict):
            return {name: self.fill(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(self.fill, value))
        if isinstance(value, str) and (whole := _NAME.fullmatch(value)):
            return getattr(self, whole[1])
        return value.format(new=self.new) if isinstance(value, str) else value

    @cached_property
    def session(self):
        body = {"id": _word(), "peers": {peer: {} for peer in TABLE["members"]}}
        return ok(self._callers.keys["maker"].v3("POST", "/sessions", body))["id"]

    @cached_property
    def message(self):
        return self._alice.say(self.session, "hello")

    @property
    def record(self):
        return self.message

    @cached_property
    def memory(self):
        return self._memory()

    @cached_property
    def editable(self):
        return self._memory(editable_by="readers")

    @cached_property
    def item(self):
        return self._statement(self.session)

    @cached_property
    def about_bob(self):
        return self._memory(about="bob", editable_by="readers")

    @cached_property
    def chat(self):
        self._team.session(name := _word(), "alice", "bob", closed=True)
        return name

    @cached_property
    def item_in_chat(self):
        return self._statement(self.chat)

    @cached_property
    def about_bob_in_chat(self):
        return remember(self._alice.heard_in(self.chat), _word())["id"]

    @cached_property
    def document(self):
        body = {"text": "# One\na\n# Two\nb", "session": self.session, "visibility": "session"}
        return ok(self._alice.v1("PUT", f"/documents/{_word()}", body))["name"]

    @cached_property
    def section(self):
        return ok(self._alice.v1("GET", f"/documents/{self.document}"))["sections"][1]["id"]

    @cached_property
    def teammates(self):
        """Bob's, which alice may read but not correct."""
        rule = {"session": self.session, "visibility": "session"}
        return remember(self._callers.keys["bob"], _word(), **rule)["id"]

    @cached_property
    def retracted(self):
        remember(self._alice, "A mistake", retracts=self.memory)
        return self.memory

    @cached_property
    def retracted_editable(self):
        remember(self._alice, "A mistake", retracts=self.editable)
        return self.editable

    @cached_property
    def folded(self):
        maintain(self._alice, "merge", ids=[self.editable], into=self.memory, dry_run=False)
        return self.editable

    @cached_property
    def episodes(self):
        return [self._memory(kind="episode") for _ in range(3)]

    @cached_property
    def subscription(self):
        return subscribe(self._alice, _word())["id"]

    @cached_property
    def conclusion(self):
        body = {"conclusions": [{"content": _word(), "observer_id": "alice", "observed_id": "bob"}]}
        return ok(self._alice.v3("POST", "/conclusions", body))[0]["id"]

    @cached_property
    def key(self):
        return self._team.key().key_id

    @cached_property
    def leaver(self):
        return self._team.key(peer=_word()).peer

    @cached_property
    def group(self):
        self._team.group(name := _word())
        return name

    @cached_property
    def scope(self):
        ok(
            self._team.app.v3(
                "POST", "/sessions", {"id": self.session, "scopes": [name := _word()]}
            )
        )
        return name

    @cached_property
    def name(self):
        ok(self._team.app.v1("PUT", f"/entities/{(name := _word())}", {"aliases": []}))
        return name

    def used(self):
        made = remember(self._alice, word := _word(), kind="episode")
        recall(self._alice, word)
        return made["id"]

    def used_up(self):
        remember(self._alice, "A mistake", retracts=self.used())

    def faded(self):
        age(self._callers.server, remember(self._alice, _word(), importance=0.1), 400)

    def _statement(self, session):
        return self._alice.say(session, f"I love {_word()}.") + ":0"

    def _memory(self, **fields):
        rule = {"session": self.session, "visibility": "session"}
        return remember(self._alice, _word(), **rule, **fields)["id"]
