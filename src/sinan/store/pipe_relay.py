"""Carries wake-ups between the processes that have one SQLite store open.

Each process reads a named pipe of its own in one folder, and writes to all the others there.
Unlike a Unix socket, a pipe may have a path of any length. Windows has neither.
"""

import errno
import logging
import os
import secrets
import textwrap
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from sinan.store import signals

log = logging.getLogger(__name__)

# Every system writes this much to a pipe in one piece.
_LINE_BYTES = 512
# A pipe that holds this much may have been full, and a sender does not wait for room.
_NEARLY_FULL_BYTES = 7000


class PipeRelay:
    def __init__(self, folder: Path) -> None:
        self._folder, self._name = folder, f"{os.getpid()}-{secrets.token_hex(4)}.pipe"
        self._thread: threading.Thread | None = None
        self._pipe = -1
        self._stopping = False
        #: Whether no other process had the store open at the last `send`, or has spoken since.
        self.alone = True

    def start(self, receive: Callable[[set[str]], None]) -> None:
        if os.name != "posix":
            return
        # It is renamed only once it is open, or another process could remove it as dead.
        draft = self._folder / f"{self._name}.new"
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            os.mkfifo(draft, 0o600)
            self._pipe = os.open(draft, os.O_RDWR)  # as a writer too, so that it never ends
            draft.rename(self._folder / self._name)
        except OSError as error:
            log.warning("Writes by other processes will be noticed late: %s", error)
            return
        self._thread = threading.Thread(
            target=self._listen, args=[receive], name="sinan-relay", daemon=True
        )
        self._thread.start()
        self.send(())

    def stop(self) -> None:
        if thread := self._thread:
            self._thread, self._stopping = None, True
            os.write(self._pipe, b"\n")
            thread.join()
            (self._folder / self._name).unlink(missing_ok=True)
            os.close(self._pipe)

    def send(self, topics: Iterable[str]) -> None:
        """Never waits, and never raises."""
        try:
            names = os.listdir(self._folder)  # noqa: PTH208 (it runs at every commit)
        except OSError:
            names = []
        others = [name for name in names if name.endswith(".pipe") and name != self._name]
        self.alone = not others
        if not others:
            return
        lines = textwrap.wrap(" ".join(topics), _LINE_BYTES - 1, break_on_hyphens=False) or [""]
        dead = [name for name in others if not _write(self._folder / name, lines)]
        if dead:  # it may have been killed between a commit and its wake-ups
            for name in (*others, self._name):
                _write(self._folder / name, [signals.ANYTHING])

    def _listen(self, receive: Callable[[set[str]], None]) -> None:
        while (lines := os.read(self._pipe, 2**20)) and not self._stopping:
            self.alone = False
            topics = set(lines.decode().split())
            if len(lines) >= _NEARLY_FULL_BYTES:
                topics.add(signals.ANYTHING)
            receive(topics)


def _write(path: Path, lines: list[str]) -> bool:
    """False if the pipe's process has died, in which case the pipe is removed."""
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno != errno.ENXIO:
            return True
        with suppress(OSError):
            path.unlink()
        return False
    with suppress(OSError):
        for line in lines:
            os.write(pipe, f"{line}\n".encode())
    os.close(pipe)
    return True
