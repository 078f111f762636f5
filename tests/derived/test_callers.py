"""The derived cases of `tests/access/routes.yaml`, with an upstream."""

import pytest

from tests.access.route_cases import Callers, cases
from tests.support.honcho_view import drain


@pytest.fixture(scope="module")
def callers(server):
    return Callers(server, settle=drain)


@pytest.mark.parametrize(
    "case", cases("derived_reads") + cases("derived_writes"), ids=lambda case: case.route
)
def test_only_the_listed_callers_may_use_a_route(callers, case):
    callers.check(case)
    callers.check_the_rest(case)
