import pytest

from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_view import View, drain, status
from tests.support.team import Team, serving


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        ("", (404, {}), "check the URL"),
        ("", (200, b"<html>"), "check the URL"),
        ("", (308, {}), "redirects"),
        ("/v3", (401, {}), "refuses the key"),
        ("/openapi", (200, {"paths": {"/v2/workspaces": {"post": {}}}}), "too old"),
    ],
)
def test_a_bad_upstream_is_named_and_sent_no_text(
    tmp_path, gateway, upstream, caplog, path, answer, cause
):
    gateway.fault = lambda request, _: request.path.startswith(path) and answer
    with serving(tmp_path, honcho=upstream | {"api_key": "upstream-key"}) as server:
        team = Team(server.http)
        team.app.say("s", "kept", by="alice")
        assert cause in status(team)["health"]
        assert status(team)["honcho"] == {"unsent": 1, "purges": 0, "parked": []}
    assert cause in caplog.text
    assert "upstream-key" not in caplog.text
    assert gateway.requests[0].key == "Bearer upstream-key"
    assert not gateway.saw("kept")


def test_sinan_starts_before_honcho_does(tmp_path, honcho, upstream):
    with gateway_to(honcho) as stopped:
        pass
    with serving(tmp_path, honcho=upstream | {"url": stopped.url}) as server:
        team = Team(server.http)
        team.app.say("s", "kept", by="alice")
        assert "Cannot connect" in status(team)["health"]
        with gateway_to(honcho, stopped.server_port):
            drain(team)
    assert View(honcho, team.workspace).texts() == ["kept"]
