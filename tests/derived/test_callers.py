"""The derived cases of `tests/access/routes.yaml`, with an upstream."""

import pytest

from tests.access.route_cases import Callers, cases
from tests.support.honcho_view import drain, require_operation

CASES = cases("derived_reads") + cases("derived_writes")


@pytest.fixture(scope="module")
def callers(server):
    return Callers(server, settle=drain)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.route)
def test_only_the_listed_callers_may_use_a_route(callers, case, honcho):
    if case.route.endswith("{workspace}/chat"):
        require_operation(honcho, "/chat")
    callers.check(case)


@pytest.mark.slow
@pytest.mark.parametrize("case", [c for c in CASES if c.acting], ids=lambda case: case.route)
def test_every_listed_caller_may_write(callers, case):
    callers.check_the_rest(case)
