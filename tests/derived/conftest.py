"""The contract suite: against the stand-in, or the real Honcho at SINAN_TEST_HONCHO_URL."""

import os

import httpx
import pytest

from tests.support.honcho_gateway import REAL
from tests.support.honcho_scene import Scene
from tests.support.team import Team, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory, gateway):
    """Its own waits are short, while a busy machine still has long to answer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sinan.honcho.forwarder._MAX_PATIENCE_SECONDS", 5 if REAL else 0.5)
        with serving(tmp_path_factory.mktemp("store"), honcho={"url": gateway.url}) as running:
            yield running


@pytest.fixture
def scene(server, honcho, gateway):
    gateway.requests.clear()
    yield Scene(Team(server.http), honcho)
    gateway.fault = None


@pytest.fixture
def shown_to_llm(transport):
    """Gives all that the LLM has been shown. A real Honcho's lists it at SINAN_TEST_LLM_URL."""
    if transport:
        return lambda: str(transport.workspaces)  # all that it could be shown
    url = os.environ.get("SINAN_TEST_LLM_URL") or pytest.skip("SINAN_TEST_LLM_URL is not set")
    return lambda: httpx.get(url, trust_env=False).raise_for_status().text
