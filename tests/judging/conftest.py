from contextlib import ExitStack

import pytest

from sinan.inference import llm as client
from sinan.judging import judge, worker
from tests.judging.standin import chat_api, judged
from tests.support.team import Team, serving


@pytest.fixture(scope="module", autouse=True)
def short_waits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(worker, "_POLL_SECONDS", 0.01)
        patch.setattr(client, "_FIRST_PAUSE_SECONDS", 0.01)
        patch.setattr(judge, "_FIRST_RETEST_SECONDS", 0.01)
        yield


@pytest.fixture(scope="module")
def served(short_waits, tmp_path_factory):
    with chat_api() as api, serving(tmp_path_factory.mktemp("store"), llm=api.settings()) as server:
        yield api, server


@pytest.fixture
def llm(served):
    served[0].reset()
    return served[0]


@pytest.fixture
def team(served, llm):
    team = Team(served[1].http)
    judged(team)
    yield team
    judged(team)


@pytest.fixture
def own_llm():
    with chat_api() as api:
        yield api


@pytest.fixture
def start(own_llm, tmp_path):
    """Gives a team on a server of the test's own, which has `own_llm` with these settings."""
    with ExitStack() as stack:

        def team(**settings):
            server = stack.enter_context(serving(tmp_path, llm=own_llm.settings(**settings)))
            return Team(server.http)

        yield team
