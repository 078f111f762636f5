import os

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One standalone server for the tests that need only a workspace of their own."""
    with serving(tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture
def team(server):
    return Team(server.http)
