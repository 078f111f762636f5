"""The `derived` rows of `tests/access/routes.yaml`, with an upstream."""

import pytest

from tests.access.test_routes import DERIVED, TABLE, furnish, send, world  # noqa: F401
from tests.support.honcho_view import drain


@pytest.fixture(scope="module")
def names(world):  # noqa: F811
    made = furnish(world, "derived")
    drain(world.team)
    return made


@pytest.mark.parametrize("route", DERIVED)
def test_only_the_listed_callers_may_use_a_route(world, names, route):  # noqa: F811
    row, found = DERIVED[route], {}
    for caller in TABLE["callers"]:
        answer = send(world.caller(caller).client, route, **names)
        found[caller] = 200 if answer.is_success else answer.status_code
    drain(world.team)
    permitted = row.get("status", 200)
    assert found == {each: permitted if each in row["may"] else 403 for each in TABLE["callers"]}
