"""These tests run against the stand-in, or the real Honcho at SINAN_TEST_HONCHO_URL.

That one needs its deriver, auth off, and an LLM that repeats each word starting with MARK.
"""

import os

import httpx
import pytest

from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.honcho_view import View
from tests.support.team import Team, serving

REAL = os.environ.get("SINAN_TEST_HONCHO_URL")


@pytest.fixture
def standin():
    return StandIn()


@pytest.fixture
def honcho(request, standin):
    if REAL and "standin" in request.function.__code__.co_varnames:
        pytest.skip("steers the stand-in")
    transport = None if REAL else standin
    with httpx.Client(
        base_url=REAL or "http://standin", transport=transport, trust_env=False, timeout=60
    ) as client:
        yield client


@pytest.fixture
def gateway(honcho):
    with gateway_to(honcho) as running:
        yield running


@pytest.fixture
def upstream(gateway):
    """Sinan's settings. Its waits follow the timeout, so a short one keeps the tests quick."""
    return {"url": gateway.url, "timeout_seconds": 3 if REAL else 0.3}


@pytest.fixture
def server(tmp_path, upstream):
    with serving(tmp_path, honcho=upstream) as running:
        yield running


@pytest.fixture
def team(server):
    team = Team(server.http)
    team.session("s", "alice", "bob")
    return team


@pytest.fixture
def view(honcho, team):
    return View(honcho, team.workspace)
