"""`sinan export` and `sinan backup`. A file is whole or absent, and only its owner reads it."""

import json
import os
import sqlite3
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from sinan.cli.remote import Remote
from sinan.cli.terminal import progress_bars
from sinan.errors import Conflict, NotFound, NotServed, SinanError, Unavailable

_CUT_OFF = "The export was cut off, or did not come from Sinan."
_STEPS_A_TICK = 100_000
_RECORD_STARTS = (b'{"type":"message"', b'{"type":"memory"', b'{"type":"document"')


@contextmanager
def private_file(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yields an empty file of mode 600, and renames it to `path` once it is safely on disk."""
    taken = Conflict(f"{path} exists. Choose another name, or replace it with --force.")
    try:
        if path.exists() and not path.is_file():
            raise Conflict(f"{path} is not a file. Give the name of one.")
        if os.path.lexists(path) and not replace:
            raise taken
        if path.is_file() and path.name.removesuffix("-wal") == "sinan.db":
            raise Conflict(f"{path} may be a store in use, and is never replaced.")
        descriptor, name = tempfile.mkstemp(".part", ".sinan-", path.parent)
        try:
            yield Path(name)
            os.fsync(descriptor)
            if os.path.lexists(path) and not replace:
                raise taken
            Path(name).replace(path)
        finally:
            os.close(descriptor)
            Path(name).unlink(missing_ok=True)
        if os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            os.fsync(folder)
            os.close(folder)
    except OSError as error:
        raise SinanError(f"Cannot write {path}: {error.strerror}.") from None


def from_server(remote: Remote) -> Generator[bytes, None, None]:
    with remote.stream("GET", f"{remote.base}/export") as response:
        yield from response.iter_bytes()


def from_store(folder: Path, workspace: str) -> Generator[bytes, None, None]:
    from sinan.config import load_settings
    from sinan.store.opening import plain_faults
    from sinan.store.sqlite import SqliteDatabase
    from sinan.transfer import export
    from sinan.transfer.import_support import operator

    # A file left by a move lacks later writes, and holds what has been deleted since.
    if load_settings(data_dir=folder).database_url:
        raise NotServed(
            "The store is in PostgreSQL: export from its server, with --url and --key. "
            f"To read the SQLite store in {folder}, unset database_url."
        )
    _store_in(folder)
    with closing(SqliteDatabase(folder)) as database, plain_faults(database):
        id_ = database.write(lambda db: export.note_export(db, operator(db, workspace, "export")))
        with database.read() as db:
            yield from export.export(db, operator(db, workspace, "export"), id_)


def save_export(pieces: Iterable[bytes], path: Path | None, *, replace: bool) -> dict[str, int]:
    """Writes an export to `path` or standard output, and counts its lines of each type."""
    if path is None:
        return _copy(pieces, sys.stdout.buffer)
    with private_file(path, replace=replace) as part, part.open("wb") as file:
        return _copy(pieces, file)


def _copy(pieces: Iterable[bytes], file: BinaryIO) -> dict[str, int]:
    written = records = total = 0
    last = unfinished = b""
    try:
        with progress_bars() as show:
            for piece in pieces:
                file.write(piece)
                *whole, unfinished = (unfinished + piece).split(b"\n")
                if whole:
                    total = total if written else int(json.loads(whole[0])["records"])
                    written, last = written + len(whole), whole[-1]
                    records += sum(line.startswith(_RECORD_STARTS) for line in whole)
                    show("Exporting", records, total)
        counts: dict[str, int] = json.loads(last)["counts"]
    except (ValueError, LookupError, TypeError):
        raise Unavailable(_CUT_OFF) from None
    if unfinished or written != sum(counts.values()) + 2:
        raise Unavailable(_CUT_OFF)
    file.flush()
    return counts


def back_up(folder: Path, path: Path, *, replace: bool) -> int:
    """Copies one snapshot of the store, checks the copy, and returns its size.

    The store is not opened as a `Database`, which would migrate it before it had been saved.
    """
    store = _store_in(folder)
    with private_file(path, replace=replace) as part, progress_bars() as show:
        try:
            with closing(sqlite3.connect(store, timeout=60)) as db:
                size = store.stat().st_size
                db.set_progress_handler(
                    lambda: show("Copying", part.stat().st_size, size), _STEPS_A_TICK
                )
                db.execute("VACUUM INTO ?", [str(part.resolve())])
            show("Copying", size, size)
            _verify(part, lambda done, total: show("Checking", done, total))
        except sqlite3.Error as error:
            if str(error) == "interrupted":  # which is what becomes of Ctrl-C in the handler
                raise KeyboardInterrupt from None
            raise SinanError(f"Cannot back up {store}: {error}. Nothing was written.") from None
        finally:
            Path(f"{part}-journal").unlink(missing_ok=True)
        return part.stat().st_size


def _verify(copy: Path, show: Callable[[int, int], None]) -> None:
    with closing(sqlite3.connect(f"{copy.resolve().as_uri()}?immutable=1", uri=True)) as db:
        db.execute("SELECT version_num FROM alembic_version")
        show(0, 2)
        (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
        show(1, 2)
        if verdict == "ok" and (orphan := db.execute("PRAGMA foreign_key_check").fetchone()):
            verdict = f"a row of {orphan[0]} refers to a missing one of {orphan[2]}"
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"the copy fails its check ({verdict})")


def _store_in(folder: Path) -> Path:
    from sinan.store.sqlite_file import FILE_NAME, holds_store

    store = folder / FILE_NAME
    if not holds_store(folder):
        raise NotFound(f"There is no store at {store}. Name its folder with --data-dir.")
    return store
