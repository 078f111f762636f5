import pytest

from tests.models.waiting import ready
from tests.support.team import serving

SMALLEST = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def embedder():
    """Settings for a real model, which is converted once and kept in the user's cache."""
    return {"enabled": True, "embedder": SMALLEST, "entailment": False}


@pytest.fixture(scope="session")
def twins(embedder, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("one"), models=embedder) as one:
        ready(one)  # so that the model is converted only once
        with serving(tmp_path_factory.mktemp("two"), models=embedder) as two:
            yield one, ready(two)
