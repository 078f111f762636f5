"""What a Honcho holds of one team's workspace, read past Sinan."""

import itertools
import time

import pytest

from tests.support.team import ok


def eventually(condition, seconds=60):
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, "it never happened"
        time.sleep(min(0.03 + waited / 5, 0.5))  # asking takes time from what is awaited
    return result


def require_operation(honcho, below_a_workspace):
    paths = ok(honcho.get("/openapi.json"))["paths"]
    if not any(path.partition("}")[2] == below_a_workspace for path in paths):
        pytest.skip(f"this Honcho has no {below_a_workspace}")


def status(team):
    return ok(team.app.v1("GET", "/status"))


def drain(team):
    eventually(lambda: status(team)["pending"]["honcho"] == 0)


class View:
    def __init__(self, honcho, workspace):
        self.honcho, self.workspace = honcho, workspace

    def _all(self, method, path, body=None):
        items = []
        for page in itertools.count(1):
            found = ok(self.honcho.request(method, path, json=body, params={"page": page}))
            items += found["items"]
            if page >= found["pages"]:
                return items
        return None

    def workspaces(self):
        filters = {"id": {"contains": self.workspace}}
        return self._all("POST", "/v3/workspaces/list", {"filters": filters})

    @property
    def path(self):
        (workspace,) = self.workspaces()
        return f"/v3/workspaces/{workspace['id']}"

    def list(self, path):
        return self._all("POST", f"{self.path}{path}/list", {})

    def get(self, path, **query):
        return ok(self.honcho.get(self.path + path, params=query))

    def sessions(self):
        return [session["id"] for session in self.list("/sessions")]

    def messages(self):
        return [m for s in self.sessions() for m in self.list(f"/sessions/{s}/messages")]

    def texts(self):
        return [message["content"] for message in self.messages()]

    def heard_by(self, peer):
        """The texts of every upstream session that the peer was ever in."""
        return [
            message["content"]
            for session in self.sessions()
            if peer in [p["id"] for p in self._all("GET", f"{self.path}/sessions/{session}/peers")]
            for message in self.list(f"/sessions/{session}/messages")
        ]

    def derived(self):
        """Every conclusion and card, as one text."""
        peers = [peer["id"] for peer in self.list("/peers")]
        cards = [self.get(f"/peers/{a}/card", target=b) for a in peers for b in peers]
        return str([self.list("/conclusions"), cards])

    def dream(self, observer, observed, marker):
        """Returns once the marker is in a dream's conclusions and on a card."""
        eventually(lambda: marker in str(self.list("/conclusions")))
        body = {"observer": observer, "observed": observed, "dream_type": "omni"}
        ok(self.honcho.post(f"{self.path}/schedule_dream", json=body))
        eventually(lambda: marker in str(self.get(f"/peers/{observer}/card", target=observed)))
        eventually(lambda: any(c["session_id"] is None for c in self.list("/conclusions")))
