import pytest

from tests.models.standin import embeddings_api

# These need the models extra, and convert two models, so they run only when named.
collect_ignore = ["real"]


@pytest.fixture
def api():
    with embeddings_api() as running:
        yield running
