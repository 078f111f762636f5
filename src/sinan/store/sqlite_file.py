"""Tells a new SQLite store from a lost one, and finds damage in its file.

Nothing here opens the file except through SQLite: closing any descriptor of it would drop the
locks of every connection in this process.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from sinan.errors import SetupError
from sinan.store.database import LOCK_WAIT_SECONDS

FILE_NAME = "sinan.db"
MARKER = "sinan.marker"
SAVED_WAL = f"{FILE_NAME}-wal.saved"
ADVICE = (
    "Stop the server, move every sinan.db* and reads.db* file to a safe place, and restore a "
    "backup. To start afresh on purpose, use an empty folder."
)

# Each is made only once a store exists. Release 0.1.0 made all but the marker.
_TRACES = (MARKER, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", "forwarding.lock", "agents/*.key")
_MARKER_TEXT = f"This folder has held a Sinan store. If {FILE_NAME} is lost, no new one is made.\n"
_SMALLEST_PAGE = 512
_UNWRITTEN_BYTES = 65536  # SQLite allows as much in its own check before a checkpoint


def wal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def unreadable(path: Path, cause: object) -> str:
    return f"{path} cannot be read as a store: {cause}."


def refusal(path: Path, cause: object) -> SetupError:
    return SetupError(f"{unreadable(path, cause)} {ADVICE}")


def loss(path: Path, inode: int | None = None) -> str | None:
    """Why SQLite must not open the file: it would make a new store, and delete the old WAL.

    With `inode`, the file must be the one that this process opened.
    """
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        if inode is not None:
            return "its file is gone"
        trace = next((name for name in _TRACES if any(path.parent.glob(name))), None)
        if trace and path.exists():  # another process has just made it
            return None
        return trace and f"its file is gone, though {trace} shows that there was one"
    if found.st_size < _SMALLEST_PAGE:
        return f"its file has been cut to {found.st_size} bytes"
    if inode not in (None, found.st_ino):
        return "its file was replaced while it was open"
    if inode is None and path.with_name(SAVED_WAL).exists():
        return f"its file was cut, removed or replaced earlier, as {SAVED_WAL} shows"
    return None


def refuse_lost(path: Path) -> None:
    with suppress(PermissionError):  # opening it will say so
        if cause := loss(path):
            raise refusal(path, cause)


def holds_store(folder: Path) -> bool:
    """False only if it never has. Raises SetupError if its store is lost."""
    refuse_lost(folder / FILE_NAME)
    return (folder / FILE_NAME).is_file()


def shortfall(path: Path, db: sqlite3.Connection) -> str | None:
    """Why the file and its WAL cannot hold the whole store, as far as their sizes show."""
    db.execute("BEGIN")
    try:
        return _shortfall(path, db)
    except sqlite3.Error as error:
        if corruption(error):  # SQLite compares the sizes itself when there is no WAL
            return f"its file is cut short or corrupt ({error})"
        raise
    finally:
        db.rollback()


def _shortfall(path: Path, db: sqlite3.Connection) -> str | None:
    (tables,) = db.execute("SELECT count(*) FROM sqlite_master").fetchone()
    if not tables and path.with_name(MARKER).exists():
        return f"it has no tables, though {MARKER} shows that it had"
    (pages,) = db.execute("PRAGMA page_count").fetchone()
    (page_size,) = db.execute("PRAGMA page_size").fetchone()
    # The WAL first, since a checkpoint moves pages from there to the file.
    in_wal, size = size_of(wal_of(path)), size_of(path)
    if size + (in_wal and in_wal + _UNWRITTEN_BYTES) < pages * page_size:
        return f"its file has been cut to {size} of {pages * page_size} bytes"
    return None


def corruption(error: BaseException) -> str | None:
    """What an error of the driver says about the file, if it means that a page is corrupt."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return f"a page is corrupt ({error})"
    # The driver's message goes on to quote the text.
    if isinstance(error, sqlite3.OperationalError) and str(error).startswith("Could not decode"):
        return "a page is corrupt (a text is not UTF-8)"
    return None


def create_if_new(path: Path, build: Callable[[Path], None]) -> None:
    """The store gets its name only once it is whole, so an empty file is never a first start."""
    refuse_lost(path)
    if path.exists():
        return
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_name("creating.lock"), timeout=LOCK_WAIT_SECONDS):
        if path.exists():
            return
        draft = path.with_name(f"{path.name}.new")
        for left_by_a_crash in path.parent.glob(f"{draft.name}*"):
            left_by_a_crash.unlink()
        draft.touch(mode=0o600)
        build(draft)
        draft.rename(path)
        if os.name == "posix":  # or a power cut could keep the marker and lose the name
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def mark(path: Path) -> None:
    marker = path.with_name(MARKER)
    if not marker.exists():
        with suppress(OSError):  # a store on a full disk still opens
            marker.write_text(_MARKER_TEXT)


def save_wal(path: Path) -> None:
    """Gives the WAL a second name, since SQLite deletes it when its last connection closes."""
    with suppress(OSError):
        if size_of(wal_of(path)):
            os.link(wal_of(path), path.with_name(SAVED_WAL))
