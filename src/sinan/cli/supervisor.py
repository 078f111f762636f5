"""The parent process of `sinan serve --workers N`. It accepts connections and keeps workers alive.

Workers that all accept from one socket get very unequal shares, so the parent hands each connection
to the next worker in turn, over a socket pair: the worker's channel. The worker sends one byte back
when it is ready, and one for each connection that it has taken. When the channel ends, because the
parent is stopping or has been killed, the worker finishes its requests and exits.

uvicorn's supervisor does none of this, cannot run a subclass of its server, and leaves its workers
holding the port when it is killed.
"""

import logging
import multiprocessing
import signal
import socket
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from sinan.api.siblings import Mailbox, Siblings
from sinan.errors import SetupError, SinanError

log = logging.getLogger(__name__)

#: Runs one worker until its channel ends.
Work = Callable[[socket.socket, Siblings], None]

_TICK_SECONDS = 0.2
# A worker that leaves a connection waiting is passed over after the first, and killed after the
# second.
_SLOW_SECONDS, _HUNG_SECONDS = 1.0, 60.0
_RESTART_SECONDS = 1.0
# A fork starts at once and shares the imported code. On macOS it is not safe.
_FORKS = sys.platform == "linux"


@dataclass(eq=False)
class _Worker:
    number: int
    process: BaseProcess
    channel: socket.socket
    started_at: float
    ready: bool = False
    #: It has closed its channel, and takes nothing more.
    leaving: bool = False
    untaken: int = 0
    heard_at: float = 0

    def silence(self) -> float:
        return time.monotonic() - self.heard_at if self.untaken else 0

    def listen(self) -> None:
        try:
            taken = len(self.channel.recv(4096))
        except OSError:
            taken = 0
        if not taken:
            self.leaving = True
            return
        self.untaken -= taken - (not self.ready)
        self.ready, self.heard_at = True, time.monotonic()

    def give(self, connection: socket.socket) -> bool:
        try:
            socket.send_fds(self.channel, [b"c"], [connection.fileno()])
        except OSError:
            return False
        if not self.untaken:
            self.heard_at = time.monotonic()
        self.untaken += 1
        return True


class Supervisor:
    """The process that runs it must have no other thread, and no open store."""

    def __init__(self, listener: socket.socket, count: int, work: Work) -> None:
        self._listener, self._count, self._work = listener, count, work
        self._mailboxes = [Mailbox.new() for _ in range(count)]
        #: The next to get a connection comes first.
        self._workers: deque[_Worker] = deque()
        self._start_at = dict.fromkeys(range(count), 0.0)
        #: Accepted, while no worker has room for it.
        self._held: socket.socket | None = None
        self._signals: list[int] = []
        self._announced = False

    def run(self, on_ready: Callable[[], None], stop_seconds: float) -> None:
        """Until SIGTERM or Ctrl-C. Raises SetupError if the workers cannot start."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: self._signals.append(received))
        self._listener.setblocking(False)
        try:
            while not self._signals:
                self._start_missing()
                self._attend()
                if not self._announced and len(self._serving()) == self._count:
                    self._announced = True
                    on_ready()
        finally:
            self._stop(stop_seconds)

    def _serving(self) -> list[_Worker]:
        return [worker for worker in self._workers if worker.ready and not worker.leaving]

    def _start_missing(self) -> None:
        for number in [n for n, due in self._start_at.items() if due <= time.monotonic()]:
            try:
                self._workers.append(self._start(number))
                del self._start_at[number]
            except OSError as error:
                if not self._announced:
                    raise SetupError(f"Cannot start a worker: {error.strerror}.") from None
                log.error("Cannot start worker %d, and will try again: %s", number, error.strerror)
                self._start_at[number] = time.monotonic() + _RESTART_SECONDS

    def _start(self, number: int) -> _Worker:
        ours, theirs = socket.socketpair()
        parents = [self._listener, ours, *(worker.channel for worker in self._workers)]
        parents += [self._held] if self._held else []
        context = multiprocessing.get_context("fork" if _FORKS else "spawn")
        process = context.Process(  # type: ignore[attr-defined]
            target=_in_worker,
            args=(self._work, theirs, number, self._mailboxes, parents if _FORKS else []),
        )
        with theirs:
            process.start()
        ours.setblocking(False)
        return _Worker(number, process, ours, time.monotonic())

    def _attend(self) -> None:
        watched: list[socket.socket | int] = [worker.process.sentinel for worker in self._workers]
        watched += [worker.channel for worker in self._workers if not worker.leaving]
        if self._announced and not self._held:
            watched.append(self._listener)
        readable = wait(watched, _TICK_SECONDS)
        for worker in list(self._workers):
            if worker.channel in readable:
                worker.listen()
            if worker.process.sentinel in readable:
                self._replace(worker)
            elif worker.silence() > _HUNG_SECONDS:
                log.error("Worker %d has hung, and is killed.", worker.number)
                worker.process.kill()
        if self._listener in readable:
            with suppress(OSError):  # the client has left again
                self._held, _ = self._listener.accept()
        if self._held and self._hand_over(self._held):
            self._held.close()
            self._held = None

    def _hand_over(self, connection: socket.socket) -> bool:
        for worker in sorted(self._serving(), key=lambda each: each.silence() > _SLOW_SECONDS):
            if worker.give(connection):
                self._workers.remove(worker)
                self._workers.append(worker)
                return True
        return False

    def _replace(self, worker: _Worker) -> None:
        worker.process.join()
        worker.channel.close()
        self._workers.remove(worker)
        if self._signals:
            return
        if not (worker.ready or (self._announced and self._workers)):
            raise SetupError("A worker could not start. The log has the cause.")
        log.error(
            "Worker %d (process %s) ended with code %s, and is replaced.",
            *(worker.number, worker.process.pid, worker.process.exitcode),
        )
        self._start_at[worker.number] = worker.started_at + _RESTART_SECONDS

    def _stop(self, seconds: float) -> None:
        """A second Ctrl-C ends the workers at once."""
        self._listener.close()
        for worker in self._workers:
            with suppress(OSError):
                worker.channel.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + seconds
        for worker in self._workers:
            while worker.process.is_alive():
                if time.monotonic() > deadline or signal.SIGINT in self._signals[1:]:
                    worker.process.kill()
                worker.process.join(_TICK_SECONDS)


def _in_worker(
    work: Work,
    channel: socket.socket,
    number: int,
    mailboxes: list[Mailbox],
    inherited: list[socket.socket],
) -> None:
    for each in inherited:
        each.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends it to the parent as well
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        work(channel, Siblings(number, mailboxes))
    except SinanError as error:
        log.error("Worker %d cannot start: %s", number, error)
        sys.exit(1)
    except Exception:  # multiprocessing would print its message, which may quote a record
        log.exception("Worker %d failed", number)
        sys.exit(1)
