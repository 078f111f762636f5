"""A workspace on a real server, driven over HTTP as clients drive it."""

import uuid
from contextlib import contextmanager

import httpx
from honcho import Honcho

from sinan.cli.server import running
from sinan.config import Settings
from tests.support.stores import store_settings

ADMIN_KEY = "test-admin-key"


@contextmanager
def serving(folder, **settings):
    """A server on a free loopback port, with the store that `folder` stands for."""
    settings = store_settings(folder) | settings
    settings.setdefault("models", {"enabled": False})
    with (
        running(Settings(data_dir=folder, port=0, admin_key=ADMIN_KEY, **settings)) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        server.http, server.folder = http, folder
        yield server


def ok(response):
    """The body of an answer that must be a success."""
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json() if response.content else None


class Client:
    """One key's requests within one workspace. `v1` and `v3` take paths below the workspace."""

    def __init__(self, http, workspace, key, peer=None, headers=None):
        self.http, self.workspace, self.key, self.peer = http, workspace, key, peer
        self.headers = headers or {}

    def naming(self, peer):
        headers = self.headers | {"Sinan-Peer": peer}
        return Client(self.http, self.workspace, self.key, peer, headers)

    def on(self, server):
        """The same key, at another server."""
        return Client(server.http, self.workspace, self.key, self.peer, self.headers)

    def heard_in(self, session):
        headers = self.headers | {"Sinan-Audience": session}
        return Client(self.http, self.workspace, self.key, self.peer, headers)

    def request(self, method, url, json=None, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.key}"} | self.headers | (headers or {})
        return self.http.request(method, url, json=json, headers=headers, **options)

    def v1(self, method, path, json=None, **options):
        return self.request(method, f"/v1/workspaces/{self.workspace}{path}", json, **options)

    def v3(self, method, path, json=None, **options):
        return self.request(method, f"/v3/workspaces/{self.workspace}{path}", json, **options)

    def say(self, session, text, *, by=None, at=None, **metadata):
        """Posts one message, and returns its id."""
        message = {"peer_id": by or self.peer, "content": text, "metadata": metadata}
        body = {"messages": [message | {"created_at": at}]}
        return ok(self.v3("POST", f"/sessions/{session}/messages", body))[0]["id"]

    def search(self, query, **options):
        """The texts that workspace search returns, best first."""
        found = ok(self.v3("POST", "/search", {"query": query, **options}))
        return [message["content"] for message in found]

    def context(self, query, **options):
        return ok(self.v1("POST", "/context", {"query": query, **options}))

    def sdk(self, **options):
        return Honcho(
            base_url=str(self.http.base_url),
            api_key=self.key,
            workspace_id=self.workspace,
            default_headers=self.headers,
            max_retries=0,
            **options,
        )


class Team:
    """A new workspace. `team["bob"]` is a client with Bob's own key; `team.app` has its key."""

    def __init__(self, http, workspace=None):
        self.http = http
        self.workspace = workspace or f"w{uuid.uuid4().hex[:12]}"
        self.admin = Client(http, self.workspace, ADMIN_KEY)
        self.app = self.key()
        self._peers = {}

    def __getitem__(self, peer):
        if peer not in self._peers:
            self._peers[peer] = self.key(peer=peer)
        return self._peers[peer]

    def key(self, **rights):
        made = ok(self.admin.v1("POST", "/keys", rights))
        client = Client(self.http, self.workspace, made["key"], rights.get("peer"))
        client.key_id = made["id"]
        return client

    def session(self, name, *members, **metadata):
        body = {"id": name, "peers": {member: {} for member in members}, "metadata": metadata}
        ok(self.app.v3("POST", "/sessions", body))

    def group(self, name, *members):
        ok(self.app.v1("PUT", f"/groups/{name}", {"members": members}))
