import os
import re
import signal
import socket
import stat
import subprocess
from contextlib import closing
from pathlib import Path
from shlex import join

import pytest
from sqlalchemy import select

from sinan.store.tables import keys
from tests.support.process import SINAN, run, serve
from tests.support.stores import POSTGRES, database_in
from tests.support.team import ADMIN_KEY, Client, ok


def test_the_demo_answers_one_question_differently_for_each_agent():
    result = run("demo")

    assert result.returncode == 0, result.stderr
    _, *parts = re.split(r"(\w+) gets", result.stdout)
    clues = ("3 March", "security hole", "Windows", "video", "toner")
    assert {
        agent: [clue for clue in clues if clue in answer]
        for agent, answer in zip(parts[::2], parts[1::2], strict=True)
    } == {
        "planner": ["3 March", "security hole"],
        "engineer": ["3 March", "security hole", "Windows"],
        "marketer": ["3 March", "video"],
    }


@pytest.mark.slow
def test_the_admin_key_is_shown_once_kept_as_a_hash_and_replaced_by_the_setting(sinan, tmp_path):
    folder = tmp_path / "store"

    def create_key(process, secret):
        return Client(process.http, "team", secret).v1("POST", "/keys", {"peer": "alice"})

    with serve(folder) as first:
        secret = re.search(r"export SINAN_ADMIN_KEY=(\S+)", first.banner)[1]
        advice = re.search(r"  sinan (keys create .*)", first.banner)[1].split()
        assert sinan(*advice, SINAN_ADMIN_KEY=secret).stdout.startswith("sk-sinan-")
        first.send_signal(signal.SIGTERM)
        first.wait(30)
    if POSTGRES:
        with closing(database_in(folder)) as database, database.read() as db:
            assert secret not in str([tuple(row) for row in db.execute(select(keys))])
    else:
        stored = sorted(folder.glob("*.db*"))
        assert [file.name for file in stored] == ["reads.db", "sinan.db"]
        assert {stat.S_IMODE(file.stat().st_mode) for file in stored} == {0o600}
        assert secret.encode() not in (folder / "sinan.db").read_bytes()

    with serve(folder) as second:
        assert "sk-sinan" not in second.banner
        ok(create_key(second, secret))

    with serve(folder, SINAN_ADMIN_KEY="chosen-by-the-operator") as third:
        assert "chosen-by" not in third.banner
        assert create_key(third, secret).status_code == 401
        ok(create_key(third, "chosen-by-the-operator"))


@pytest.mark.slow
def test_a_port_in_use_is_one_plain_line_and_uses_up_no_admin_key(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = run("serve", "--port", str(port), "--data-dir", str(tmp_path / "store"))

    assert result.returncode == 1
    assert result.stderr.startswith(f"sinan: Cannot listen on 127.0.0.1 port {port}")
    assert not (tmp_path / "store").exists()


@pytest.mark.slow
def test_a_mistyped_variable_stops_the_server_with_its_name():
    result = run("serve", SINAN_HONCHO_URL="http://localhost:8000")

    assert (result.returncode, result.stderr) == (
        1,
        "sinan: Unknown setting SINAN_HONCHO_URL. Did you mean SINAN_HONCHO__URL?\n",
    )


@pytest.mark.slow
def test_the_manuals_example_runs_in_a_shell(server, team):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
    script = re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1].replace("team", team.workspace)
    shell = os.environ | {"SINAN_URL": server.url, "SINAN_ADMIN_KEY": ADMIN_KEY}

    output = subprocess.check_output(
        ["sh", "-ec", script.replace("sinan ", f"{join(SINAN)} ")], env=shell, text=True
    )

    assert re.match(r"(?s)new: .*-> 8080\ncontradicted: .*exit code 10\n\Z", output), output
