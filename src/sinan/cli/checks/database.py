import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from sinan.cli.checks.finding import Check, Finding
from sinan.config import Settings
from sinan.store import documents
from sinan.store.migrate import known_formats
from sinan.store.sqlite import FILE_NAME

CHECK = Check("database")
_SPARE_BYTES = 64 * 2**20
_RESTORE = "Stop the server, keep a copy of the folder, and restore a backup in its place."


def examine(settings: Settings) -> Iterator[Finding]:
    path = settings.data_dir.absolute() / FILE_NAME
    if not _has_fts5():
        yield CHECK.failed(
            f"This Python's SQLite {sqlite3.sqlite_version} has no FTS5.",
            "Use a Python from python.org, your distribution or uv.",
        )
        return
    # Not Path.exists, which raises for a folder that may not be entered.
    there = [each for each in (path, *path.parents) if os.path.exists(each)]  # noqa: PTH110
    is_made = there[0] == path
    folder = there[1] if is_made else there[0]
    if not (folder.is_dir() and all(os.access(each, os.W_OK) for each in (folder, there[0]))):
        yield CHECK.failed(
            f"This user cannot write {path}.",
            "Run as the user who owns it, or set data_dir (SINAN_DATA_DIR) to another folder.",
        )
        return
    size = path.stat().st_size if is_made else 0
    if is_made:
        yield _contents(path)
    else:
        yield CHECK.warning(
            f"There is no store at {path}.",
            "`sinan serve` makes one. If yours is elsewhere, set data_dir (SINAN_DATA_DIR).",
        )
    if is_made and os.name == "posix" and path.stat().st_mode & 0o077:
        yield CHECK.warning(
            "The store's mode lets other users in, and it is not encrypted.", f"chmod 600 {path}"
        )
    free = shutil.disk_usage(folder).free
    if free < 2 * size + _SPARE_BYTES:
        yield CHECK.warning(
            f"Only {free / 2**20:.0f} MiB are free on its disk.",
            "Make room: scrubbing deleted text needs twice the store's size.",
        )


def _has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        return ("ENABLE_FTS5",) in db.execute("PRAGMA compile_options").fetchall()


def _contents(path: Path) -> Finding:
    try:
        # Opened read-only, it would leave its WAL files behind.
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=60)) as db:
            db.execute("PRAGMA query_only=ON")
            documents.register(db)
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                return CHECK.failed(f"{path} is damaged: {' '.join(verdict.split())}.", _RESTORE)
            (revision,) = db.execute("SELECT max(version_num) FROM alembic_version").fetchone()
    except sqlite3.Error as error:
        return CHECK.failed(f"{path} cannot be read as a store: {error}.", _RESTORE)
    return of_format(revision, f"{path} is sound")


def of_format(revision: str, soundness: str) -> Finding:
    known = known_formats()
    if revision not in known:
        return CHECK.failed(
            f"The store has format {revision}; this release knows up to {known[0]}.",
            "Upgrade Sinan.",
        )
    if revision != known[0]:
        return CHECK.warning(
            f"The store has the older format {revision}.",
            "Back it up. `sinan serve` then migrates it.",
        )
    return CHECK.ok(f"{soundness}, and has format {revision}.")
