"""Pins the release that pyproject.toml names: `python -m tests.released.record [--again]`.

It records the OpenAPI document, the rest of the surface, and a store with its export and answers.
It needs SINAN_TEST_DATABASE_URL and `pg_dump`. The files stand for those that users have, so
`--again`, which replaces them, is only for a release that has not been published yet.
"""

import json
import lzma
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from sinan.conversations.bulk_work import LEASE
from sinan.store.sqlite import SqliteDatabase
from tests.judging.standin import chat_api
from tests.memory.agents import remember
from tests.openapi import snapshot
from tests.released import coverage, surface, unfinished
from tests.released.additions import FullWorkspace, import_histories, instruct
from tests.released.answers import ask
from tests.released.reads import lasting, reads
from tests.released.store import LONGEST_RETENTION, Release, clock_at, opened, receiver
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.stores import POSTGRES, database_in, store_settings
from tests.support.team import Team, serving

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
# The store is written long ago, so that no answer changes as evidence and events age.
LONG_AGO = datetime(2024, 12, 1, tzinfo=UTC)
PEERS = ("alice", "bob", "carol", "gus", "anna", "hana", "quinn")


def keep(release, name, content):
    packed = lzma.compress(content, preset=9 | lzma.PRESET_EXTREME)
    (release.folder / f"{name}.xz").write_bytes(packed)


def keep_lines(release, name, lines):
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    keep(release, f"{name}.jsonl", text.encode())


def write_store(release, folder):
    with (
        clock_at(LONG_AGO) as clock,
        receiver() as (host, _),
        chat_api() as llm,
        httpx.Client(base_url="http://standin", transport=StandIn()) as honcho,
        gateway_to(honcho) as gateway,
        httpx.Client(trust_env=False, timeout=60) as http,
    ):

        @contextmanager
        def started(**settings):
            settings |= {"webhooks": {"allowed_hosts": [host], "attempts": 100}}
            with serving(folder, database_url=None, **settings, **LONGEST_RETENTION) as server:
                http.base_url = server.url  # so the workspace's clients follow each server
                yield server

        def let_a_year_pass():
            clock.shift += timedelta(days=365)

        with started():
            olga = Team(http, "elsewhere")["olga"]
            first = remember(olga, "heron port -> 1")
            remember(olga, "heron port -> 2", supersedes=first["id"])
            workspace = FullWorkspace(team := Team(http, "harbour"))
            workspace.furnish(let_a_year_pass, host)
            import_histories(folder, SINAN_DATABASE_URL=None)
            keys = {peer: team[peer].key for peer in PEERS} | {"app": team.app.key}
        with started(
            honcho={"url": gateway.url}, llm=instruct(llm).settings(learn_after_seconds=0)
        ):
            workspace.with_honcho_and_an_llm()
        with unfinished.work_left_undone(), closing(SqliteDatabase(folder)) as database:
            lease = database.lease(LEASE)
            assert lease.hold()
            with started() as server:
                workspace.without_them()
                exported = team.app.v1("GET", "/export").raise_for_status().content
                unfinished_keys = unfinished.leave_unfinished(server)
            lease.release()
            with database.read() as db:
                revision = db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    keep(release, "export.jsonl", exported)
    assert not list(folder.glob("*-wal")), "The store's files do not hold all of it."
    for name in ("sinan.db", "reads.db"):
        keep(release, name, (folder / name).read_bytes())
    # Sent again to a new stand-in, they make the Honcho that this store knows of.
    told = [each for each in gateway.requests if each.method != "GET"]
    keep_lines(release, "honcho", ([each.method, each.path, each.body] for each in told))
    client = {
        "revision": revision,
        "keys": {
            "harbour": keys | {"viewer": workspace.viewer.key},
            "elsewhere": {"olga": olga.key},
            unfinished.NAME: unfinished_keys,
        },
        "ids": workspace.ids,
        "retried": workspace.retried,
    }
    text = json.dumps(client, indent=1, ensure_ascii=False)
    (release.folder / "client.json").write_text(text + "\n", encoding="utf-8")
    return workspace


def dump_postgres(release, folder):
    """Keeps the rows and sequences that the release's own move made, for any schema."""
    moved = surface.sinan("move-to-postgres", "--data-dir", folder)
    assert moved.exit_code == 0, moved.output
    schema = store_settings(folder)["database_schema"]
    options = ["--data-only", "--column-inserts", "--rows-per-insert=100000", f"--schema={schema}"]
    dump = subprocess.check_output(
        ["pg_dump", *options, f"--exclude-table={schema}.alembic_version", POSTGRES], text=True
    )
    dump = re.sub(r"(?m)^(--|SET |\\|SELECT pg_catalog.set_config).*\n", "", dump)
    keep(release, "postgres.sql", dump.replace(f"{schema}.", "").encode())


def find_faults(release, folder):
    with closing(SqliteDatabase(folder)) as before, closing(database_in(folder)) as after:
        in_sqlite, moved = coverage.rows_of(before), coverage.rows_of(after)
    # In SQLite the journal is a file of its own, so the moved store is the one that has it all.
    for name in sorted(set(coverage.unused_in_store(moved)) - coverage.UNUSED.keys()):
        yield f"The store leaves {name} unused."
    for name in coverage.unused_in_export(release.lines("export")):
        yield f"The export has no {name}."
    for name in in_sqlite.keys() - {"journal", "scrubs"}:
        if comparable(in_sqlite[name]) != comparable(moved[name]):
            yield f"The move to PostgreSQL changed the table {name}."
    for file in release.folder.glob("*.xz"):
        for path in (folder, PROJECT.parent):
            if bytes(path) in release.unpacked(file.stem):
                yield f"{file.name} holds the path {path}."


def comparable(rows):
    """Triggers give `memberships` a random value."""
    return sorted(repr(dict(row) | {"memberships": None}) for row in rows)


def write_answers(release, workspace, folder):
    asked = list(reads(workspace))
    with opened(release, folder) as server:
        for read in asked:
            answer = ask(server.clients, workspace.ids, read["request"])
            assert answer["status"] in (200, 403, 404), (read, answer)
            read["answer"] = lasting(read["request"][2], answer)
    keep_lines(release, "answers", asked)


def main():
    release = Release(tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]["version"])
    if sys.argv[1:] not in ([], ["--again"]) or not POSTGRES or not shutil.which("pg_dump"):
        sys.exit(__doc__)
    if version("sinan-memory") != release.version:
        sys.exit(f"The installed version is not {release}. Run `pip install --no-deps -e .`.")
    if release.folder.exists():
        if not sys.argv[1:]:
            sys.exit(f"{release} is already recorded.\n\n{__doc__}")
        shutil.rmtree(release.folder)
    release.folder.mkdir()

    with TemporaryDirectory() as scratch:
        written, asked, new = folders = [Path(scratch, name) for name in ("a", "b", "c")]
        for folder in folders:
            folder.mkdir()
        workspace = write_store(release, written)
        dump_postgres(release, written)
        if faults := list(find_faults(release, written)):
            shutil.rmtree(release.folder)
            sys.exit("\n".join(faults))
        write_answers(release, workspace, asked)
        with serving(new) as server:
            surface.write(server, surface.RECORDED / f"{release}.json")
    for path in (snapshot.SNAPSHOT, snapshot.RELEASED / f"{release}.json"):
        snapshot.write(path)
    print(f"Recorded {release}.")


if __name__ == "__main__":
    main()
