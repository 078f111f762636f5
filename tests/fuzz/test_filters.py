"""Any filter is refused with a 422, or run by the database."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.examples import examples
from tests.fuzz.strategies import edges
from tests.support.team import Team

OPERATORS = ["gt", "gte", "lt", "lte", "ne", "in", "contains", "icontains"]
FIELDS = {
    "/sessions/room/messages/list": ["peer_id", "session_id", "token_count", "created_at"],
    "/sessions/list": ["id", "is_active", "created_at", "configuration"],
}

operands = edges | st.lists(edges, max_size=2)
tests = operands | st.dictionaries(st.sampled_from(OPERATORS), operands, min_size=1, max_size=1)


def filters_on(fields):
    on_a_key = st.dictionaries(st.sampled_from(["n", "", 'a"b']), tests, min_size=1, max_size=1)
    simple = st.dictionaries(st.sampled_from(fields), tests, min_size=1, max_size=1)
    simple |= st.fixed_dictionaries({"metadata": on_a_key})
    logic = st.sampled_from(["AND", "OR", "NOT"])
    return simple | st.dictionaries(logic, st.lists(simple, max_size=2) | edges, max_size=1)


@pytest.fixture(scope="module")
def alice(server):
    team = Team(server.http)
    team.session("room", "alice", n=[1, {"a": None}])
    for value in (1, "9" * 400, None, 1e308):
        team["alice"].say("room", "Hello", n=value)
    return team["alice"]


@pytest.mark.parametrize("path", FIELDS)
def test_a_filter_is_run_or_refused(alice, path):
    @settings(max_examples=examples(40))
    @given(filters_on(FIELDS[path]))
    def check(filters):
        response = alice.v3("POST", path, {"filters": filters})
        assert response.status_code in (200, 422), response.text

    check()
