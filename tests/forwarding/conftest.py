"""These tests run against the stand-in, or the real Honcho at SINAN_TEST_HONCHO_URL.

That one needs its deriver, auth off, and an LLM that repeats each word starting with MARK.
"""

import pytest

from tests.support.honcho_gateway import REAL
from tests.support.honcho_view import View
from tests.support.team import Team, serving


@pytest.fixture(autouse=True)
def _clean_gateway(gateway):
    gateway.fault = None
    gateway.requests.clear()


@pytest.fixture(scope="module")
def upstream(gateway):
    """Sinan's settings. Its waits follow the timeout, so a short one keeps the tests quick."""
    return {"url": gateway.url, "timeout_seconds": 3 if REAL else 0.3}


@pytest.fixture(scope="module")
def server(tmp_path_factory, upstream):
    with serving(tmp_path_factory.mktemp("store"), honcho=upstream) as running:
        yield running


@pytest.fixture
def team(server):
    team = Team(server.http)
    team.session("s", "alice", "bob")
    return team


@pytest.fixture
def view(honcho, team):
    return View(honcho, team.workspace)
