"""A memory's hidden versions tell nothing, even to those who read its latest one."""

from tests.memory.agents import SHARED, remember
from tests.support.team import ok


def test_a_lineage_does_not_pass_through_a_hidden_version(team):
    team.session("chat", "ann", "cat")
    bob, cat = team["bob"], team["cat"].heard_in("chat")
    old = remember(bob, "deploy day -> Monday", editable_by="readers", **SHARED)["id"]
    remember(cat, "release train -> weekly", supersedes=old)
    later = remember(cat, "release train -> daily")
    assert later["version"] == 2
    ok(cat.v1("PUT", f"/records/{later['id']}/access", SHARED))

    narrowing = "PUT", f"/records/{old}/access", {"visibility": "private"}
    assert "Sinan-Still-Readable" not in bob.v1(*narrowing).headers
    assert team.app.v1(*narrowing).headers["Sinan-Still-Readable"] == later["id"]
