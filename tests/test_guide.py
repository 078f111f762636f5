"""The guide's pages work as written: each test runs a page's own code, in the page's order."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pytest

from tests.support.process import SINAN
from tests.support.stores import POSTGRES, postgres_only, store_settings

pytestmark = pytest.mark.slow

GUIDE = Path(__file__).parents[1] / "docs/guide"
ADDRESS = "http://127.0.0.1:8700"


class Reader:
    """Someone who follows one page, in an empty folder."""

    def __init__(self, page, folder):
        self.page, self.folder = (GUIDE / page).read_text(encoding="utf-8"), folder
        command = folder / "bin/sinan"
        command.parent.mkdir()
        command.write_text(f'#!/bin/sh\nexec {shlex.join(SINAN)} "$@"\n')
        command.chmod(0o700)
        self.variables = os.environ | {
            "PATH": os.pathsep.join([str(command.parent), os.environ["PATH"]]),
            "SINAN_DATA_DIR": str(folder / "default-data"),
            "SINAN_PORT": "0",
            "no_proxy": "127.0.0.1",
        }

    def put(self, ours, *, in_place_of):
        assert in_place_of in self.page
        self.page = self.page.replace(in_place_of, ours)

    def blocks(self, language):
        return re.findall(f"(?s)```{language}\n(.*?)```", self.page)

    def block(self, words):
        (block,) = [block for block in self.blocks("sh") if words in block]
        return block

    def run(self, *command):
        result = subprocess.run(
            command,
            cwd=self.folder,
            env=self.variables,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def shell(self, script):
        """Like a terminal, it keeps the settings and keys that the script exports."""
        script = script.replace(ADDRESS, self.variables.get("SINAN_URL", ""))
        output = self.run("sh", "-ec", f"{script}\nenv > exported")
        exported = (self.folder / "exported").read_text()
        self.variables |= re.findall(r"(?m)^(\w+_KEY|SINAN_\w+)=(.*)", exported)
        return output

    def python(self, code):
        return self.run(sys.executable, "-c", code.replace(ADDRESS, self.variables["SINAN_URL"]))

    @contextmanager
    def serving(self):
        """Runs the page's `sinan serve`, and exports the admin key if that shows one."""
        script = self.block("sinan serve").replace("sinan serve", "exec sinan serve")
        with subprocess.Popen(
            ["sh", "-ec", script],
            cwd=self.folder,
            env=self.variables,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            try:
                banner = "".join(takewhile(lambda line: "Then give" not in line, server.stdout))
                self.variables["SINAN_URL"] = re.search(r"listening on (\S+)", banner)[1]
                self.variables |= re.findall(r"(SINAN_ADMIN_KEY)=(\S+)", banner)
                yield
            finally:
                server.terminate()


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d", "DATE", text)


def test_the_teams_script_prints_what_the_page_shows(tmp_path):
    reader = Reader("team.md", tmp_path)

    with reader.serving():
        reader.shell(reader.block("keys create"))
        output = reader.python("\n".join(reader.blocks("python")))

    assert undated(output) == undated("".join(reader.blocks("text")))


@pytest.mark.usefixtures("standin")
def test_honcho_gets_the_shared_message_and_never_the_private_one(tmp_path, gateway):
    reader = Reader("honcho.md", tmp_path)
    reader.put(gateway.url, in_place_of="http://127.0.0.1:8000")
    # The stand-in's LLM repeats only the words that start with MARK.
    reader.put("MARKMARCH.", in_place_of="March.")
    reader.put("MARK90K.", in_place_of="90k.")

    with reader.serving():
        reader.shell(reader.block("keys create"))
        *searches, chat, after_deleting = reader.python(
            "\n".join(reader.blocks("python"))
        ).splitlines()
        reader.shell(reader.block("sinan status"))

    assert [*searches, after_deleting] == "".join(reader.blocks("text")).splitlines()
    assert "MARKMARCH" in chat
    assert gateway.saw("MARKMARCH")
    assert not gateway.saw("MARK90K")


@pytest.fixture
def operator(tmp_path):
    reader = Reader("production.md", tmp_path)
    reader.shell(reader.block("cat > sinan.env"))
    reader.shell(reader.blocks("sh")[1])
    return reader


def as_planner(command):
    return f"SINAN_KEY=$(cat planner.key) sinan {command}"


def test_the_production_server_answers_its_probes_and_has_the_metrics_to_alert_on(operator):
    with operator.serving():
        operator.shell(operator.block("keys create"))
        output = operator.shell(operator.block("/metrics"))

    metrics = re.findall(r"(?m)^\| `(sinan_\w+)`", operator.page)
    assert len(metrics) == 4
    assert [name for name in metrics if f"# TYPE {name} " not in output] == []
    assert (operator.folder / "sinan.env").stat().st_mode & 0o077 == 0


def test_a_restore_brings_back_the_keys_and_memories_of_the_backup(operator):
    with operator.serving():
        operator.shell(operator.block("keys create"))
        operator.shell(operator.block("sinan backup"))
        operator.shell(as_planner("remember 'billing port -> 9090'"))

    operator.shell(operator.block("install -m"))

    with operator.serving():
        assert "-> 8080" in operator.shell(as_planner("recall 'billing port'"))


@postgres_only
def test_keys_and_memories_survive_the_move_to_postgresql(operator):
    operator.put(POSTGRES, in_place_of="postgresql://sinan:PASSWORD@db.example.com/memory")
    operator.variables["SINAN_DATABASE_SCHEMA"] = store_settings(operator.folder)["database_schema"]
    with operator.serving():
        operator.shell(operator.block("keys create"))

    operator.shell(operator.block("move-to-postgres"))
    shutil.rmtree(operator.folder / "data")

    with operator.serving():
        assert "-> 8080" in operator.shell(as_planner("recall 'billing port'"))
