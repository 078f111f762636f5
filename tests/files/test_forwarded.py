import httpx

from tests.files.moving import imported
from tests.files.test_round_trip import VERSION_1
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.honcho_view import View, drain
from tests.support.team import Team, ok, serving


def test_honcho_gets_what_every_member_may_read_of_an_import(tmp_path):
    with (
        httpx.Client(base_url="http://standin", transport=StandIn()) as honcho,
        gateway_to(honcho) as gateway,
        serving(tmp_path, honcho={"url": gateway.url, "timeout_seconds": 0.3}) as server,
    ):
        imported(server, VERSION_1)
        team, view = Team(server.http, "harbour"), View(honcho, "harbour")
        drain(team)

        assert view.texts() == ["Salary reviews are in March."]
        assert view.heard_by("carol") == []
        assert "Bob starts early" in view.derived()
        card = ok(team["alice"].v3("GET", "/peers/alice/card", params={"target": "bob"}))
        assert card["peer_card"] == ["Likes tea"]
