"""The stand-in's scopes. Each is a peer that lists leave out, and that observes its sessions."""

from tests.support.honcho_state import Status, W, page, route

MOMENT = "2026-01-01T00:00:00Z"


class Scopes:
    def scope_peer(self, w, name):
        if name not in self.existing(w).scopes:
            raise Status(404)
        return f"scope.{name}"

    @route("POST", W + "/{}/scopes")
    def put_scope(self, body, query, w):
        self.workspaces[w].scopes.setdefault(body["id"], [])
        self.workspaces[w].peers.setdefault(f"scope.{body['id']}", {})

    @route("POST", W + "/{}/scopes/list")
    def list_scopes(self, body, query, w):
        names = self.existing(w).scopes
        return page([{"id": name, "metadata": {}, "created_at": MOMENT} for name in names], query)

    @route("POST", W + "/{}/scopes/{}/sessions")
    def add_to_scope(self, body, query, w, name):
        workspace, peer = self.workspaces[w], self.scope_peer(w, name)
        for session in (s for s in body["session_ids"] if s not in workspace.scopes[name]):
            workspace.scopes[name].append(session)
            self.active(w, session).members[peer] = {"observe_others": True}
            for each in [c for c in workspace.conclusions if c["session_id"] == session]:
                if each["observer_id"] == each["observed_id"] and each["level"] == "explicit":
                    self.conclude(w, peer, each["observed_id"], session, each["content"])

    @route("DELETE", W + "/{}/scopes/{}/sessions/{}")
    def remove_from_scope(self, body, query, w, name, session):
        workspace, peer = self.workspaces[w], self.scope_peer(w, name)
        workspace.scopes[name] = [each for each in workspace.scopes[name] if each != session]
        self.active(w, session).members[peer] = {}
        workspace.conclusions = [
            c
            for c in workspace.conclusions
            if (c["observer_id"], c["session_id"]) != (peer, session)
        ]

    @route("POST", W + "/{}/scopes/{}/sessions/list")
    def list_in_scope(self, body, query, w, name):
        self.scope_peer(w, name)
        return page([{"id": session} for session in self.workspaces[w].scopes[name]], query)

    @route("GET", W + "/{}/scopes/{}/status")
    def scope_status(self, body, query, w, name):
        self.scope_peer(w, name)
        done = {"state": "completed", "updated_at": MOMENT, "docs_copied": 1}
        return {"backfill_status": dict.fromkeys(self.workspaces[w].scopes[name], done)}
