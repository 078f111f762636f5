import pytest

import tests.access.browsing_surfaces
import tests.access.event_surfaces
import tests.access.mcp_surfaces
import tests.access.memory_surfaces  # noqa: F401 (it registers them)
from tests.support.team import serving


@pytest.fixture(scope="package")
def stores(tmp_path_factory):
    with (
        serving(tmp_path_factory.mktemp("left")) as left,
        serving(tmp_path_factory.mktemp("right")) as right,
    ):
        yield left, right
