"""Records a store, its export and its answers: `python -m tests.released.record_store`.

It runs once, on the source of the release, since the files stand for those that users have. It
needs SINAN_TEST_DATABASE_URL and `pg_dump`.
"""

import json
import lzma
import re
import socket
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.memory.agents import remember
from tests.released.answers import ask
from tests.released.store import LONGEST_RETENTION, RECORDED, opened
from tests.released.surface import sinan
from tests.released.workspace import Workspace
from tests.support.stores import POSTGRES, store_settings
from tests.support.team import Team, serving

OTHERS = ("carol", "gus", "app", "alice in room", "alice in pair", "alice in lobby")
CALLERS = ("alice", "bob", *OTHERS)
EVERYTHING = "include_demoted=true&include_retired=true&size=100"
OVERRIDDEN = ("heron", "ibis", "jay", "朱鹮", "kestrel", "tern", "dunlin")
PARTLY_HIDDEN = ("ibis", "jay", "lark", "nightjar", "oriole", "petrel", "rook", "vireo", "falcon")
ROOMY = {"limit": 20, "tokens": 50_000}


class Past(datetime):
    """The store is written long ago, so that no answer changes as evidence and events age."""

    behind = datetime.now(UTC) - datetime(2024, 12, 1, tzinfo=UTC)

    @classmethod
    def now(cls, zone):
        return datetime.now(zone) - cls.behind

    @classmethod
    def let_a_year_pass(cls):
        cls.behind -= timedelta(days=365)


def unexported_reads(cursor):
    """Of what an export leaves out. Context tells corrections first, so they are asked for here."""
    yield "olga", "GET", f"v1 /memories?{EVERYTHING}", None
    yield "app", "GET", "v1 /keys", None
    for action in ("corrected", "deleted", "access_changed", "transferred", "peer_erased"):
        yield "app", "GET", f"v1 /audit?action={action}", None
    yield "bob", "GET", f"v1 /inbox?after={cursor}", None
    yield "bob", "POST", "v1 /context", {"query": "zebra", "conversation": "standup", **ROOMY}
    for caller in CALLERS:
        yield caller, "GET", "v1 /inbox", None
        for _ in range(2):
            yield caller, "POST", "v1 /context", {"query": "zebra", **ROOMY}


def listings():
    for path in ("/groups", "/settings"):
        yield "app", "GET", f"v1 {path}", None
    for caller in CALLERS:
        for path in (
            "/memories?size=100",
            f"/memories?{EVERYTHING}",
            "/records?type=memory&include_past=true&size=100",
            "/records?type=message&size=100",
            "/records?entity=Gateway&include_past=true",
            "/subscriptions",
            "/disputes",
        ):
            yield caller, "GET", f"v1 {path}", None
        yield caller, "POST", "v1 /maintain/stats", {}
        for path in ("peers", "sessions"):
            yield caller, "POST", f"v3 /{path}/list", {}
        for session in ("room", "lobby", "pair", "<clone1>", "<clone2>"):
            yield caller, "POST", f"v3 /sessions/{session}/messages/list", {}
        for query in ("ferry", "渡轮"):
            yield caller, "POST", "v3 /search", {"query": query, "limit": 100}
        for query in ("captain", "pays"):
            yield caller, "POST", "v1 /context", {"query": query, **ROOMY}


