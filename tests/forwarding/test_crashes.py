import os
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest

from tests.support.honcho_view import View, drain, eventually
from tests.support.stores import store_variables
from tests.support.team import ADMIN_KEY, Team, ok, serving


@contextmanager
def doomed_server(folder, upstream):
    environment = os.environ | {
        "SINAN_DATA_DIR": str(folder),
        **store_variables(folder),
        "SINAN_ADMIN_KEY": ADMIN_KEY,
        **{f"SINAN_HONCHO__{name.upper()}": str(value) for name, value in upstream.items()},
    }
    command = [sys.executable, "-m", "sinan", "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
                yield process, Team(http)
        finally:
            process.kill()


def kill_at(gateway, process, is_the_moment, armed):
    """Honcho does what it is asked, but Sinan is dead before the answer."""

    def fault(request, forward):
        if not is_the_moment(request):
            return None
        answer = forward()
        eventually(lambda: armed)
        process.kill()
        gateway.fault = None
        return answer

    gateway.fault = fault


@pytest.mark.slow
def test_kill_9_during_a_write_neither_loses_nor_doubles_it(tmp_path, honcho, gateway, upstream):
    with doomed_server(tmp_path, upstream | {"timeout_seconds": 30}) as (process, team):
        written = []
        kill_at(gateway, process, lambda request: request.posts_messages, written)
        for text in ("one", "two", "three"):
            team.app.say("s", text, by="alice")
        written.append(True)
        assert process.wait(60) == -9
    with serving(tmp_path, honcho=upstream) as server:
        drain(Team(server.http, team.workspace))
    assert View(honcho, team.workspace).texts() == ["one", "two", "three"]


@pytest.mark.slow
def test_kill_9_during_a_purge_resumes_it(tmp_path, honcho, gateway, upstream):
    with doomed_server(tmp_path, upstream) as (process, team):
        view, answered = View(honcho, team.workspace), []
        id_ = team.app.say("s", "MARKSECRET", by="alice")
        team.app.say("s", "kept", by="alice")
        drain(team)
        view.dream("alice", "alice", "MARKSECRET")
        kill_at(gateway, process, lambda request: request.method == "DELETE", answered)
        answered.append(ok(team.app.v1("DELETE", f"/records/{id_}")))
        assert process.wait(60) == -9
    with serving(tmp_path, honcho=upstream) as server:
        drain(Team(server.http, team.workspace))
    assert view.texts() == ["kept"]
    assert "MARKSECRET" not in view.derived()


@pytest.mark.slow
def test_of_two_servers_one_forwards_and_the_other_takes_over_when_it_dies(
    tmp_path, honcho, upstream
):
    with doomed_server(tmp_path, upstream) as (process, first):
        first.app.say("room", "0", by="alice")
        drain(first)
        with serving(tmp_path, honcho=upstream) as other:
            second = Team(other.http, first.workspace)
            for number in range(1, 20):
                (first, second)[number % 2].app.say("room", str(number), by="alice")
            process.kill()
            second.app.say("room", "20", by="alice")
            drain(second)
            assert View(honcho, second.workspace).texts() == list(map(str, range(21)))
