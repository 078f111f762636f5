import gc
import os
from functools import cache

import httpx
import pytest
from httpx._transports import default as transports
from hypothesis import HealthCheck, settings

from sinan.repository.record_cache import CachedRows
from sinan.repository.rows import Rows
from tests.support.honcho_gateway import REAL, gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.team import Team, serving

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The developer's own settings must not reach the servers that tests start.
for variable in list(os.environ):
    if variable.startswith("SINAN_") and not variable.startswith("SINAN_TEST_"):
        del os.environ[variable]
# Nor do those servers load models, unless a test asks for them.
os.environ["SINAN_MODELS__ENABLED"] = "false"
# Otherwise each command that a test starts would compile Sinan again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(20_000)  # as the command does
# Every client would read the root certificates again, which takes longer than ten requests.
transports.create_ssl_context = cache(transports.create_ssl_context)


def confirm_in_full(cached, confirm=CachedRows.confirm):
    """Every read of every test shows that the records which it took from the cache are current."""
    ids, stored = set(cached._unconfirmed), Rows(cached.db)
    confirm(cached)
    for kept, load in ((cached._records, stored.records), (cached._memories, stored.memories)):
        assert {id_: kept[id_] for id_ in ids & kept.keys()} == load(ids & kept.keys())


CachedRows.confirm = confirm_in_full


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One standalone server for the tests that need only a workspace of their own."""
    with serving(tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture
def team(server):
    return Team(server.http)


@pytest.fixture(scope="module")
def transport():
    return None if REAL else StandIn()


@pytest.fixture
def standin(transport):
    return transport or pytest.skip("steers the stand-in")


@pytest.fixture(scope="module")
def honcho(transport):
    """A client of the stand-in, or of the real Honcho at SINAN_TEST_HONCHO_URL."""
    with httpx.Client(
        base_url=REAL or "http://standin", transport=transport, trust_env=False, timeout=60
    ) as client:
        yield client


@pytest.fixture(scope="module")
def gateway(honcho):
    with gateway_to(honcho) as running:
        yield running


@pytest.fixture(params=["at once", pytest.param("in steps", marks=pytest.mark.slow)])
def either_way_of_erasing(request, monkeypatch):
    if request.param == "in steps":
        monkeypatch.setattr("sinan.repository.erasure._RECORDS_AT_ONCE", 0)