def reads_of_cases(workspace):
    """Alice owns most of the records and Bob reads them. The other callers take turns."""
    others = cycle(OTHERS)
    for position, label in enumerate(workspace.ids):
        if not label.startswith("clone"):
            for caller in ("alice", "bob" if position % 2 else next(others)):
                yield caller, "GET", f"v1 /records/<{label}>", None
    for bird, claims in workspace.claims.items():
        labels = [label for label in workspace.ids if label.startswith(bird)]
        for caller in ("alice", "bob"):
            for label in dict.fromkeys([labels[0], labels[-1]]):
                yield caller, "GET", f"v1 /records/<{label}>/chain", None
        search = {"query": bird, "limit": 100, "types": ["memory"], "reinforce": False}
        yield next(others), "POST", "v1 /recall", search
        yield "bob", "POST", "v1 /recall", search | {"include_demoted": True}
        yield "bob", "POST", "v1 /context", {"query": bird, **ROOMY}
        if bird in OVERRIDDEN:
            for caller in ("alice", "bob", "carol"):
                for label in labels:
                    yield caller, "POST", "v1 /maintain/history", {"id": f"<{label}>"}
        # In the month after each of the case's writes but the last.
        times = [f"2024-{2 * n:02}-01T00:00:00Z" for n in range(1, len(claims))]
        for caller in ("alice", "bob") if bird in PARTLY_HIDDEN else ("bob",):
            for as_of in times:
                yield caller, "POST", "v1 /recall", search | {"as_of": as_of}
            for position, (claim, scope) in enumerate(claims.items()):
                question = {"claim": claim, "scope": scope}
                yield caller, "POST", "v1 /verify", question
                if position == 0 and times:
                    yield caller, "POST", "v1 /verify", question | {"as_of": times[0]}


def keep(name, content):
    (RECORDED / f"{name}.xz").write_bytes(lzma.compress(content, preset=9 | lzma.PRESET_EXTREME))


def write_store(folder):
    with socket.socket() as unanswered, patch("sinan.store.columns.datetime", Past):
        unanswered.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unanswered.getsockname()[1]}"
        settings = {"database_url": None, "webhooks": {"allowed_hosts": [host]}}
        with serving(folder, **settings, **LONGEST_RETENTION) as server:
            olga = Team(server.http, "elsewhere")["olga"]
            first = remember(olga, "heron port -> 1")
            remember(olga, "heron port -> 2", supersedes=first["id"])
            workspace = Workspace(team := Team(server.http, "harbour"))
            workspace.furnish(Past.let_a_year_pass, f"http://{host}/")
            keys = {peer: team[peer].key for peer in ("alice", "bob", "carol", "gus")}
            keep("export.jsonl", team.app.v1("GET", "/export").raise_for_status().content)
    keep("sinan.db", (folder / "sinan.db").read_bytes())
    client = {
        "keys": {"harbour": keys | {"app": team.app.key}, "elsewhere": {"olga": olga.key}},
        "ids": workspace.ids,
        "retried": workspace.retried,
    }
    text = json.dumps(client, indent=1, ensure_ascii=False)
    (RECORDED / "client.json").write_text(text + "\n", encoding="utf-8")
    return workspace


def dump_postgres(folder):
    """Keeps the rows and sequences that the release's own move made, for any schema."""
    moved = sinan("move-to-postgres", "--data-dir", folder)
    assert moved.exit_code == 0, moved.output
    schema = store_settings(folder)["database_schema"]
    options = ["--data-only", "--column-inserts", "--rows-per-insert=100000", f"--schema={schema}"]
    dump = subprocess.check_output(
        ["pg_dump", *options, f"--exclude-table={schema}.alembic_version", POSTGRES], text=True
    )
    dump = re.sub(r"(?m)^(--|SET |\\|SELECT pg_catalog.set_config).*\n|^\n", "", dump)
    keep("postgres.sql", dump.replace(f"{schema}.", "").encode())


def main():
    RECORDED.mkdir(parents=True)
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        workspace = write_store(Path(first))
        dump_postgres(Path(first))
        reads = [(False, request) for request in unexported_reads(workspace.cursor)]
        reads += [(True, request) for request in (*listings(), *reads_of_cases(workspace))]
        with opened(Path(second)) as server:
            answers = [
                {
                    "request": r,
                    "exported": exported,
                    "answer": ask(server.clients, workspace.ids, r),
                }
                for exported, r in reads
            ]
    lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in answers)
    keep("answers.jsonl", "".join(lines).encode())


if __name__ == "__main__":
    main()
