"""These tests run against the stand-in, or the real Honcho at SINAN_TEST_HONCHO_URL.

Each import runs beside a server that is forwarding from the same store.
"""

import uuid

import pytest
from typer.testing import CliRunner

from sinan.cli.main import app
from tests.support.honcho_gateway import REAL
from tests.support.honcho_view import View
from tests.support.stores import store_variables
from tests.support.team import Team, ok, serving
from tests.transfer.standin import LivedIn


class Legacy(View):
    """A workspace that an application keeps in Honcho, with no Sinan in between."""

    def __init__(self, honcho):
        super().__init__(honcho, f"w{uuid.uuid4().hex[:12]}")
        ok(honcho.post("/v3/workspaces", json={"id": self.workspace}))

    def send(self, method, path, body=None):
        return ok(self.honcho.request(method, f"/v3/workspaces/{self.workspace}{path}", json=body))

    def session(self, name, members, **fields):
        for peer in members.keys() - {peer["id"] for peer in self.list("/peers")}:
            self.send("POST", "/peers", {"id": peer})
        self.send("POST", "/sessions", {"id": name, **fields})
        self.send("PUT", f"/sessions/{name}/peers", members)

    def say(self, session, *texts, by="alice", **metadata):
        messages = [{"peer_id": by, "content": text, "metadata": metadata} for text in texts]
        posted = self.send("POST", f"/sessions/{session}/messages", {"messages": messages})
        return [message["id"] for message in posted]


@pytest.fixture(scope="module")
def transport():
    return None if REAL else LivedIn()


@pytest.fixture(autouse=True)
def _clean_gateway(gateway):
    gateway.fault = None
    gateway.requests.clear()


@pytest.fixture(scope="module")
def server(tmp_path_factory, gateway):
    upstream = {"url": gateway.url, "timeout_seconds": 3 if REAL else 0.3}
    with serving(tmp_path_factory.mktemp("store"), honcho=upstream) as running:
        yield running


@pytest.fixture
def legacy(honcho):
    legacy = Legacy(honcho)
    legacy.session("s", {"alice": {}, "bob": {"observe_others": True}})
    return legacy


@pytest.fixture
def run_import(server, gateway, legacy):
    def run(*flags, workspace=legacy.workspace, url=gateway.url, folder=server.folder):
        arguments = ["import", "honcho", workspace, "--data-dir", str(folder), *flags]
        return CliRunner().invoke(
            app,
            arguments,
            env=store_variables(folder) | {"SINAN_HONCHO__URL": url},
            catch_exceptions=False,
        )

    return run


@pytest.fixture
def adopt(run_import, server, legacy):
    def run(*flags):
        result = run_import(*flags)
        assert result.exit_code == 0, result.output
        return Team(server.http, legacy.workspace)

    return run
