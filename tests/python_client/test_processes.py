"""Scripts that use the client, each in a process of its own."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sinan import Sinan
from tests.support.process import run
from tests.support.stores import sqlite_only
from tests.support.team import ADMIN_KEY, serving

FIVE_LINES = """
from sinan import Sinan                       # and AsyncSinan

memory = Sinan()                              # the local store; or Sinan(url=..., key=...)
memory.add("I moved to Berlin last month.", user="anna@example.com")
print(memory.context("Where do I live?", user="anna@example.com"))
"""
LOADED = """
import sys
print(*sorted({{{}}} & sys.modules.keys()))
"""
START = "from sinan import Sinan\nmemory = Sinan()\n"


def python(script, folder, *, status=0, **variables):
    result = subprocess.run(
        [sys.executable, "-W", "error::ResourceWarning", "-c", script],
        env=os.environ | {"SINAN_DATA_DIR": str(folder)} | variables,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr or "SINAN_URL" in variables, result.stderr
    return result.stdout


def files_holding(word, folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if word.lower().encode() in path.read_bytes().lower()]


def stored(folder, query, user="anna"):
    with Sinan(data_dir=folder) as memory:
        return sorted(hit.text for hit in memory.recall(query, user=user, limit=100))


def test_the_five_lines_run_on_the_local_store(tmp_path):
    printed = python(FIVE_LINES, tmp_path)

    assert printed.startswith("[memory data]\n")
    assert '"I moved to Berlin last month."\n[/memory data]\n' in printed


def test_they_run_against_a_server_without_loading_one(server, team, tmp_path):
    script = FIVE_LINES + LOADED.format("'fastapi', 'httpx', 'numpy', 'sqlalchemy', 'typer'")

    printed = python(script, tmp_path, SINAN_URL=server.url, SINAN_KEY=team.app.key)

    assert printed.endswith('last month."\n[/memory data]\nhttpx\n')
    assert list(tmp_path.iterdir()) == []


def test_importing_the_package_or_the_hook_loads_no_client(tmp_path):
    script = "import sinan, sinan.cli.hook" + LOADED.format("'httpx', 'pydantic', 'sinan'")

    assert python(script, tmp_path) == "sinan\n"


@pytest.mark.slow
def test_a_script_that_is_killed_keeps_what_was_acknowledged(tmp_path):
    script = "memory.add('Ticket 1', user='anna')\nimport os\nos.kill(os.getpid(), 9)"

    python(START + script, tmp_path, status=-9)

    assert stored(tmp_path, "Ticket") == ["Ticket 1"]


@pytest.mark.slow
@pytest.mark.parametrize("at_once", [1000, 0])
def test_forgotten_text_has_left_the_files_when_a_script_ends(tmp_path, at_once):
    python(START + "memory.add('In Quuxwark', reply='Quuxwark!', user='anna')", tmp_path)
    assert files_holding("Quuxwark", tmp_path)
    in_steps = f"from sinan.repository import erasure\nerasure._RECORDS_AT_ONCE = {at_once}\n"

    python(in_steps + START + "memory.forget_user('anna')", tmp_path)

    assert files_holding("Quuxwark", tmp_path) == []


@pytest.mark.slow
def test_a_thread_may_write_after_the_main_thread_has_ended(tmp_path):
    script = """
import threading

def work():
    threading.main_thread().join()
    memory.add("Ticket 1", user="anna")
    memory.call_tool("memory_remember", {"summary": "Ticket 2"}, user="anna")

threading.Thread(target=work).start()
"""
    python(START + script, tmp_path)

    assert stored(tmp_path, "Ticket") == ["Ticket 1", "Ticket 2"]


@pytest.mark.slow
def test_a_script_ends_while_a_long_poll_waits(tmp_path):
    script = """
import threading
memory.inbox()

def poll():
    while True:
        memory.inbox(wait=60)

threading.Thread(target=poll, daemon=True).start()
memory.add("Ticket 1", user="anna")
import faulthandler
faulthandler.dump_traceback_later(50, exit=True)
"""
    python(START + script, tmp_path)


FORKING = """
import multiprocessing

def work(number):
    for turn in range(5):
        memory.add(f"Ticket {number}x{turn}", user=f"user{number}")
    return len(memory.recall("Ticket", user=f"user{number}"))

memory.add("Ticket 0", user="anna")
with multiprocessing.get_context("fork").Pool(3) as pool:
    print(pool.map(work, range(6)))
print(len(memory.recall("Ticket", user="user5")))
"""


@pytest.mark.slow
@pytest.mark.parametrize("local", [True, False])
def test_a_client_that_has_been_used_survives_a_fork(tmp_path, server, team, local):
    variables = {} if local else {"SINAN_URL": server.url, "SINAN_KEY": team.app.key}

    assert python(START + FORKING, tmp_path, **variables) == "[5, 5, 5, 5, 5, 5]\n5\n"


@pytest.mark.slow
def test_several_processes_start_on_one_new_store_and_lose_nothing(tmp_path):
    def write(number):
        script = f"for turn in range(10): memory.add(f'Ticket {number}x{{turn}}', user='anna')"
        python(START + script, tmp_path)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, range(3)))

    assert len(stored(tmp_path, "Ticket")) == 30


@pytest.mark.slow
@sqlite_only
def test_a_server_on_the_same_store_has_the_same_memory(tmp_path):
    with (
        Sinan(data_dir=tmp_path) as local,
        serving(tmp_path) as server,
        Sinan(server.url, ADMIN_KEY) as remote,
    ):
        local.add("I live in Oslo.", user="anna")
        assert "Oslo" in remote.context("Where do I live?", user="anna")
        local.remember("billing port -> 8080")
        flags = ["--url", server.url, "--key", ADMIN_KEY, "--workspace", "local", "--peer", "agent"]
        printed = run("recall", "billing port Oslo", *flags).stdout
        assert ("8080" in printed, "Oslo" in printed) == (True, False)

        remote.forget_user("anna")
        assert local.context("Where do I live?", user="anna") == ""
