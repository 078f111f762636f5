from contextlib import ExitStack

import pytest

from tests.judging.conftest import own_llm, short_waits  # noqa: F401
from tests.judging.standin import chat_api, judged
from tests.learning.scene import furnished, teach
from tests.support.team import serving


@pytest.fixture(scope="module")
def served(short_waits, tmp_path_factory):  # noqa: F811
    with chat_api() as api:
        settings = api.settings(learn_after_seconds=0)
        with serving(tmp_path_factory.mktemp("store"), llm=settings) as server:
            yield api, server


@pytest.fixture
def llm(served):
    served[0].reset()
    return teach(served[0])


@pytest.fixture
def team(served, llm):
    team = furnished(served[1].http)
    judged(team)
    yield team
    judged(team)


@pytest.fixture
def start(own_llm, tmp_path):  # noqa: F811
    """Gives a team on a server of the test's own, which has `own_llm` with these settings."""
    teach(own_llm)
    with ExitStack() as stack:

        def team(**settings):
            llm = own_llm.settings(**{"learn_after_seconds": 0} | settings)
            return furnished(stack.enter_context(serving(tmp_path, llm=llm)).http)

        yield team
