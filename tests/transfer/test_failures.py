"""An import that cannot go on says why, and the next run takes up where it stopped."""

import os
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.honcho_view import drain, eventually
from tests.support.process import SINAN
from tests.support.stores import store_variables
from tests.support.team import Team
from tests.transfer.reading import changes, is_served, texts

MANY = [str(number) for number in range(130)]


def reads_second_page(request):
    return "/messages/list?page=2&size=100" in request.path


@contextmanager
def failing(gateway, fault):
    gateway.fault = fault
    yield
    gateway.fault = None


@pytest.fixture
def _many(legacy):
    legacy.send("PUT", "", {"metadata": {}, "configuration": {"reasoning": {"enabled": False}}})
    legacy.say("s", *MANY[:100])
    legacy.say("s", *MANY[100:])


@pytest.fixture
def _half_copied(_many, gateway, run_import):
    with failing(gateway, lambda request, _: (503, {}) if reads_second_page(request) else None):
        result = run_import()
    assert (result.exit_code, "HTTP 503" in result.output) == (3, True)


@pytest.mark.usefixtures("_half_copied")
def test_a_half_copy_is_left_alone_and_then_finished(legacy, adopt, server, gateway):
    other = Team(server.http)
    other.app.say("s", "so that the forwarder looks at everything", by="dan")
    drain(other)
    assert not is_served(server, legacy.workspace)
    assert changes(gateway, legacy.workspace) == []
    legacy.say("s", "meanwhile")
    legacy.send("DELETE", "/sessions/s/peers", ["bob"])
    gateway.requests.clear()

    team = adopt("--departed", "keep")

    assert texts(team.app) == [*MANY, "meanwhile"]
    assert team["bob"].search("meanwhile") == []
    assert not any("/messages/list?page=1&size=100" in each.path for each in gateway.requests)


@pytest.mark.usefixtures("_many")
@pytest.mark.parametrize(("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
@pytest.mark.slow
def test_it_resumes_after_a_signal(legacy, adopt, server, gateway, request, sent, code):
    # A shell's background job ignores SIGINT, and the child would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt(request, _):
        if reads_second_page(request):
            process.send_signal(sent)
            process.wait(30)

    folder = server.folder
    with failing(gateway, interrupt):
        process = subprocess.Popen(
            [*SINAN, "import", "honcho", legacy.workspace, "--data-dir", folder],
            env=os.environ | store_variables(folder) | {"SINAN_HONCHO__URL": gateway.url},
            stderr=subprocess.PIPE,
            text=True,
        )
        _, said = process.communicate(timeout=60)

    assert (process.returncode, "Traceback" in said) == (code, False)
    assert texts(adopt().app) == legacy.texts() == MANY


@pytest.mark.usefixtures("_half_copied")
@pytest.mark.parametrize("made_again", [False, True])
def test_a_session_deleted_meanwhile_is_not_kept(legacy, adopt, made_again):
    legacy.send("DELETE", "/sessions/s")
    eventually(lambda: not legacy.sessions() and not legacy.list("/sessions/s/messages"))
    anew = [f"new {text}" for text in MANY[:100]] if made_again else []
    if made_again:
        legacy.session("s", {"alice": {}})
        legacy.say("s", *anew)

    assert texts(adopt("--departed", "keep").app) == anew


def test_it_resumes_when_the_answer_to_its_tag_is_lost(legacy, run_import, adopt, gateway):
    def lose(request, forward):
        return (502, forward()[1]) if request.method == "PUT" else None

    legacy.send("PUT", "", {"metadata": {"managed_by": "terraform"}})
    with failing(gateway, lose):
        assert run_import().exit_code == 3

    listed = adopt().app.request("POST", "/v3/workspaces/list").json()

    assert listed["items"][0]["metadata"] == {"managed_by": "terraform"}


def test_what_is_written_during_the_import_is_copied_too(legacy, adopt, gateway):
    def write(request, forward):
        if "page=1&size=100" in request.path and "/messages/" in request.path:
            gateway.fault, answer = None, forward()
            legacy.say("s", "during")
            return answer
        return None

    legacy.say("s", "before")
    gateway.fault = write

    assert texts(adopt().app) == ["before", "during"]


@pytest.mark.usefixtures("_half_copied")
def test_discarding_erases_the_copy_and_nothing_in_honcho(legacy, run_import, server, gateway):
    assert [run_import("--discard").exit_code for _ in range(2)] == [0, 4]

    listed = Team(server.http).admin.request("POST", "/v3/workspaces/list?size=100")
    assert legacy.workspace not in listed.text
    assert (changes(gateway, legacy.workspace), legacy.texts()) == ([], MANY)


def test_it_never_merges_into_a_workspace(legacy, run_import, server):
    legacy.say("s", "theirs")
    existing = Team(server.http, legacy.workspace)

    refused = run_import()
    assert (refused.exit_code, "--as" in refused.output) == (1, True)
    assert run_import("--as", f"old-{legacy.workspace}").exit_code == 0

    renamed = Team(server.http, f"old-{legacy.workspace}")
    renamed["bob"].say("s", "ours")
    drain(renamed)
    assert existing.app.search("theirs") == []
    assert texts(renamed.app) == legacy.texts() == ["theirs", "ours"]


def test_another_stores_workspace_is_refused(adopt, run_import, tmp_path):
    adopt()

    result = run_import(folder=tmp_path)

    assert (result.exit_code, "already belongs to a Sinan store" in result.output) == (1, True)


def test_a_missing_workspace_is_not_made(legacy, run_import, server, gateway):
    name = f"{legacy.workspace}-typo"

    result = run_import(workspace=name)

    assert (result.exit_code, result.output) == (4, f"sinan: Honcho has no workspace {name}.\n")
    assert (changes(gateway, name), is_served(server, name)) == ([], False)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((401, {}), "refuses the key"),
        ((404, {}), "check the URL"),
        ((200, b"<p>"), "check the URL"),
    ],
)
def test_a_wrong_key_or_server_is_named(run_import, gateway, answer, cause):
    with failing(gateway, lambda *_: answer):
        result = run_import()

    assert (result.exit_code, cause in result.output) == (3, True)


def test_a_dead_or_unset_url_and_a_bad_id_are_named(run_import):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        dead = run_import(url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    unset = run_import(url="")

    assert (dead.exit_code, "Cannot connect" in dead.output) == (3, True)
    assert (unset.exit_code, "SINAN_HONCHO__URL" in unset.output) == (1, True)
    assert run_import(workspace="a/b").exit_code == 2
