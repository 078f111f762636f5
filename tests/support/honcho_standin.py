"""A stand-in for Honcho v3.0.12 and the scopes of its successor, with its awkward habits.

Posting joins the author and makes whatever is missing; writes are not idempotent; nobody is ever
forgotten; deletion is asynchronous, and leaves cards and dream conclusions behind. Its "LLM"
repeats each word that starts with MARK. The contract tests hold it to the real server.
"""

import re
import threading
import time
import uuid
from collections import defaultdict

import httpx

from tests.support.honcho_deriver import Deriver
from tests.support.honcho_scopes import Scopes
from tests.support.honcho_state import (
    FIELDS,
    ROUTES,
    Session,
    Status,
    W,
    Workspace,
    checked,
    page,
    route,
)


class StandIn(Deriver, Scopes, httpx.BaseTransport):
    def __init__(self):
        self.workspaces = defaultdict(Workspace)
        self.deletions = []
        self.deriver_runs = True
        self.in_progress = 0
        #: Seconds that a request takes, by a part of its path, such as `/chat` or `/context`.
        self.slow = {}
        #: Fields and last parts of paths that it neither declares nor heeds, as an older server.
        self.ignores = set()
        self._lock = threading.Lock()

    def handle_request(self, request):
        content = request.read()
        body = httpx.Response(200, content=content).json() if content else {}
        time.sleep(sum(delay for part, delay in self.slow.items() if part in request.url.path))
        if self.ignores:
            body = {name: value for name, value in body.items() if name not in self.ignores}
        for (method, path), handler in ROUTES.items():
            names = re.fullmatch(path.replace("{}", r"([\w.-]{1,512})"), request.url.path)
            if names and method == request.method:
                with self._lock:
                    try:
                        answer = handler(self, body, request.url.params, *names.groups())
                    except Status as status:
                        return httpx.Response(status.args[0], json={"detail": {"input": body}})
                    if method != "DELETE" and self.deriver_runs and self.deletions:
                        self.deletions.pop(0)()
                    if isinstance(answer, str):
                        return httpx.Response(200, text=answer)
                    return httpx.Response(200, json=answer)
        return httpx.Response(404, json={"detail": "Not Found"})

    def existing(self, w):
        return self.workspaces.get(w) or Workspace()

    def active(self, w, s):
        session = self.workspaces[w].sessions[s]
        if not session.active:
            raise Status(404)
        return session

    @route("GET", "/openapi.json")
    def document(self, body, query):
        paths = defaultdict(dict)
        for method, path in (each for each in ROUTES if each[1].split("/")[-1] not in self.ignores):
            takes = [{"name": name} for name in FIELDS[method, path] if name not in self.ignores]
            paths[path][method.lower()] = {"parameters": takes}
        return {"paths": paths}

    @route("POST", W)
    def create_workspace(self, body, query):
        self.workspaces.setdefault(body["id"], Workspace())
        return {"id": body["id"]}

    @route("POST", f"{W}/list")
    def list_workspaces(self, body, query):
        wanted = body.get("filters", {}).get("id", {})
        items = [
            {"id": name, "metadata": each.metadata, "configuration": each.configuration}
            for name, each in self.workspaces.items()
            if name in wanted.get("in", [name]) and wanted.get("contains", "") in name
        ]
        return page(items, query)

    @route("PUT", W + "/{}")
    def update_workspace(self, body, query, w):
        self.workspaces[w].configuration |= checked(body["configuration"])
        self.workspaces[w].metadata = body["metadata"]
        return {"id": w}

    @route("DELETE", W + "/{}")
    def delete_workspace(self, body, query, w):
        if w not in self.workspaces:
            raise Status(404)
        if any(each.active for each in self.workspaces[w].sessions.values()):
            raise Status(409)
        self.deletions.append(lambda: self.workspaces.pop(w, None))

    @route("POST", W + "/{}/peers")
    def put_peer(self, body, query, w):
        self.workspaces[w].peers[body["id"]] = body["configuration"]

    @route("POST", W + "/{}/peers/list")
    def list_peers(self, body, query, w):
        peers = self.existing(w).peers.items()
        return page(
            [{"id": name, "configuration": each} for name, each in peers if "." not in name], query
        )

    @route("GET", W + "/{}/peers/{}/card", "target")
    def get_card(self, body, query, w, p):
        if p not in self.existing(w).peers:
            raise Status(404)
        return {"peer_card": self.workspaces[w].cards.get((p, query.get("target", p)))}

    @route("PUT", W + "/{}/peers/{}/card")
    def put_card(self, body, query, w, p):
        self.workspaces[w].cards[p, query.get("target", p)] = body["peer_card"]

    @route("POST", W + "/{}/sessions")
    def put_session(self, body, query, w):
        configuration = checked(body["configuration"])
        self.active(w, body["id"]).configuration |= configuration

    @route("POST", W + "/{}/sessions/list")
    def list_sessions(self, body, query, w):
        sessions = self.existing(w).sessions.items()
        items = [
            {"id": s, "configuration": each.configuration} for s, each in sessions if each.active
        ]
        return page(items, query)

    @route("DELETE", W + "/{}/sessions/{}")
    def delete_session(self, body, query, w, s):
        workspace = self.existing(w)
        if s not in workspace.sessions:
            raise Status(404)
        self.active(w, s).active = False

        def later():
            del workspace.sessions[s]
            workspace.conclusions = [c for c in workspace.conclusions if c["session_id"] != s]

        self.deletions.append(later)

    @route("PUT", W + "/{}/sessions/{}/peers")
    def put_members(self, body, query, w, s):
        if s not in self.existing(w).sessions:
            raise Status(404)
        self.active(w, s).members |= body

    @route("DELETE", W + "/{}/sessions/{}/peers")
    def remove_members(self, body, query, w, s):
        """They stop observing, and stay in for chat and dreams."""
        self.active(w, s).members |= {name: {} for name in body}

    @route("GET", W + "/{}/sessions/{}/peers")
    def list_members(self, body, query, w, s):
        return page([{"id": name} for name in self.active(w, s).members if "." not in name], query)

    @route("GET", W + "/{}/sessions/{}/peers/{}/config")
    def member_configuration(self, body, query, w, s, p):
        return {"observe_me": None, "observe_others": None} | self.active(w, s).members[p]

    @route("POST", W + "/{}/sessions/{}/messages")
    def post(self, body, query, w, s):
        if not 1 <= len(checked(body["messages"])) <= 100:
            raise Status(422)
        session, added = self.active(w, s), []
        for message in body["messages"]:
            author = message["peer_id"]
            self.workspaces[w].peers.setdefault(author, {})
            session.members.setdefault(author, {})
            added.append({"metadata": {}} | message | {"id": uuid.uuid4().hex})
            session.messages.append(added[-1])
            self.derive(w, s, added[-1])
        return added

    @route("POST", W + "/{}/sessions/{}/messages/list")
    def list_messages(self, body, query, w, s):
        return page(self.existing(w).sessions.get(s, Session()).messages, query)

    @route("GET", W + "/{}/sessions/{}/messages/{}")
    def get_message(self, body, query, w, s, id_):
        for message in self.existing(w).sessions.get(s, Session()).messages:
            if message["id"] == id_:
                return message
        raise Status(404)
