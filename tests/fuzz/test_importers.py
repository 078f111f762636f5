"""A damaged file is refused with Sinan's own error, or gives a workspace that can be read."""

import json
import sqlite3
import uuid
from contextlib import closing, contextmanager

import pytest
from hypothesis import given, settings

from sinan.access.callers import workspace_id_of
from sinan.access.rules import Sharing, Visibility
from sinan.cli import jsonl
from sinan.errors import Invalid
from sinan.transfer import export_check, export_import
from sinan.transfer.chat_file import Naming
from sinan.transfer.chat_import import import_chats
from sinan.transfer.hippo_import import Store, import_stores
from sinan.transfer.history import files
from tests.files.moving import export, saved
from tests.files.test_round_trip import VERSION_1
from tests.fuzz.examples import examples
from tests.fuzz.strategies import mutated
from tests.support.team import Team, ok

JAN = "2026-01-01T00:00:00Z"
EXPORT = list(map(json.loads, VERSION_1.read_bytes().splitlines()))
CHAT = [
    {"role": "user", "name": "alice", "content": "Hello", "timestamp": 1772357400, "session": "s"},
    {"role": "user", "content": "Hi", "metadata": {"allowed_peers": ["bob"], "entities": ["Hi"]}},
    {"messages": [{"role": "user", "content": [{"text": {"value": "Bye"}}]}], "date": JAN},
]
PORT = {
    **dict.fromkeys(["occurred_at", "created_at", "updated_at", "archived_at"], JAN),
    **dict.fromkeys(["verified_at", "last_access_at"], JAN),
    **dict.fromkeys(["entities_json", "tags_json", "participants_json"], '["Heron"]'),
    **{"id": "a", "version": 2, "kind": "semantic", "summary": "port -> 80", "scope": "env=prod"},
    **{"importance": 0.5, "access_count": 1, "verify_result": "pass", "source": "", "detail": ""},
    **{"verify_json": '{"cmd": "ss"}', "guard_json": '{"trigger": "open", "action": "ask"}'},
    **{"superseded": 0, "superseded_by": "", "retracts": "", "demoted": 0, "demoted_to": ""},
}
#: The last is of the history.
HIPPO = [PORT, PORT | {"id": "b", "superseded": 1, "superseded_by": "a"}, PORT | {"version": 1}]

quick = settings(max_examples=examples(15))


def unseen(*progress):
    pass


@contextmanager
def lines_of(path):
    with jsonl.opened(path) as content:
        yield jsonl.source_of(files.single(path, content), unseen)


@pytest.fixture(scope="module")
def attempt(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")

    def attempt(load, rows):
        name = uuid.uuid4().hex
        try:
            load(server.database, folder / name, rows)
        except Invalid:
            with server.database.read() as db:
                assert workspace_id_of(db, name) is None
            return
        team = Team(server.http, name)
        ok(team.app.v1("POST", "/recall", {"query": "salary port hello"}))
        with lines_of(saved(folder / name, export(team))) as source:
            assert export_check.check(source("")).workspace.id == name

    return attempt


def load_export(database, path, rows):
    with lines_of(saved(path, rows)) as source:
        export_import.restore(database, source, export_check.check(source("")), path.name)


def load_chat(database, path, rows):
    with lines_of(saved(path, rows)) as source:
        import_chats(database, source, path.name, Naming("log"))


def load_hippo(database, path, rows):
    def cell(value):
        fits = isinstance(value, str | float | None) or (type(value) is int and abs(value) < 2**63)
        return value if fits else json.dumps(value)

    with closing(sqlite3.connect(path)) as db, db:
        for table, some in (("memories", rows[:-1]), ("memory_history", rows[-1:])):
            db.execute(f"CREATE TABLE {table} ({', '.join(PORT)})")
            values = [[cell(row.get(name)) for name in PORT] for row in some if type(row) is dict]
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(PORT))})", values)
    import_stores(database, [Store(path, "ada", Sharing(Visibility.WORKSPACE))], path.name, unseen)


@quick
@given(mutated(EXPORT))
def test_a_damaged_export(attempt, rows):
    attempt(load_export, rows)


@quick
@given(mutated(CHAT))
def test_a_damaged_chat_log(attempt, rows):
    attempt(load_chat, rows)


@quick
@given(mutated(HIPPO))
def test_a_damaged_hippo_file(attempt, rows):
    attempt(load_hippo, rows)
