from datetime import UTC, datetime

import pytest

import tests.access.browsing_surfaces
import tests.access.document_surfaces
import tests.access.event_surfaces
import tests.access.mcp_surfaces
import tests.access.memory_surfaces
import tests.access.profile_surfaces  # noqa: F401 (it registers them)
from tests.support.team import serving

pytest.register_assert_rewrite("tests.access.model_steps")


@pytest.fixture(scope="package")
def stores(tmp_path_factory):
    with (
        serving(tmp_path_factory.mktemp("left")) as left,
        serving(tmp_path_factory.mktemp("right")) as right,
    ):
        yield left, right


@pytest.fixture
def clocks(monkeypatch):
    """Strength must not depend on how long a request took, and `forget` must find idle memories."""
    for module in ("memory.recall", "memory.revisions", "events.reads"):
        monkeypatch.setattr(f"sinan.{module}.now", lambda: datetime(2020, 1, 1, tzinfo=UTC))
    later = datetime(2200, 1, 1, tzinfo=UTC)
    monkeypatch.setattr("sinan.memory.maintenance.now", lambda: later)
