import json
import os
import subprocess
from contextlib import closing

import httpx

from sinan.cli.server import running
from sinan.config import Settings
from tests.support.process import SINAN
from tests.support.stores import store_settings
from tests.support.team import ADMIN_KEY, Team, ok


def write(team, *summaries):
    memories = [{"summary": each, "allowed_peers": ["bob"]} for each in summaries]
    ok(team["alice"].v1("POST", "/memories/batch", {"memories": memories}))


def texts(result):
    return [json.loads(line)["text"] for line in result.stdout.splitlines()]


def test_a_subscription_brings_events_until_it_is_ended(sinan, team):
    bob, shared = team["bob"], ["--visibility", "workspace"]
    id_ = json.loads(sinan("subscribe", "Heron", "苍鹭", "--json", by=bob).stdout)["id"]
    assert sinan("subscriptions", by=bob).stdout.splitlines()[1].startswith(id_)
    sinan("remember", "Heron deadline -> 3 March", *shared, by=team["alice"])
    assert sinan("unsubscribe", id_, by=bob).exit_code == 0
    sinan("remember", "Heron owner -> Dana", *shared, by=team["alice"])

    (line,) = sinan("watch", "--no-follow", by=bob).stdout.splitlines()

    assert line.split()[2] == "matched"
    assert line.endswith("alice: Heron deadline -> 3 March")


def test_watching_goes_on_from_a_cursor_and_keeps_odd_line_breaks(sinan, team):
    later = ["two\u2028halves", "lunch\x85\n\ndata: noon"]
    write(team, "billing port -> 8080", *later)
    first = json.loads(sinan("watch", "--count", 1, "--json", by=team["bob"]).stdout)["id"]

    for way in (["--count", 2], ["--no-follow"]):
        assert texts(sinan("watch", "--after", first, *way, "--json", by=team["bob"])) == later


def test_watching_gives_up_on_what_waiting_cannot_mend(sinan, team):
    lapsed = sinan("watch", "--after", "unknown", by=team["bob"])

    assert (lapsed.exit_code, "may have been missed" in lapsed.stderr) == (1, True)
    assert sinan("watch", by=team.app).exit_code == 6
    assert sinan("watch", "--key", "k", "--workspace", "w").exit_code == 3


def test_watching_outlasts_a_restart_with_no_gap_or_repeat_and_ends_with_its_key(tmp_path):
    def serving_on(port):
        off = {"enabled": False}
        store = {"data_dir": tmp_path} | store_settings(tmp_path)
        return running(Settings(port=port, admin_key=ADMIN_KEY, models=off, **store))

    def next_text():
        return json.loads(watcher.stdout.readline())["text"]

    watcher = None
    try:
        with serving_on(0) as first:
            http = httpx.Client(base_url=first.url, trust_env=False, timeout=60)
            team = Team(http)
            shell = os.environ | {"SINAN_URL": first.url, "SINAN_KEY": team["bob"].key}
            watcher = subprocess.Popen(
                [*SINAN, "watch", "--json"], env=shell, stdout=subprocess.PIPE
            )
            write(team, "billing port -> 8080")
            assert next_text() == "billing port -> 8080"
        with serving_on(http.base_url.port), closing(http):
            write(team, "lunch -> noon")
            assert next_text() == "lunch -> noon"
            ok(team.app.v1("DELETE", f"/keys/{team['bob'].key_id}"))
            assert (watcher.communicate(timeout=60)[0], watcher.returncode) == (b"", 6)
    finally:
        if watcher:
            watcher.kill()
